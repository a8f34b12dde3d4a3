import math

import numpy as np
import pytest
from search_fakes import ROWS, TARGETS, Bowl, Peak, outcome
from sklearn.datasets import make_regression
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_validate

from tune_sklearn import CrossValidationBackend, Float, FoldResult, OptunaSearchCV, SklearnBackend

X, y = make_regression(40, 3, noise=10, random_state=0)
SPACE = {"x": Float(-1, 1)}
ALPHA = {"alpha": Float(0.1, 10)}


def test_a_custom_backend_is_searched_and_refitted():
    backend = Bowl()
    assert isinstance(backend, CrossValidationBackend)
    search = OptunaSearchCV(backend, SPACE, return_train_score=True, random_state=0).fit()
    assert backend.params_ == search.best_params_
    assert search.n_splits_ == 3
    assert search.best_score_ == pytest.approx(1 - search.best_params_["x"] ** 2)
    attrs = search.best_trial_.user_attrs
    assert (attrs["mean_train_score"], attrs["mean_fit_time"], attrs["mean_score_time"]) == (
        1,
        0.5,
        0.25,
    )
    assert not hasattr(search, "predict")
    assert not hasattr(search, "score")


def test_without_refit_the_backend_is_not_refitted():
    backend = Bowl()
    OptunaSearchCV(backend, SPACE, refit=False).fit()
    assert not hasattr(backend, "params_")


@pytest.mark.parametrize("n_jobs", [3, -1])
def test_a_custom_backend_runs_in_parallel_repeatably(n_jobs):
    search = OptunaSearchCV(Bowl(), SPACE, n_trials=20, n_jobs=n_jobs, random_state=0)
    assert outcome(search.fit()) == outcome(search.fit())
    assert search.n_trials_ == 20


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ([FoldResult(1.0)], "one FoldResult for each of its 3 folds"),
        ([1.0, 2.0, 3.0], "one FoldResult for each"),
        (None, "one FoldResult for each"),
        ([FoldResult("1.0")] * 3, "test_score must be a real number"),
    ],
)
def test_a_backend_that_breaks_the_protocol_is_named(results, message):
    backend = Bowl()
    backend.cross_validate = lambda params, return_train_score: results
    with pytest.raises((TypeError, ValueError), match=message):
        OptunaSearchCV(backend, SPACE).fit()


@pytest.mark.parametrize(
    "options",
    [
        {"cv": 3},
        {"scoring": "r2"},
        {"error_score": 0},
        {"subsample": 0.5},
        {"enable_pruning": True},
    ],
)
def test_what_a_backend_owns_is_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        OptunaSearchCV(Bowl(), SPACE, **options).fit()
    with pytest.raises(ValueError, match="takes no X, y"):
        OptunaSearchCV(Bowl(), SPACE).fit(X, y)


def test_the_sklearn_backend_scores_like_cross_validate():
    backend = SklearnBackend(Ridge(), X, y, scoring="neg_mean_squared_error")
    options = {"scoring": "neg_mean_squared_error", "return_train_score": True}
    expected = cross_validate(Ridge(alpha=3), X, y, **options)
    folds = backend.cross_validate({"alpha": 3}, True)
    assert backend.get_n_splits() == 5
    assert [fold.test_score for fold in folds] == expected["test_score"].tolist()
    assert [fold.train_score for fold in folds] == expected["train_score"].tolist()
    assert backend.cross_validate({}, False)[0].train_score is None


def test_the_sklearn_backend_predicts_and_scores_after_the_refit():
    options = {"cv": 3, "scoring": "neg_mean_squared_error"}
    backend = SklearnBackend(Ridge(), X, y, **options)
    with pytest.raises(NotFittedError):
        backend.predict(X)
    search = OptunaSearchCV(backend, ALPHA, random_state=0).fit()
    direct = OptunaSearchCV(Ridge(), ALPHA, random_state=0, **options).fit(X, y)
    assert outcome(search) == outcome(direct)
    np.testing.assert_array_equal(backend.predict(X), direct.predict(X))
    assert backend.score(X, y) == search.score(X, y) == direct.score(X, y) < 0


def test_the_sklearn_backend_gives_a_failing_fold_the_error_score():
    with pytest.warns(FitFailedWarning):
        folds = SklearnBackend(Peak(fails_above=0), ROWS, TARGETS).cross_validate({}, False)
    assert [math.isnan(fold.test_score) for fold in folds] == [True] + [False] * 4


def test_a_subclass_of_the_sklearn_backend_is_heeded():
    class Constant(SklearnBackend):
        def cross_validate(self, params, return_train_score):
            return [FoldResult(7.0)] * self.get_n_splits()

    assert OptunaSearchCV(Constant(Ridge(), X, y), ALPHA).fit().best_score_ == 7

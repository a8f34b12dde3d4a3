import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_html_repr, get_tags
from sklearn.utils.estimator_checks import check_estimator

from tune_sklearn import AutoTune, OptunaSearchCV

X, y = load_iris(return_X_y=True)
METHODS = [
    *("predict", "predict_proba", "predict_log_proba", "decision_function", "score_samples"),
    *("transform", "inverse_transform", "fit_transform", "fit_predict", "score"),
    *("kneighbors", "get_feature_names_out"),
]


def statuses(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    passed = {result["check_name"] for result in results if result["status"] == "passed"}
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    return passed - failed.keys(), failed


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "grid", "error_score"),
    [
        (Ridge(), {"alpha": [0.1, 1.0]}, np.nan),
        (LogisticRegression(), {"C": [0.1, 1.0]}, "raise"),
        (make_pipeline(PCA(), Ridge()), {"ridge__alpha": [0.1, 1.0]}, "raise"),
        (KMeans(2, n_init=1, random_state=0), {"tol": [0.001, 0.01]}, "raise"),
    ],
    ids=["regressor", "classifier", "pipeline", "transformer"],
)
def test_every_check_that_grid_search_passes_is_passed(estimator, grid, error_score):
    options = {"cv": 2, "error_score": error_score}
    theirs = GridSearchCV(estimator, grid, **options)
    # GridSearchCV has a transformer's methods without its tags, so no check can run on it.
    their_passes, their_failures = (set(), {}) if hasattr(theirs, "transform") else statuses(theirs)
    options |= {"n_trials": 2, "random_state": 0}
    searches = [OptunaSearchCV(estimator, grid, **options)]
    if isinstance(estimator, Ridge | LogisticRegression):
        searches.append(AutoTune(estimator, search_space=grid, **options))
    for search in searches:
        passed, failed = statuses(search)
        assert len(passed) > 35
        assert their_passes <= passed
        assert {name: error for name, error in failed.items() if name not in their_failures} == {}


@pytest.mark.parametrize(
    "estimator",
    [SVC(), SVC(kernel="precomputed"), Ridge(), PCA(), DBSCAN(), KNeighborsClassifier()],
)
def test_tags_and_methods_are_the_estimators(estimator):
    for search in OptunaSearchCV(estimator, {}), AutoTune(estimator):
        assert get_tags(search) == get_tags(estimator)
        for name in METHODS:
            assert hasattr(search, name) == hasattr(estimator, name), name


def test_methods_follow_the_best_estimator():
    search = OptunaSearchCV(SGDClassifier(random_state=0), {"loss": ["log_loss"]}, n_trials=1)
    assert not hasattr(search, "predict_proba")
    assert search.fit(X, y).predict_proba(X).shape == (150, 3)
    assert search.coef_ is search.best_estimator_.coef_
    assert not hasattr(search, "partial_fit")
    assert not hasattr(search, "loss")


def test_an_unfitted_search_says_so():
    search = OptunaSearchCV(KNeighborsClassifier(), {})
    for use in (
        lambda: search.predict(X),
        lambda: search.kneighbors(X),
        lambda: search.score(X, y),
        lambda: search.best_params_,
        lambda: search.user_attrs_,
    ):
        with pytest.raises(NotFittedError):
            use()


def test_without_refit_there_is_nothing_to_predict_with():
    search = OptunaSearchCV(Ridge(), {"alpha": [1.0]}, n_trials=1).fit(X, y)
    search.set_params(refit=False).fit(X, y)
    assert not hasattr(search, "best_estimator_")
    with pytest.raises(AttributeError, match="refit=False"):
        search.predict(X)


def test_the_estimators_best_score_is_not_taken_for_the_searchs():
    search = OptunaSearchCV(RidgeCV(), {}, n_trials=1, refit=lambda results: 0).fit(X, y)
    assert hasattr(search.best_estimator_, "best_score_")
    assert not hasattr(search, "best_score_")


def test_fit_transform_and_fit_predict_search_first():
    search = OptunaSearchCV(PCA(), {"n_components": [2]}, n_trials=1)
    np.testing.assert_array_equal(search.fit_transform(X), PCA(2).fit_transform(X))
    search = OptunaSearchCV(DBSCAN(), {"eps": [0.9]}, n_trials=1, scoring=lambda model, X: 0)
    np.testing.assert_array_equal(search.fit_predict(X), DBSCAN(0.9).fit_predict(X))


def test_a_search_pickles_clones_displays_and_nests():
    search = OptunaSearchCV(SVC(), {"C": [1.0, 2.0]}, n_trials=2, cv=2, random_state=0).fit(X, y)
    restored = pickle.loads(pickle.dumps(search))
    assert restored.predict(X).tolist() == search.predict(X).tolist()
    assert restored.study_.best_params == search.best_params_
    assert not hasattr(clone(search), "study_")
    assert "SVC" in estimator_html_repr(search)
    assert make_pipeline(PCA(), CalibratedClassifierCV(search, cv=2)).fit(X, y).score(X, y) > 0.9


def test_scikit_learns_own_callbacks_see_what_they_see_in_grid_search():
    search = OptunaSearchCV(LogisticRegression(max_iter=500), {"C": [1.0]}, n_trials=1, cv=2)
    grid = GridSearchCV(search.estimator, search.param_distributions, cv=2)
    assert hasattr(search, "set_callbacks") == hasattr(grid, "set_callbacks")
    if sklearn.__version__.startswith("1.8"):
        return
    from sklearn.callback import FitCallback

    class Recorder(FitCallback):
        def __init__(self):
            self.events = []

        def setup(self, estimator, context):
            self.events.append("setup")

        def teardown(self, estimator, context):
            self.events.append("teardown")

        def on_fit_task_begin(self, estimator, context, *, X=None):
            self.events.append((context.task_name, context.task_id, np.shape(X)))

        def on_fit_task_end(self, estimator, context):
            self.events.append(context.task_name)

    ours, theirs = Recorder(), Recorder()
    search.set_callbacks(ours).fit(X, y)
    grid.set_callbacks(theirs).fit(X, y)
    assert ours.events == theirs.events


@pytest.mark.skipif(sklearn.__version__.startswith(("1.8", "1.9")), reason="needs 1.10")
@pytest.mark.parametrize("routed", [False, True])
def test_metadata_reaches_the_callbacks_that_it_reaches_in_grid_search(routed):
    from sklearn.callback import FitCallback

    class Recorder(FitCallback):
        def __init__(self):
            self.events = []

        def _accept_sample_weight(self, hook_name):
            return hook_name == "on_fit_task_end"

        def on_fit_task_begin(self, estimator, context, *, row=None, label=None):
            self.events.append((context.task_name, np.asarray(row).tolist(), label))

        def on_fit_task_end(self, estimator, context, *, sample_weight=None):
            self.events.append((context.task_name, np.asarray(sample_weight).tolist()))

    def events(search):
        recorder, metadata = Recorder(), {"sample_weight": np.linspace(1, 2, len(y))}
        with sklearn.config_context(enable_metadata_routing=routed):
            if routed:
                recorder.set_on_fit_task_begin_request(row=True, label="name")
                recorder.set_on_fit_task_end_request(sample_weight=True)
                metadata |= {"row": np.arange(len(y)), "name": "iris"}
            search.set_callbacks(recorder).fit(X, y, **metadata)
        return recorder.events

    model, space = DecisionTreeClassifier(), {"max_depth": [1]}
    expected = events(GridSearchCV(model, space, cv=2))
    assert events(OptunaSearchCV(model, space, n_trials=1, cv=2)) == expected
    assert expected[-1] == ("fit", np.linspace(1, 2, len(y)).tolist())

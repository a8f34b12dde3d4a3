"""Where nothing else is promised, a search does what GridSearchCV does with the same candidates."""

import warnings

import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_classification, make_regression
from sklearn.exceptions import FitFailedWarning, UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, make_scorer, r2_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    ShuffleSplit,
    cross_val_score,
)
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from tune_sklearn import Float, OptunaSearchCV

X, y = make_classification(60, 5, flip_y=0.2, random_state=0)
X_real, y_real = make_regression(60, 5, noise=30, random_state=0)
WEIGHTS = np.random.default_rng(0).uniform(0, 3, 60)
GROUPS = np.arange(60) % 6
C = {"C": Float(0.001, 10, log=True)}
ALPHA = {"alpha": Float(0.1, 100, log=True)}


def both(estimator, space, *data, fit=None, **options):
    ours = OptunaSearchCV(estimator, space, n_trials=4, random_state=0, **options)
    ours.fit(*data, **(fit or {}))
    grid = [{name: [value] for name, value in p.items()} for p in ours.cv_results_["params"]]
    theirs = GridSearchCV(estimator, grid, **options).fit(*data, **(fit or {}))
    assert ours.cv_results_.keys() == theirs.cv_results_.keys()
    for key, expected in theirs.cv_results_.items():
        if key.startswith("std_") and not key.endswith("_time"):
            np.testing.assert_allclose(ours.cv_results_[key], expected, rtol=1e-12, atol=1e-15)
        elif key.startswith("param"):
            assert list(ours.cv_results_[key]) == list(expected)
        elif not key.endswith("_time"):
            np.testing.assert_array_equal(ours.cv_results_[key], expected, key, strict=True)
    for name in "best_index_", "best_params_", "best_score_", "multimetric_", "n_splits_":
        assert getattr(ours, name, "absent") == getattr(theirs, name, "absent"), name
    for name in "best_estimator_", "refit_time_", "classes_", "n_features_in_", "predict":
        assert hasattr(ours, name) == hasattr(theirs, name), name
    if hasattr(theirs, "predict"):
        np.testing.assert_array_equal(ours.predict(data[0]), theirs.predict(data[0]))
    return ours, theirs


def two_metrics(model, X, y):
    return {"hits": model.score(X, y), "size": -float(np.abs(model.coef_).sum())}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"return_train_score": True, "scoring": "neg_log_loss"},
        {"refit": False},
        {"refit": "any name will do"},
        {"cv": 10},
        {"cv": ShuffleSplit(1, random_state=0)},
        {"cv": PredefinedSplit(np.arange(60) % 3 - 1)},
        {"cv": [(list(range(40)), list(range(40, 60))), (GROUPS > 1, GROUPS <= 1)]},
        {"scoring": ["accuracy", "f1"], "refit": "f1", "return_train_score": True},
        {"scoring": {"a": "roc_auc", "b": make_scorer(accuracy_score)}, "refit": "b"},
        {"scoring": ("accuracy", "f1"), "refit": False},
        {"scoring": ["f1"], "refit": "f1"},
        {"scoring": two_metrics, "refit": "size"},
    ],
    ids=lambda options: "-".join(options),
)
def test_results_are_those_of_grid_search(options):
    ours, theirs = both(LogisticRegression(), C, X, y, **options)
    assert type(ours.scorer_) is type(theirs.scorer_)
    if options.get("refit", True):
        assert ours.score(X, y) == theirs.score(X, y)


@pytest.mark.parametrize("scoring", [None, ["accuracy", "f1"]])
def test_a_callable_refit_picks_the_best(scoring):
    ours, _ = both(LogisticRegression(), C, X, y, scoring=scoring, refit=lambda results: 2)
    assert ours.best_estimator_.C == ours.trials_[2].params["C"] == ours.best_trial_.params["C"]


@pytest.mark.parametrize(("index", "error"), [(1.0, TypeError), (-1, IndexError), (2, IndexError)])
def test_a_callable_refit_must_give_a_row(index, error):
    with pytest.raises(error, match="best_index_"):
        OptunaSearchCV(Ridge(), ALPHA, n_trials=2, refit=lambda results: index).fit(X, y)


@pytest.mark.parametrize("refit", [True, "recall"])
@pytest.mark.parametrize("scoring", [["accuracy", "f1"], two_metrics])
def test_several_metrics_need_refit_to_name_one(scoring, refit):
    with pytest.raises(ValueError, match="refit must be set to a scorer key"):
        OptunaSearchCV(LogisticRegression(), C, scoring=scoring, refit=refit).fit(X, y)


def test_the_study_maximises_the_metric_that_refit_names():
    ours, _ = both(LogisticRegression(), C, X, y, scoring=["accuracy", "f1"], refit="f1")
    assert [t.value for t in ours.trials_] == ours.cv_results_["mean_test_f1"].tolist()


def test_groups_reach_the_splitter_by_name_or_position():
    ours, _ = both(Ridge(), ALPHA, X_real, y_real, cv=GroupKFold(3), fit={"groups": GROUPS})
    assert clone(ours).fit(X_real, y_real, GROUPS).best_score_ == ours.best_score_


@pytest.mark.parametrize(
    "options", [{}, {"scoring": "r2"}, {"scoring": ["r2", "explained_variance"], "refit": "r2"}]
)
def test_sample_weight_reaches_fit_and_scorer(options):
    fit = {"sample_weight": list(WEIGHTS)}
    ours, _ = both(Ridge(), ALPHA, X_real, y_real, fit=fit, return_train_score=True, **options)
    weighted = r2_score(y_real, ours.predict(X_real), sample_weight=WEIGHTS)
    assert ours.score(X_real, y_real, sample_weight=WEIGHTS) == weighted


def test_a_scorer_that_takes_no_weights_is_warned_of():
    options = {"scoring": ["r2", "neg_max_error"], "refit": "r2"}
    search = OptunaSearchCV(Ridge(), ALPHA, n_trials=1, **options)
    with pytest.warns(UserWarning, match="max_error.* does not support sample_weight"):
        search.fit(X_real, y_real, sample_weight=WEIGHTS)
    with warnings.catch_warnings(action="ignore"):
        both(Ridge(), ALPHA, X_real, y_real, fit={"sample_weight": WEIGHTS}, **options)


def test_a_steps_fit_argument_reaches_it():
    pipeline = make_pipeline(StandardScaler(), Ridge())
    space = {"ridge__alpha": ALPHA["alpha"]}
    both(pipeline, space, X_real, y_real, fit={"ridge__sample_weight": WEIGHTS})


@pytest.mark.parametrize("several", [False, True])
def test_metadata_goes_where_it_is_requested(several):
    with sklearn.config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight="for_fit")
        scorer = make_scorer(r2_score).set_score_request(sample_weight="for_score")
        unweighted = make_scorer(r2_score).set_score_request(sample_weight=False)
        options = {"scoring": {"w": scorer, "u": unweighted}, "refit": "w"}
        fit = {"for_fit": WEIGHTS, "for_score": WEIGHTS[::-1], "groups": GROUPS}
        ours, theirs = both(
            model,
            ALPHA,
            X_real,
            y_real,
            cv=GroupKFold(3),
            fit=fit,
            **(options if several else {"scoring": scorer}),
        )
        weighted = r2_score(y_real, theirs.predict(X_real), sample_weight=WEIGHTS)
        assert ours.score(X_real, y_real, for_score=WEIGHTS) == weighted
        assert np.isfinite(cross_val_score(ours, X_real, y_real, cv=2, params=fit)).all()
        undecided = Ridge().set_fit_request(sample_weight=None)
        with pytest.raises(UnsetMetadataPassedError):
            OptunaSearchCV(undecided, ALPHA).fit(X, y, sample_weight=WEIGHTS)


@pytest.mark.skipif(
    sklearn.__version__.startswith(("1.8.", "1.9.")), reason="earlier releases need a request"
)
def test_weights_are_routed_without_a_request():
    with sklearn.config_context(enable_metadata_routing=True):
        both(Ridge(), ALPHA, X_real, y_real, fit={"sample_weight": WEIGHTS})


def test_a_precomputed_kernel_is_cut_both_ways_even_when_nested_or_subsampled():
    kernel = X @ X.T
    ours, _ = both(SVC(kernel="precomputed"), C, kernel, y)
    for subsample in 1.0, 0.7:
        ours.set_params(subsample=subsample)
        linear = clone(ours).set_params(estimator__kernel="linear")
        scores = cross_val_score(ours, kernel, y, cv=2)
        assert scores.tolist() == cross_val_score(linear, X, y, cv=2).tolist()
    with pytest.raises(ValueError, match="square kernel"):
        ours.fit(X, y)


@pytest.mark.parametrize(
    "convert", [sparse.coo_matrix, sparse.csc_array, sparse.lil_matrix, np.ndarray.tolist]
)
def test_sparse_matrices_and_lists_are_accepted(convert):
    both(LogisticRegression(), C, convert(X), list(y))


def test_a_sparse_fit_argument_is_cut_and_others_are_left_whole():
    class Takes(RegressorMixin, BaseEstimator):
        def __init__(self, alpha=1.0):
            self.alpha = alpha

        def fit(self, X, y, rows, whole, text):
            assert (rows.shape[0], len(whole), len(text)) == (len(X), 3, 60)
            self.total_ = rows.sum()
            return self

        def predict(self, X):
            return np.full(len(X), self.alpha * self.total_)

    fit = {"rows": sparse.coo_matrix(X), "whole": [1, 2, 3], "text": "x" * 60}
    OptunaSearchCV(Takes(), ALPHA, n_trials=2, error_score="raise").fit(X, y, **fit)


def test_unlabelled_data_and_several_targets_work():
    ours, theirs = both(KernelDensity(), {"bandwidth": Float(0.3, 3)}, X)
    np.testing.assert_array_equal(ours.score_samples(X), theirs.score_samples(X))
    both(KMeans(n_init=1, random_state=0), {"n_clusters": range(2, 6)}, X, cv=2)
    both(Ridge(), ALPHA, X_real, np.c_[y_real, -y_real])


def test_a_numeric_error_score_competes():
    with pytest.warns(FitFailedWarning):
        ours, _ = both(SVC(), {"C": [-1.0, 1.0]}, X, y, error_score=0.25, return_train_score=True)
    assert 0.25 in [trial.value for trial in ours.trials_]


@pytest.mark.filterwarnings("ignore")
def test_a_function_of_several_metrics_gets_the_error_score_under_each_name():
    options = {"scoring": two_metrics, "refit": "hits", "error_score": -7.0}
    ours, _ = both(LogisticRegression(), {"C": [-1.0, 1.0]}, X, y, **options)
    assert -7.0 in ours.cv_results_["mean_test_size"]


def test_one_failing_scorer_leaves_the_other_metrics():
    def broken(model, X, y):
        raise KeyError("no such thing")

    options = {"scoring": {"r2": "r2", "broken": broken}, "refit": "r2", "error_score": -1}
    with pytest.warns(UserWarning, match=r"(?s)Scoring failed.*no such thing"):
        both(Ridge(), ALPHA, X_real, y_real, **options)
    with pytest.raises(KeyError, match="no such thing"):
        OptunaSearchCV(Ridge(), ALPHA, **options | {"error_score": "raise"}).fit(X, y)


def test_nested_cross_validation_is_stratified():
    search = OptunaSearchCV(SVC(), {"C": Float(0.5, 10)}, n_trials=3, cv=3, random_state=0)
    assert cross_val_score(search, *load_iris(return_X_y=True), cv=3).mean() > 0.95


def test_an_unseeded_splitter_is_drawn_once():
    search = OptunaSearchCV(Ridge(), {"alpha": [1.0]}, cv=KFold(shuffle=True), n_trials=4)
    assert len(set(search.fit(X_real, y_real).cv_results_["split0_test_score"])) == 1

import numpy as np
import pandas as pd
import pytest
import sklearn
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier, XGBRegressor, XGBRFClassifier

from tune_sklearn import AutoTune, Float, Int, OptunaSearchCV
from tune_sklearn._evaluation.boosting import HeldBack, fit_until_stale

X, y = make_classification(240, 6, flip_y=0.3, random_state=0)
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1, "border_count": 15}
CLASSIFIERS = {
    "lightgbm": (LGBMClassifier(n_jobs=1, verbose=-1), "n_estimators"),
    "xgboost": (XGBClassifier(n_jobs=1), "n_estimators"),
    "catboost": (CatBoostClassifier(iterations=100, learning_rate=1, **QUIET), "iterations"),
}
REGRESSORS = (
    LGBMRegressor(verbose=-1, n_jobs=1),
    XGBRegressor(),
    CatBoostRegressor(num_trees=20, **QUIET),
)
QUICK = {"cv": 2, "n_trials": 3, "random_state": 0, "error_score": "raise"}


@pytest.mark.parametrize("library", CLASSIFIERS)
def test_the_rounds_are_found_in_the_folds_and_used_in_the_refit(library):
    model, rounds = CLASSIFIERS[library]
    tuned = AutoTune(model, scoring="auto", **QUICK).fit(X, y)
    assert "learning_rate" in tuned.search_space_
    assert rounds not in tuned.search_space_
    given, *candidates = tuned.cv_results_["params"]
    assert rounds not in given
    assert all(1 <= params[rounds] < 1000 for params in candidates)
    assert tuned.best_index_ > 0
    again = clone(model).set_params(**tuned.best_params_).fit(X, y)
    np.testing.assert_array_equal(tuned.predict_proba(X), again.predict_proba(X))


@pytest.mark.parametrize("model", REGRESSORS, ids=CLASSIFIERS)
def test_a_messy_weighted_frame_goes_through_a_pipeline(model):
    frame = pd.DataFrame(
        {"size": np.where(X[:, 0] > 1, np.nan, X[:, 0]), "kind": np.array(["a", "b"])[y]}
    )
    columns = make_column_transformer((SimpleImputer(), ["size"]), (OneHotEncoder(), ["kind"]))
    pipeline = make_pipeline(columns, make_pipeline("passthrough", model))
    weights = {f"pipeline__{type(model).__name__.lower()}__sample_weight": 1.0 + y}
    tuned = AutoTune(pipeline, **QUICK).fit(frame, X[:, 1] + 5 * y, **weights)
    assert "found_params" in tuned.trials_[1].user_attrs
    assert tuned.best_score_ > 0.5


@pytest.mark.parametrize(
    "model",
    [
        LGBMClassifier(n_jobs=1, verbose=-1, class_weight={"yes": 2, "no": 1}),
        CatBoostClassifier(iterations=20, **QUIET),
    ],
)
def test_text_labels_and_categories_are_stopped_on_too(model):
    frame = pd.DataFrame({"x": X[:, 0], "kind": pd.Categorical(np.array(["a", "b"])[y])})
    arguments = {"cat_features": ["kind"]} if isinstance(model, CatBoostClassifier) else {}
    search = OptunaSearchCV(model, {"learning_rate": Float(0.2, 0.5)}, early_stopping=True, **QUICK)
    assert search.fit(frame, np.array(["no", "yes"])[y], **arguments).best_score_ == 1


def test_the_names_of_the_classes_do_not_change_the_rounds():
    tuned = AutoTune(CLASSIFIERS["lightgbm"][0], **QUICK)
    found = [tuned.fit(X, labels).cv_results_["params"] for labels in (y, y + 1, y - 1)]
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("library", CLASSIFIERS)
def test_a_booster_stops_at_its_deadline(library):
    held = HeldBack(X[:50], y[:50], None, deadline=0)
    assert fit_until_stale(clone(CLASSIFIERS[library][0]), X, y, {}, held) <= 2


def test_routed_weights_reach_a_stopped_booster():
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(SimpleImputer(), XGBClassifier().set_fit_request(sample_weight=True))
        scorer = sklearn.metrics.get_scorer("recall").set_score_request(sample_weight=False)
        tuned = AutoTune(model, scoring=scorer, **QUICK).fit(X, y, sample_weight=1 + 999.0 * y)
    assert tuned.cv_results_["mean_test_score"][1:].min() > 0.8


@pytest.mark.parametrize(
    ("model", "options", "arguments"),
    [
        (CalibratedClassifierCV(LGBMClassifier(n_jobs=1, verbose=-1), cv=2), {}, {}),
        (LGBMClassifier(n_jobs=1, verbose=-1, boosting_type="dart"), {}, {}),
        (LGBMClassifier(n_jobs=1, verbose=-1), {"early_stopping": False}, {}),
        (LGBMClassifier(n_jobs=1, verbose=-1), {"search_space": {"n_estimators": Int(5, 9)}}, {}),
        (XGBClassifier(early_stopping_rounds=2), {}, {"eval_set": [(X, y)], "verbose": False}),
    ],
)
def test_where_it_does_not_stop_early_the_rounds_are_searched(model, options, arguments):
    tuned = AutoTune(model, **QUICK | {"n_trials": 2}, **options).fit(X, y, **arguments)
    assert sum(name.endswith("n_estimators") for name in tuned.search_space_) == 1
    assert "found_params" not in tuned.trials_[1].user_attrs


def test_frozen_rounds_stay():
    model = LGBMClassifier(n_jobs=1, verbose=-1, n_estimators=7)
    tuned = AutoTune(model, freeze=["n_estimators"], **QUICK).fit(X, y)
    assert not any("n_estimators" in params for params in tuned.cv_results_["params"])


@pytest.mark.parametrize(
    ("model", "name", "values", "twin"),
    [
        (CLASSIFIERS["catboost"][0], "depth", Int(2, 3), "max_depth"),
        (CLASSIFIERS["catboost"][0], "max_depth", Int(2, 3), "depth"),
        (CLASSIFIERS["lightgbm"][0], "feature_fraction", Float(0.5, 1), "colsample_bytree"),
    ],
)
def test_a_parameter_that_get_params_omits_can_be_searched(model, name, values, twin):
    tuned = AutoTune(model, search_space={name: values}, **QUICK | {"n_trials": 2}).fit(X, y)
    assert values.contains(tuned.cv_results_["params"][1][name])
    assert twin not in tuned.search_space_


def test_an_alias_that_the_user_has_set_is_the_one_searched():
    tuned = AutoTune(LGBMClassifier(n_jobs=1, verbose=-1, min_data_in_leaf=5), **QUICK).fit(X, y)
    assert {"min_data_in_leaf", "min_child_samples"} & set(tuned.search_space_) == {
        "min_data_in_leaf"
    }


@pytest.mark.parametrize("model", [XGBRFClassifier(), FrozenEstimator(XGBClassifier())])
def test_what_is_no_trainable_booster_has_nothing_to_tune(model):
    with pytest.raises(ValueError, match="nothing to tune"):
        AutoTune(model).fit(X, y)


def test_catboost_is_refitted_at_the_rate_that_was_scored():
    model = CatBoostClassifier(iterations=300, **QUIET)
    search = OptunaSearchCV(model, {"depth": [2]}, early_stopping=True, **QUICK | {"n_trials": 1})
    rounds = search.fit(X, y).best_params_["iterations"]
    derived = clone(model).set_params(iterations=rounds).fit(X, y).learning_rate_
    assert search.best_estimator_.learning_rate_ == pytest.approx(
        search.best_params_["learning_rate"]
    )
    assert search.best_estimator_.learning_rate_ != pytest.approx(derived)


@pytest.mark.parametrize("settings", [{}, {"metric": "None"}])
def test_lightgbm_takes_lists_and_needs_no_metric(settings):
    tuned = AutoTune(LGBMClassifier(n_jobs=1, verbose=-1, **settings), **QUICK)
    found = [tuned.fit(*data).cv_results_["params"] for data in [(X, y), (X.tolist(), y.tolist())]]
    assert found[0] == found[1]

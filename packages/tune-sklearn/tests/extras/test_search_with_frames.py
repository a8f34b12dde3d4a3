import numpy as np
import pandas as pd
import polars as pl
import pytest
from optuna import distributions
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from tune_core import get_all_study_names
from tune_sklearn import Categorical, Float, Int, OptunaSearchCV

X, y = load_iris(return_X_y=True)
COLUMNS = {"length": X[:, 2], "width": X[:, 3], "kind": [f"k{row % 3}" for row in range(150)]}


def as_pandas(columns):
    index = np.arange(150)[::-1] * 2
    return pd.DataFrame(columns, index=index), lambda values: pd.Series(values, index=index)


def as_polars(columns):
    return pl.DataFrame(columns), pl.Series


def pipeline():
    columns = make_column_transformer(
        (StandardScaler(), ["length", "width"]), (OneHotEncoder(), ["kind"])
    )
    return make_pipeline(columns, LogisticRegression())


@pytest.mark.parametrize("convert", [as_pandas, as_polars])
def test_frames_give_the_results_of_grid_search(convert):
    frame, series = convert(COLUMNS)
    labels, grid = series([f"class {label}" for label in y]), {"logisticregression__C": [0.01]}
    fit = {"groups": series(np.arange(150) % 4), "logisticregression__sample_weight": series(y + 1)}
    ours = OptunaSearchCV(pipeline(), grid, cv=GroupKFold(2), n_trials=1).fit(frame, labels, **fit)
    theirs = GridSearchCV(pipeline(), grid, cv=GroupKFold(2)).fit(frame, labels, **fit)
    assert ours.best_score_ == theirs.best_score_
    assert ours.predict(frame).tolist() == theirs.predict(frame).tolist()
    assert ours.feature_names_in_.tolist() == list(COLUMNS)
    assert pd.DataFrame(ours.cv_results_).shape == pd.DataFrame(theirs.cv_results_).shape
    assert ours.trials_dataframe()["value"].tolist() == [ours.best_score_]


@pytest.mark.parametrize("convert", [as_pandas, as_polars])
def test_a_stored_search_knows_its_frame_again(convert, tmp_path):
    url = f"sqlite:///{tmp_path}/searches.db"
    search = OptunaSearchCV(pipeline(), {}, cv=2, n_trials=1, storage=url)
    changed = COLUMNS | {"kind": ["k1", *COLUMNS["kind"][1:]]}
    for columns in COLUMNS, changed, COLUMNS, changed:
        frame, series = convert(columns)
        search.fit(frame, series(y))
    assert len(get_all_study_names(url)) == 2


def test_a_precomputed_kernel_may_be_a_frame():
    search = OptunaSearchCV(SVC(kernel="precomputed"), {"C": pd.Series([1.0])}, n_trials=1)
    assert search.fit(pd.DataFrame(X @ X.T), y).best_score_ == search.fit(X @ X.T, y).best_score_


def test_optunas_distributions_are_accepted():
    space = {
        "C": distributions.FloatDistribution(0.1, 10, log=True),
        "coef0": distributions.FloatDistribution(0, 1, step=0.25),
        "degree": distributions.IntDistribution(1, 5, step=2),
        "kernel": distributions.CategoricalDistribution(["rbf", "sigmoid"]),
    }
    assert OptunaSearchCV(SVC(), space, n_trials=1).fit(X, y).best_trial_.distributions == {
        "C": Float(0.1, 10, log=True),
        "coef0": Float(0, 1, step=0.25),
        "degree": Int(1, 5, step=2),
        "kernel": Categorical(["rbf", "sigmoid"]),
    }

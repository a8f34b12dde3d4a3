"""Frames give the same forests as arrays."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tune_forest_rs import RandomForestClassifier, RandomForestRegressor

RANDOM = np.random.default_rng(0)
COLUMNS = {
    "real": RANDOM.normal(size=60).tolist(),
    "count": [None if row % 7 == 0 else row % 5 for row in range(60)],
    "flag": [None if row % 11 == 0 else row % 2 == 0 for row in range(60)],
    "plain_flag": [row % 3 == 0 for row in range(60)],
}
X = np.array(list(COLUMNS.values()), dtype=float).T
Y = X[:, 0] + np.nan_to_num(X[:, 1])
LABELS = np.where(Y > 2, "high", "low")
NULLABLE = {"real": "Float64", "count": "Int64", "flag": "boolean"}
FRAMES = {
    "pandas objects": pd.DataFrame(COLUMNS),
    "pandas nullable": pd.DataFrame(COLUMNS).astype(NULLABLE),
    "pandas categories": pd.DataFrame(COLUMNS).astype({"count": "category"}),
    "polars": pl.DataFrame(COLUMNS),
}


def regressor():
    return RandomForestRegressor(5, random_state=0)


@pytest.mark.parametrize("kind", FRAMES)
def test_a_frame_equals_its_array(kind):
    frame = FRAMES[kind]
    series = pl.Series if kind == "polars" else pd.Series
    forest = regressor().fit(frame, series(Y), series(np.arange(60) % 3))
    expected = regressor().fit(X, Y, np.arange(60) % 3).predict(X)
    np.testing.assert_array_equal(forest.predict(frame), expected)
    assert forest.feature_names_in_.tolist() == list(COLUMNS)


@pytest.mark.parametrize(
    "labels",
    [pd.Series(LABELS, dtype=dtype) for dtype in (object, "string", "category")]
    + [pl.Series(LABELS), pl.Series(LABELS, dtype=pl.Categorical)],
)
def test_string_labels_in_a_series(labels):
    forest = RandomForestClassifier(5, random_state=0).fit(X, labels)
    expected = RandomForestClassifier(5, random_state=0).fit(X, LABELS)
    assert forest.predict(X).tolist() == expected.predict(X).tolist()
    assert forest.score(X, labels) == expected.score(X, LABELS)


@pytest.mark.parametrize("dtype", ["string", "Int64", "boolean"])
def test_a_missing_label_is_refused(dtype):
    labels = pd.Series([0, 1, None] * 20, dtype="Int64").astype(dtype)
    with pytest.raises(ValueError, match=r"NaN|missing"):
        RandomForestClassifier(2).fit(X, labels)


@pytest.mark.parametrize(
    "column", [LABELS, pd.date_range("2020-01-01", periods=60), pd.Categorical(LABELS)]
)
def test_a_column_that_holds_no_numbers_is_refused(column):
    with pytest.raises(ValueError, match="X must hold numbers"):
        regressor().fit(FRAMES["pandas objects"].assign(other=column), Y)


def test_feature_names_are_checked_and_forgotten_at_a_refit():
    frame = FRAMES["pandas nullable"]
    forest = regressor().fit(frame, Y)
    with pytest.raises(ValueError, match="same order"):
        forest.predict(frame[frame.columns[::-1]])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        forest.predict(X)
    assert not hasattr(forest.fit(X, Y), "feature_names_in_")

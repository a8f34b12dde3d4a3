"""The warning that the installed scikit-learn would grow other trees."""

import subprocess
import sys
import warnings

import numpy as np
import pytest
from forest_cases import INSTALLED
from sklearn import ensemble

import tune_forest_rs

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(99, 3))
Y = X[:, 0] + RANDOM.normal(size=99)
GAPS = np.where(RANDOM.random(X.shape) < 0.2, np.nan, X)
INPUTS = {
    "plain": ({}, X, Y),
    "NaN": ({}, GAPS, Y),
    "a column of NaN": ({}, X * [1, 1, np.nan], Y),
    "NaN of no weight": ({"bootstrap": False}, GAPS, Y, ~np.isnan(GAPS).any(axis=1)),
    "ties": ({}, X.round(), Y),
    "ties and whole targets": ({}, X.round(), Y.round()),
    "weights": ({}, X, Y, np.arange(99) % 3 + 1),
    "a fraction that rounds up": ({"bootstrap": True, "max_samples": 0.705}, X, Y),
    "a fraction that rounds down": ({"bootstrap": True, "max_samples": 0.7}, X, Y),
}


def fitted_and_warnings(forest, *data):
    with warnings.catch_warnings(record=True, action="always") as caught:
        return forest.fit(*data), caught


@pytest.mark.exact
@pytest.mark.parametrize("name", ["RandomForestRegressor", "ExtraTreesRegressor"])
@pytest.mark.parametrize("case", INPUTS)
def test_fit_warns_exactly_where_the_trees_differ(name, case):
    params, *data = INPUTS[case]
    theirs = getattr(ensemble, name)(20, random_state=0, **params).fit(*data)
    ours, caught = fitted_and_warnings(getattr(tune_forest_rs, name)(**theirs.get_params()), *data)
    differ = not np.array_equal(ours.predict(X / 2), theirs.predict(X / 2))
    assert len(caught) == differ
    if differ:
        assert f"compat={INSTALLED!r}" in str(caught[0].message)
        assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "params", [{"compat": "sklearn-1.10"}, {"compat": None}, {"categorical_features": []}], ids=str
)
def test_a_chosen_behaviour_is_not_questioned(params):
    _, caught = fitted_and_warnings(tune_forest_rs.ExtraTreesRegressor(2, **params), GAPS, Y)
    assert not caught


@pytest.mark.skipif(INSTALLED == "sklearn-1.9", reason="the default equals it")
def test_a_search_warns_once():
    script = """
import numpy as np
from sklearn.model_selection import cross_val_score
from tune_forest_rs import ExtraTreesRegressor
X = np.tile([[1], [2], [np.nan]], (9, 1))
cross_val_score(ExtraTreesRegressor(2), X, np.arange(27))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stderr.count("grows other trees") == 1

"""The forests against values captured from scikit-learn 1.8, 1.9 and 1.10."""

import json
import sys
from pathlib import Path

import pytest
from forest_cases import INSTALLED, cases, record

import tune_forest_rs

VALUES = Path(__file__).parents[1] / "values"
CAPTURED = {
    compat: json.loads((VALUES / f"forest-{compat}.json").read_text())["cases"]
    for compat in ("sklearn-1.8", "sklearn-1.9", "sklearn-1.10")
}
TAKE_LOGARITHMS = "entropy", "log_loss", "poisson"


@pytest.mark.parametrize(
    ("compat", "case"),
    [
        pytest.param(compat, case, id=f"{compat}, {case.name}")
        for compat in CAPTURED
        for case in cases(compat)
    ],
)
def test_forest_equals_the_captured_one(compat, case):
    if sys.platform != "linux" and case.params.get("criterion") in TAKE_LOGARITHMS:
        pytest.skip("the values were captured with glibc's logarithm")
    expected = dict(CAPTURED[compat][case.name])
    if "categorical_features" in case.params and INSTALLED != "sklearn-1.10":
        del expected["nodes"], expected["trees"]
    assert record(tune_forest_rs, case, compat=compat) == expected


def test_only_extra_trees_on_nan_changed_in_the_last_release():
    earlier, later = CAPTURED["sklearn-1.9"], CAPTURED["sklearn-1.10"]
    changed = {name for name in earlier if earlier[name] != later[name]}
    assert changed == {name for name in earlier if "ExtraTrees" in name and "missing" in name}


def test_the_cases_tell_the_two_releases_sorts_apart():
    name = "RandomForestRegressor, tied, float, criterion=squared_error"
    assert CAPTURED["sklearn-1.8"][name]["trees"] != CAPTURED["sklearn-1.9"][name]["trees"]

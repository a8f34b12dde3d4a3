"""The forests against values captured from scikit-learn 1.8 and 1.9."""

import json
from pathlib import Path

import pytest
from forest_cases import cases, record

import tune_forest_rs

VALUES = Path(__file__).parents[1] / "values"
CAPTURED = {
    compat: json.loads((VALUES / f"forest-{compat}.json").read_text())["cases"]
    for compat in ("sklearn-1.8", "sklearn-1.9")
}


@pytest.mark.exact
@pytest.mark.parametrize(
    ("compat", "case"),
    [
        pytest.param(compat, case, id=f"{compat}, {case.name}")
        for compat in CAPTURED
        for case in cases(compat)
    ],
)
def test_forest_equals_the_captured_one(compat, case):
    assert record(tune_forest_rs, case, compat=compat) == CAPTURED[compat][case.name]


def test_the_cases_tell_the_two_releases_sorts_apart():
    name = "RandomForestRegressor, tied, float, criterion=squared_error"
    assert CAPTURED["sklearn-1.8"][name]["trees"] != CAPTURED["sklearn-1.9"][name]["trees"]

import json
from pathlib import Path

import numpy as np
import pruners_cases as cases
import pytest

import tune_core
from tune_core.pruners._wilcoxon import signed_rank_p_value

CAPTURED = json.loads((Path(__file__).parents[1] / "values" / "pruners.json").read_text())

pytestmark = pytest.mark.filterwarnings("ignore:WilcoxonPruner")


@pytest.mark.parametrize("direction", cases.DIRECTIONS)
@pytest.mark.parametrize("curve", cases.CURVES)
@pytest.mark.parametrize("pruner", cases.PRUNERS)
def test_decisions_equal_optunas(pruner, curve, direction):
    found = cases.decisions(tune_core, pruner, curve, direction)
    assert found == CAPTURED[f"{pruner} {curve} {direction}"]


@pytest.mark.parametrize("pruner", cases.PRUNERS)
def test_decisions_do_not_depend_on_the_pruners_cache(pruner):
    def drop_cache(study):
        study.pruner = study.pruner

    found = cases.decisions(tune_core, pruner, "sparse", "maximize", drop_cache)
    assert found == CAPTURED[f"{pruner} sparse maximize"]


def test_p_values_equal_scipys():
    found = [signed_rank_p_value(np.array(gaps)) for gaps in cases.signed_rank_samples()]
    assert found == pytest.approx(CAPTURED["p_values"], rel=1e-12, abs=0)

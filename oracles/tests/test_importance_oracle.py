import json
from pathlib import Path

import importance_cases as cases
import pytest

import tune_core

CAPTURED = json.loads((Path(__file__).parents[1] / "values" / "importance.json").read_text())


@pytest.mark.filterwarnings("ignore:Importances are for a low target")
@pytest.mark.parametrize("options", cases.OPTIONS)
@pytest.mark.parametrize("study", cases.STUDIES)
def test_importances_equal_optunas(study, options):
    found = cases.importances(tune_core, study, options)
    assert found == pytest.approx(CAPTURED[f"{study} {options}"], rel=1e-9)
    assert list(found.values()) == sorted(found.values(), reverse=True)

"""The examples and the manual's code, run as a user would."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
pytestmark = pytest.mark.filterwarnings("ignore::tune_core.exceptions.ExperimentalWarning")


def study_of(example):
    return runpy.run_path(f"{ROOT}/examples/{example}", run_name="__main__")["study"]


def test_the_constrained_example_finds_a_feasible_front():
    front = study_of("botorch_constrained.py").best_trials
    assert len(front) >= 8
    assert all(trial.constraints["stress"] <= 0 for trial in front)


@pytest.mark.parametrize("page", ["docs/botorch.md", "packages/tune-botorch/README.md"])
def test_the_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    namespace = {}
    for block in blocks:
        exec(block, namespace)
    assert namespace["study"].best_trials

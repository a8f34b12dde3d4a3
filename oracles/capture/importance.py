"""Capture Optuna's PED-ANOVA importances."""

import itertools
import json
import warnings
from pathlib import Path

import importance_cases as cases
import optuna

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    captured = {"versions": {"optuna": optuna.__version__}}
    for case in itertools.product(cases.STUDIES, cases.OPTIONS):
        captured[" ".join(case)] = dict(sorted(cases.importances(optuna, *case).items()))
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in captured.items())
    path = Path(__file__).parents[1] / "values" / "importance.json"
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")

"""Capture the decisions of Optuna's pruners, and SciPy's signed-rank p-values."""

import itertools
import json
import warnings
from pathlib import Path

import optuna
import pruners_cases as cases
import scipy.stats

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    captured = {
        "versions": {"optuna": optuna.__version__, "scipy": scipy.__version__},
        "p_values": [
            scipy.stats.wilcoxon(gaps, alternative="greater", zero_method="zsplit").pvalue
            for gaps in cases.signed_rank_samples()
        ],
    }
    for case in itertools.product(cases.PRUNERS, cases.CURVES, cases.DIRECTIONS):
        captured[" ".join(case)] = cases.decisions(optuna, *case)
    lines = (f"{json.dumps(k)}:{json.dumps(v, separators=(',', ':'))}" for k, v in captured.items())
    path = Path(__file__).parents[1] / "values" / "pruners.json"
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")

"""Capture the trials of Optuna's seeded TPE and random samplers."""

import json
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import optuna
from optuna.samplers._tpe import parzen_estimator
from tpe_cases import CASES, SEEDS

VALUES = Path(__file__).parents[1] / "values" / "tpe.json"


def stable_sort():
    """NumPy's default sort orders equal numbers by CPU, and the order sets their bandwidths."""
    numpy = SimpleNamespace(**vars(np) | {"argsort": partial(np.argsort, kind="stable")})
    return mock.patch.object(parzen_estimator, "np", numpy)


def capture(case, seed):
    with stable_sort() if case.stable_sort else nullcontext():
        trials = case.run(optuna, seed=seed).trials
    names = sorted({name for trial in trials for name in trial.params})
    return {
        "stable_sort": case.stable_sort,
        "options": {key: getattr(value, "__name__", value) for key, value in case.options},
        "states": "".join(trial.state.name[0] for trial in trials),
        "params": {name: [t.params[name] for t in trials if name in t.params] for name in names},
    }


def main():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    entries = {"versions": {"optuna": optuna.__version__, "numpy": np.__version__}}
    for name, case in CASES.items():
        entries |= {f"{name}, seed {seed}": capture(case, seed) for seed in SEEDS}
    lines = (
        f"{json.dumps(key)}:{json.dumps(entry, separators=(',', ':'))}"
        for key, entry in entries.items()
    )
    VALUES.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()

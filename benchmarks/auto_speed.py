"""CPU time of whole studies with a trivial objective: `AutoSampler` beside TPE and Optuna's GP.

`--no-gp` leaves out Optuna's GPSampler, which takes minutes and needs torch.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import optuna
from measure import print_table, seconds
from tpe_problems import shifted

import tune_core

PEERS = {
    "AutoSampler": (tune_core, "AutoSampler"),
    "TPESampler": (tune_core, "TPESampler"),
    "Optuna's TPE": (optuna, "TPESampler"),
    "Optuna's GPSampler": (optuna, "GPSampler"),
}


def bowl(trial: Any, width: int = 10) -> float:
    """A sum of squares."""
    return sum([x * x for x in shifted(trial, width, 5)])


def two_bowls(trial: Any) -> tuple[float, float]:
    """The squared distances to two points."""
    point = shifted(trial, 10, 5)
    return sum([x * x for x in point]), sum([(x - 1) ** 2 for x in point])


# The objective, the number of its values, the trials, and how many of `PEERS` there is time for.
CASES: dict[str, tuple[Callable[[Any], Any], int, int, int]] = {
    "10 floats x 300": (bowl, 1, 300, 3 if "--no-gp" in sys.argv else 4),
    "100 floats x 100": (partial(bowl, width=100), 1, 100, 3),
    "two objectives, 10 floats x 300": (two_bowls, 2, 300, 3),
    "10 floats x 1,000": (bowl, 1, 1000, 2),
    "10 floats x 10,000": (bowl, 1, 10_000, 2),
}


def rows() -> Iterator[list[str]]:
    """One run of each, with its ratio to `AutoSampler`."""
    for name, (objective, n_objectives, n_trials, n_peers) in CASES.items():
        costs = []
        for library, sampler in list(PEERS.values())[:n_peers]:
            study = library.create_study(
                sampler=getattr(library.samplers, sampler)(seed=0),
                directions=["minimize"] * n_objectives,
            )
            costs.append(seconds(partial(study.optimize, objective, n_trials)) / n_trials * 1e3)
        others = [f"{cost:.3g} ({cost / costs[0]:.3g}x)" for cost in costs[1:]]
        yield [name, f"{costs[0]:.3g}", *others, *["not run"] * (len(PEERS) - n_peers)]


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    tune_core.logging.set_verbosity(tune_core.logging.ERROR)
    print_table(["CPU ms a trial", *PEERS], rows())

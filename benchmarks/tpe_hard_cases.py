"""The cost of a TPE trial where it could grow out of hand: many objectives, changing ranges."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from measure import print_table, seconds

import tune_core
from tune_tpe_rs import TPESampler

LETTERS = "abcdefghijkl"


def front_rows() -> Iterator[list[object]]:
    """One suggestion in a study whose trials all lie on one front."""
    space = {"x": tune_core.Float(0, 1)}
    for n_objectives in 2, 3, 4, 5, 8, 12, 20:
        times = []
        for n_trials in 1000, 5000:
            points = np.abs(np.random.default_rng(0).normal(size=(n_trials, n_objectives)))
            points /= np.linalg.norm(points, axis=1, keepdims=True)
            study = tune_core.Study(directions=["minimize"] * n_objectives, sampler=TPESampler())
            for values in points.tolist():
                params = {"x": values[0]}
                trial = tune_core.create_trial(params=params, distributions=space, values=values)
                study.add_trial(trial)
            times.append(f"{seconds(partial(study.ask, space)):.3f}")
        yield [n_objectives, *times]


def floats(trial: Any, changing: bool) -> float:
    """A float below another."""
    x = trial.suggest_float("x", 0, 1)
    return (x - 0.7) ** 2 + (trial.suggest_float("y", 0, x if changing else 1) - 0.3) ** 2


def ints(trial: Any, changing: bool) -> float:
    """An int below another."""
    x = trial.suggest_int("x", 1, 1000)
    return (x - 700) ** 2 + (trial.suggest_int("y", 0, x if changing else 1000) - 300) ** 2


def choices(trial: Any, changing: bool) -> float:
    """Choices that differ from trial to trial."""
    bits = trial.number * 2654435761 | 1 if changing else -1
    offered = [letter for index, letter in enumerate(LETTERS) if bits >> index & 1]
    return trial.suggest_float("x", 0, 1) + LETTERS.index(trial.suggest_categorical("y", offered))


def late_cost(objective: Callable[[Any], float], compat: str | None) -> str:
    """Milliseconds a trial, from trial 2,200 to 2,400."""
    study = tune_core.create_study(sampler=TPESampler(seed=0, compat=compat))
    study.optimize(objective, 2200)
    return f"{seconds(partial(study.optimize, objective, 200)) * 5:.2f}"


def range_rows() -> Iterator[list[str]]:
    """Each objective with its second range fixed, and changing."""
    for objective in floats, ints, choices:
        costs = (
            late_cost(partial(objective, changing=changing), compat)
            for compat in (None, "optuna-5")
            for changing in (False, True)
        )
        yield [objective.__name__, *costs]


if __name__ == "__main__":
    print_table(["objectives", "seconds at 1,000 trials", "at 5,000"], front_rows())
    header = ["ms a trial", "fixed", "changing", "compat, fixed", "compat, changing"]
    print_table(header, range_rows())

"""Small studies that the tests of tune-botorch share."""

import warnings

import numpy as np

from tune_botorch import BoTorchSampler, CandidatesFunc
from tune_core import Float, create_study
from tune_core.exceptions import ExperimentalWarning

ACQUISITIONS = [name.value for name in CandidatesFunc if name != "auto"]
ONE_OBJECTIVE = ["logei", "qei", "qlogei", "qnei", "qkg"]
SQUARE = {"x": Float(0, 1), "y": Float(0, 1)}


def make_sampler(**options):
    with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
        return BoTorchSampler(**{"seed": 0} | options)


def make_study(n_objectives=1, **options):
    return create_study(directions=["minimize"] * n_objectives, sampler=make_sampler(**options))


def objectives_of(acquisition):
    return 1 if acquisition in ONE_OBJECTIVE else 2


def bowls(trial):
    """One bowl for each objective. They are lowest at x = 0.7, and y = 0.8, 0.7 and so on."""
    x, y = (trial.suggest(*each) for each in SQUARE.items())
    return [(x - 0.7) ** 2 + (y - 0.8 + i / 10) ** 2 for i in range(len(trial.study.directions))]


def constrained_bowls(trial):
    """`bowls`, whose lowest points break the first of two constraints."""
    values = bowls(trial)
    trial.set_constraint("budget", trial.params["x"] + trial.params["y"] - 1)
    trial.set_constraint("slack", trial.params["x"] - 2)
    return values


def branches(trial):
    """Zero at the bottom of one of two branches, which share no parameter."""
    if trial.suggest_categorical("kind", ["slope", "bowl"]) == "slope":
        return 5 + trial.suggest_float("height", 0, 1)
    return (trial.suggest_float("a", -3, 3) - 1) ** 2 + (trial.suggest_float("b", -3, 3) + 1) ** 2


def triangle(trial):
    """A bowl in which the range of y depends on x."""
    x = trial.suggest_float("x", 0, 5)
    return (x - 3) ** 2 + (trial.suggest_float("y", 0, x) - 1) ** 2


def triangle_and_branches(trial):
    return triangle(trial) + branches(trial)


def points_of(trials):
    return np.array([list(trial.params.values()) for trial in trials])

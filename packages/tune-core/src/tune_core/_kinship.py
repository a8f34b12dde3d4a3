"""Lets Optuna's own code recognise tune's objects, in a script that imports from both."""

import sys
from collections.abc import Iterable
from functools import cache
from typing import Any

from ._model.direction import StudyDirection


def introduce_to_optuna() -> None:
    """Make tune's objects pass `isinstance` for Optuna's classes, if the program has those."""
    if sys.modules.get("optuna") is not None:
        _register()


@cache
def _register() -> None:
    import optuna

    from .distributions import Categorical, Float, Int
    from .storages import BaseStorage
    from .trial import BaseTrial, FrozenTrial, Trial

    kin: dict[Any, type] = {
        optuna.distributions.CategoricalDistribution: Categorical,
        optuna.distributions.FloatDistribution: Float,
        optuna.distributions.IntDistribution: Int,
        optuna.storages.BaseStorage: BaseStorage,
        optuna.trial.BaseTrial: BaseTrial,
        optuna.trial.FrozenTrial: FrozenTrial,
        optuna.trial.Trial: Trial,
    }
    for theirs, ours in kin.items():
        theirs.register(ours)


def for_the_reader(directions: Iterable[StudyDirection]) -> list[StudyDirection]:
    """The directions for the code that reads a study's property. Optuna's code gets Optuna's.

    It compares them with `is`, so it would take each of tune's for one to minimise.
    """
    if not str(sys._getframe(2).f_globals.get("__name__")).startswith("optuna."):
        return list(directions)
    return [sys.modules["optuna.study"].StudyDirection(each) for each in directions]

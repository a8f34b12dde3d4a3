"""Lets Optuna's own code recognise tune's objects, in a script that imports from both."""

import sys
from collections.abc import Iterable
from functools import cache
from types import FrameType
from typing import Any

from ._model.direction import StudyDirection


def introduce_to_optuna() -> None:
    """Make tune's objects pass `isinstance` for Optuna's classes, if the program has those."""
    if sys.modules.get("optuna") is not None:
        _register()


@cache
def _register() -> None:
    import optuna

    from ._engine.notes import DatabaseNotes
    from .distributions import Categorical, Float, Int
    from .storages import BaseStorage
    from .trial import BaseTrial, FrozenTrial, Trial

    kin: dict[Any, type] = {
        optuna.distributions.CategoricalDistribution: Categorical,
        optuna.distributions.FloatDistribution: Float,
        optuna.distributions.IntDistribution: Int,
        optuna.storages.BaseStorage: BaseStorage,
        optuna.storages.RDBStorage: DatabaseNotes,
        optuna.storages._CachedStorage: DatabaseNotes,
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
    if not _is_optunas(sys._getframe(1).f_back):
        return list(directions)
    return [sys.modules["optuna.study"].StudyDirection(each) for each in directions]


def _class_of_a_study(study: object) -> type:
    return sys.modules["optuna.study"].Study if _is_optunas(sys._getframe().f_back) else type(study)


# Optuna's `Study` is no abstract class, so nothing can be registered with it. But `isinstance`
# also asks an object for its `__class__`. Only Optuna's own code is given that answer.
STUDY_CLASS = property(_class_of_a_study, vars(object)["__class__"].__set__)


def _is_optunas(caller: FrameType | None) -> bool:
    module = str(caller and caller.f_globals.get("__name__"))
    return module.startswith(("optuna.", "optuna_dashboard.", "optuna_integration."))

"""Trials that a study holds from elsewhere, which a stream with the same seed would draw again."""

import math
from collections.abc import Callable
from typing import Any

from .._model.history import History
from .._model.record import TrialRecord
from ..distributions import BaseDistribution

_Space = tuple[tuple[str, BaseDistribution], ...]
# In a space with fewer configurations than these, a repeat may well be honest chance.
_MIN_ROOM, _MIN_ROOM_FOR_EACH = 100, 10


class Copies:
    """The imported and enqueued trials, by their parameters up to the first continuous one."""

    def __init__(self, history: History) -> None:
        self._cursor = history.cursor()
        self._held: dict[_Space, dict[tuple[Any, ...], int]] = {}

    def exist(self) -> bool:
        """Take in the finished trials, and say whether any is such a trial."""
        for trial in self._cursor.read():
            if trial.imported or (trial.system_attrs and trial.fixed_params):
                self._add(trial)
        return bool(self._held)

    def _add(self, trial: TrialRecord) -> None:
        space = []
        for name in trial.codes:
            distribution = trial.distributions[name]
            if distribution.size != 1:
                space.append((name, distribution))
            if distribution.size is None:
                break
        codes = tuple(trial.codes[name] for name, _ in space)
        self._held.setdefault(tuple(space), {}).setdefault(codes, trial.number)

    def holder(self, draw: Callable[[str, BaseDistribution], Any]) -> int | None:
        """The number of a trial that already has what `draw` gives."""
        for space, held in self._held.items():
            room = math.prod(distribution.size or 0 for _, distribution in space)
            if not 0 < room < max(_MIN_ROOM, _MIN_ROOM_FOR_EACH * len(held)):
                number = held.get(tuple(draw(*question) for question in space))
                if number is not None:
                    return number
        return None

"""Each parameter's past values as arrays, so that a new range gets its model without a loop."""

import math
from array import array
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tune_core.distributions import BaseDistribution, Categorical, Float, Int
from tune_core.samplers import History, TrialRecord
from tune_core.samplers.toolkit import Axis

# Below this, an axis places a number at itself or at its logarithm.
_ORDINARY = 2**51


def is_ordinary(distribution: BaseDistribution) -> bool:
    """Whether `Column.positions` can serve a distribution."""
    return not isinstance(distribution, Float | Int) or (
        distribution.low > -_ORDINARY and distribution.high < _ORDINARY
    )


class Column:
    """One name's values under one kind of distribution, in the order of finishing.

    `Coordinates.point` is its plain twin, and gives the same positions one trial at a time.
    """

    def __init__(self, history: History, name: str, kind: type) -> None:
        self._name, self._kind = name, kind
        self._cursor = history.cursor()
        # A row is the trial's number, its value, that value's logarithm, and the ends of its range.
        self._rows = array("d")
        self._choices: list[tuple[int, Categorical]] = []
        self._choice_ids: dict[Hashable, int] = {}

    def catch_up(self) -> list[TrialRecord]:
        """Take in the newly finished trials, and return those that have a value here."""
        name, taken = self._name, []
        for trial in self._cursor.read():
            source = trial.distributions.get(name)
            if type(source) is not self._kind or trial.interrupted:
                continue
            if row := self._row(source, trial.codes[name], trial.verbatim.get(name)):
                self._rows.extend((trial.number, *row))
                taken.append(trial)
        return taken

    def _row(self, source: Any, code: Any, enqueued: Any) -> tuple[float, ...] | None:
        if isinstance(source, Categorical):
            return None if code is None else (self._choice_id(code, source), 0, 0, 0)
        value = enqueued if code is None else code
        if type(value) not in (int, float) or not abs(value) <= 1.7976931348623157e308:
            return None
        return value, math.log(value) if value > 0 else math.nan, source.low, source.high

    def _choice_id(self, code: int, source: Categorical) -> int:
        alone = Categorical([source.choices[code]])
        # The second of two choices that look alike has a meaning only beside the first.
        key = alone if source.recode(0, alone) == code else (code, source)
        if key not in self._choice_ids:
            self._choice_ids[key] = len(self._choices)
            self._choices.append((code, source))
        return self._choice_ids[key]

    def positions(
        self, wanted: BaseDistribution, compat: bool
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The numbers of the trials that count under `wanted`, and where they lie."""
        numbers, values, logs, lows, highs = np.frombuffer(self._rows).reshape(-1, 5).T
        if isinstance(wanted, Categorical):
            indices = np.array([wanted.recode(*choice) for choice in self._choices], float)
            positions = indices[values.astype(np.intp)]
            counts = ~np.isnan(positions)
        else:
            assert isinstance(wanted, Float | Int)
            axis = Axis.of(wanted, compat)
            positions = logs if axis.log else values
            counts = (axis.low <= positions) & (positions <= axis.high)
            if compat:
                counts |= (lows <= wanted.high) & (wanted.low <= highs) & ~np.isnan(positions)
        return numbers[counts], positions[counts]

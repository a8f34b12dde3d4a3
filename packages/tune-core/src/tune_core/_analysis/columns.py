"""Trials read by parameter rather than by trial."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._model.record import TrialRecord
from ..distributions import BaseDistribution, Categorical, Float, Int

Floats = NDArray[np.float64]


class Regime(NamedTuple):
    """The trials that drew a parameter from one distribution: their rows, and their codes."""

    distribution: BaseDistribution
    rows: NDArray[np.intp]
    codes: NDArray[Any]
    """Python's own numbers, as an integer may not fit NumPy's."""


class Columns:
    """The parameters of some trials. Enqueued values outside their distribution are left out.

    Attributes:
        regimes: For each name, one for each distribution that it has had.
    """

    def __init__(self, trials: Sequence[TrialRecord]) -> None:
        self.n_rows = len(trials)
        # By identity first: hashing a distribution for every value would take most of the time.
        alike: defaultdict[tuple[Any, ...], list[int]] = defaultdict(list)
        for row, trial in enumerate(trials):
            held = trial.distributions
            alike[*trial.codes, *map(id, map(held.get, trial.codes))].append(row)
        found: defaultdict[str, dict[BaseDistribution, list[int]]] = defaultdict(dict)
        for rows in alike.values():
            first = trials[rows[0]]
            for name in first.codes:
                found[name].setdefault(first.distributions[name], []).extend(rows)
        codes = [trial.codes for trial in trials]
        self.regimes = {
            name: [_regime(name, *entry, codes) for entry in found[name].items()]
            for name in sorted(found)
        }
        self._places: dict[str, Floats] = {}

    def only(self, names: Sequence[str]) -> "Columns":
        """Drop the other parameters."""
        self.regimes = {name: self.regimes[name] for name in names}
        return self

    def span(self, name: str) -> tuple[float, float, bool] | None:
        """The ends of all its ranges and whether they are logarithmic, if there is a middle."""
        distributions = [regime.distribution for regime in self.regimes[name]]
        ranges = [each for each in distributions if isinstance(each, Float | Int)]
        if len(ranges) < len(distributions) or all((r.size or math.inf) <= 2 for r in ranges):
            return None
        return min(r.low for r in ranges), max(r.high for r in ranges), all(r.log for r in ranges)

    def places(self, name: str) -> Floats:
        """Each row's value as a share of the `span`; NaN where it has none."""
        if name not in self._places:
            low, high, log = self.span(name) or (0, 0, False)
            # Huge integers share a float with their neighbours, so measure them from the low end.
            origin = low if isinstance(low, int) and (not log or high - low < low / 2**20) else 0
            ends = [float(low - origin), float(high - origin)]
            values = np.append(np.full(self.n_rows, math.nan), ends)
            for _, rows, codes in self.regimes[name]:
                values[rows] = codes - origin
            # Halved, as the width may overflow.
            along = np.log(values) if log and not origin else values / 2
            self._places[name] = (along[:-2] - along[-2]) / (along[-1] - along[-2] or math.nan)
        return self._places[name]

    def levels(self, name: str) -> NDArray[np.intp]:
        """A number for each row that is the same for the same value; -1 where it has none."""
        levels = np.full(self.n_rows, -1, np.intp)
        numbers: dict[Hashable, int] = {}
        for distribution, rows, codes in self.regimes[name]:
            keys = distribution._keys if isinstance(distribution, Categorical) else None
            number = {
                code: numbers.setdefault(keys[code] if keys else code, len(numbers))
                for code in dict.fromkeys(codes)
            }
            levels[rows] = list(map(number.__getitem__, codes))
        return levels


def _regime(
    name: str, distribution: BaseDistribution, rows: list[int], codes: Sequence[dict[str, Any]]
) -> Regime:
    column = [codes[row][name] for row in rows]
    if None in column:
        rows = [row for row, code in zip(rows, column, strict=True) if code is not None]
        column = [code for code in column if code is not None]
    return Regime(distribution, np.array(rows, np.intp), np.array(column, object))

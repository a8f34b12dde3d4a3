"""Trials read by parameter rather than by trial."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._model.record import TrialRecord
from ..distributions import BaseDistribution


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


def _regime(
    name: str, distribution: BaseDistribution, rows: list[int], codes: Sequence[dict[str, Any]]
) -> Regime:
    column = [codes[row][name] for row in rows]
    if None in column:
        rows = [row for row, code in zip(rows, column, strict=True) if code is not None]
        column = [code for code in column if code is not None]
    return Regime(distribution, np.array(rows, np.intp), np.array(column, object))

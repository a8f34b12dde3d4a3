"""A unit cube in which a point has only the parameters that its trial would be asked."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tune_core.distributions import BaseDistribution

from ._conditions import Condition
from ._cube import Array, Cube, Mask


class BranchingCube(Cube):
    """An absent number lies in the middle of its range, and an absent choice is all zeros.

    After the parameters' columns comes one for each edit that has added or dropped parameters. It
    is 1 in the trials that the edit would have changed, so the model learns how far to trust them.

    Args:
        space: The parameters, in the order of their columns.
        conditions: When each parameter is asked for, with parents before their children.
        offers: For a categorical parameter, when those choices are offered that are not always.
        n_edits: How many columns to add.
    """

    def __init__(
        self,
        space: Mapping[str, BaseDistribution],
        conditions: Mapping[str, Condition],
        offers: Mapping[str, Mapping[int, Condition]],
        n_edits: int,
    ) -> None:
        super().__init__(space, compat=False)
        self._conditions = conditions
        self._offers = offers
        self._n_edits = n_edits
        self.width += n_edits
        self.numeric = np.pad(self.numeric, (0, n_edits))
        self.continuous = np.pad(self.continuous, (0, n_edits))

    def asked(self, points: Array) -> Mask:
        """Marks the columns of the parameters that a trial at each point would be asked."""
        points, marks = points.copy(), np.zeros(points.shape, bool)
        for name, condition in self._conditions.items():
            holds, columns = condition.holds(points), self.columns[name]
            marks[holds, columns] = True
            points[~holds, columns] = np.nan
        return marks

    def offered(self, points: Array) -> Mask:
        """Marks the points whose choices are all still on offer."""
        marks = np.ones(len(points), bool)
        for name, offers in self._offers.items():
            for code, condition in offers.items():
                marks &= (points[:, self.columns[name].start + code] != 1) | condition.holds(points)
        return marks

    def filled(self, points: Array, present: Mask) -> Array:
        """`points` with the stand-in for absence in each column that is not `present`."""
        return np.where(present, points, self.numeric / 2)

    def decode(self, point: Array) -> dict[str, Any]:
        asked = self.asked(point[None])[0]
        codes = super().decode(point)
        return {name: code for name, code in codes.items() if asked[self.columns[name].start]}

    def snap(self, points: Array, fixed: Array | None = None) -> Array:
        snapped = np.full(points.shape, np.nan)
        fixed = np.full(self.width, np.nan) if fixed is None else fixed
        for name, condition in self._conditions.items():
            holds, columns = condition.holds(snapped), self.columns[name]
            block = points[holds, columns].clip(0, 1)
            for code, offer in self._offers.get(name, {}).items():
                block[~offer.holds(snapped[holds]), code] = -1
            free = np.isnan(fixed[columns]).any()
            snapped[holds, columns] = self._snap(name, block) if free else fixed[columns]
        return self.filled(snapped, ~np.isnan(snapped))

    def grid(self) -> Array:
        return np.pad(super().grid(), [(0, 0), (0, self._n_edits)])

    def neighbours(self, point: Array) -> Array:
        found = super().neighbours(point)
        kept: Array = found[((found != point) & self.asked(point[None])).any(axis=1)]
        return kept

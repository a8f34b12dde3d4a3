"""A numeric distribution as one interval of real numbers, on which it is uniform."""

import math
from functools import lru_cache
from typing import Any

from ...distributions import Float, Int

_EXACT_INTS = 2**51


class Axis:
    """Maps codes to positions in `low..high` and back.

    The interval is half a step wider on each side where there are steps, and is in logarithms for a
    log scale. Its width is always finite. For ordinary ranges the arithmetic is Optuna's to the
    bit, except that only `compat` leaves a stepped float unrounded (0.30000000000000004).
    """

    def __init__(self, distribution: Float | Int, compat: bool) -> None:
        self.distribution = distribution
        self.compat = compat
        low, high, self.log = distribution.low, distribution.high, distribution.log
        self._origin, self._scale = 0, 1.0
        if isinstance(distribution, Int) and max(-low, high) > _EXACT_INTS:
            # Neighbours this large share a float, so measure from the low end. A range that is
            # narrow beside its size is as good as linear.
            self.log = self.log and high - low > low / 2**20
            self._origin = 0 if self.log else distribution.low
        elif max(-low, high) > 1e307 and not self.log:
            self._scale = 0.125
        self.step = (distribution.step or 0) * self._scale
        """The distance between values before any logarithm; 0 if continuous."""
        self.low = (low - self._origin) * self._scale - 0.5 * self.step
        self.high = (high - self._origin) * self._scale + 0.5 * self.step
        if self.log:
            self.low, self.high = math.log(self.low), math.log(self.high)
        self._below_high = max(low, math.nextafter(high, -math.inf))

    @staticmethod
    @lru_cache(maxsize=4096)
    def of(distribution: Float | Int, compat: bool = False) -> "Axis":
        """The axis of a distribution, built once."""
        return Axis(distribution, compat)

    def position(self, code: Any) -> float:
        """Where `code` lies."""
        return math.log(code) if self.log else float(code - self._origin) * self._scale

    def code(self, position: float) -> Any:
        """The code nearest to `position`. A continuous range stops one float short of its top."""
        distribution = self.distribution
        low = distribution.low
        if self.log:
            value = math.exp(min(position, 709.782712893384))  # beyond it, exp overflows
            if self.step:
                return min(max(round(value), low), distribution.high)
            return min(max(value, low), self._below_high)
        if distribution.size is None or not self.step:
            return min(max(position / self._scale, low), self._below_high)
        steps = (position - (low - self._origin) * self._scale) / self.step
        rank = math.floor(steps + 0.5) if isinstance(distribution, Int) else round(steps)
        rank = min(max(rank, 0), distribution.size - 1)
        if self.compat and isinstance(distribution, Float) and self._scale == 1:
            return min(rank * self.step + low, distribution.high)
        return distribution.code_at_rank(rank)

    def code_at(self, fraction: float) -> Any:
        """The code at a fraction of the way from `low` to `high`."""
        return self.code(self.low + (self.high - self.low) * fraction)

"""Translates between trials and the numbers that a native model works on."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tune_core.distributions import BaseDistribution, Categorical, Float, Int
from tune_core.samplers import TrialRecord
from tune_core.samplers.toolkit import Axis

Space = Mapping[str, BaseDistribution]


class Coordinates:
    """One position for each parameter of `space`: a place on its axis, or a choice's index."""

    def __init__(self, space: Space, compat: bool) -> None:
        self.space = space
        self.ranges: list[int | tuple[float, float, float, bool]] = []
        """As the native model takes them."""
        self._compat = compat
        self._distributions = list(space.values())
        # Most codes are their own positions. These are the exceptions, by index.
        self._encoders: list[tuple[int, Callable[[Any], float]]] = []
        self._decoders: list[tuple[int, Callable[[float], Any]]] = []
        for index, distribution in enumerate(self._distributions):
            if isinstance(distribution, Categorical):
                self.ranges.append(distribution.size)
                self._decoders.append((index, int))
                continue
            axis = self._axis(distribution)
            self.ranges.append((axis.low, axis.high, axis.step, axis.log))
            bounds = axis.distribution.low, axis.distribution.high
            if axis.step or axis.log or (axis.low, axis.high) != bounds:
                self._encoders.append((index, axis.position))
                self._decoders.append((index, axis.code))

    def _axis(self, distribution: BaseDistribution) -> Axis:
        assert isinstance(distribution, Float | Int)
        return Axis.of(distribution, self._compat)

    def codes(self, positions: list[float]) -> dict[str, Any]:
        """The codes at `positions`, which are overwritten."""
        for index, decode in self._decoders:
            positions[index] = decode(positions[index])
        return dict(zip(self.space, positions, strict=True))

    def point(self, trial: TrialRecord, whole: bool) -> Sequence[float] | None:
        """Where `trial` lies, or is about to. NaN stands for a value that does not apply.

        Returns None if none applies, or if `whole` is set and one does not.
        """
        codes, offered = trial.codes, trial.distributions
        if trial.proposal is not None:
            codes, offered = {**trial.proposal.codes, **codes}, {**trial.proposal.space, **offered}
        point: list[Any] = list(map(codes.get, self.space))
        if None not in point and list(map(offered.get, self.space)) == self._distributions:
            for index, encode in self._encoders:
                point[index] = encode(point[index])
            return point
        point = [
            self._position(wanted, offered[name], codes[name], trial.verbatim.get(name))
            if name in codes
            else math.nan
            for name, wanted in self.space.items()
        ]
        return None if (any if whole else all)(map(math.isnan, point)) else point

    def _position(
        self, wanted: BaseDistribution, source: BaseDistribution, code: Any, enqueued: Any
    ) -> float:
        """The position under `wanted` of what was a `code` under `source`."""
        if isinstance(wanted, Categorical):
            index = None if code is None else wanted.recode(code, source)
            return math.nan if index is None else index
        axis, value = self._axis(wanted), enqueued if code is None else code
        if type(source) is not type(wanted) or type(value) not in (int, float):
            return math.nan
        if not (0 if axis.log else -math.inf) < value or not abs(value) <= sys.float_info.max:
            return math.nan
        position = axis.position(value)
        # Optuna also keeps what lies outside the range. That is replayed as long as the two ranges
        # overlap: otherwise it would pin every trial to the nearer bound.
        if axis.low <= position <= axis.high or (self._compat and _overlap(source, wanted)):
            return position
        return math.nan


def _overlap(a: Any, b: Any) -> bool:
    return bool(a.low <= b.high and b.low <= a.high)

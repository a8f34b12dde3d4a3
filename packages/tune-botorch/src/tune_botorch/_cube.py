"""A search space as a unit cube."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tune_core.distributions import BaseDistribution, Categorical, Float, Int
from tune_core.samplers.toolkit import Axis

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

MAX_COLUMNS = 2000


def width_of(distribution: BaseDistribution) -> int:
    """How many columns a parameter takes."""
    return distribution.size if isinstance(distribution, Categorical) else 1


class Cube:
    """Gives a number one column, and a categorical parameter one column for each choice.

    Attributes:
        space: The parameters, in the order of their columns.
        columns: The columns of each parameter.
        numeric: Marks the columns of numbers.
        continuous: Marks the columns of numbers that have no steps.
        size: How many configurations there are, or infinity.
    """

    def __init__(self, space: Mapping[str, BaseDistribution], compat: bool) -> None:
        self.space = space
        self._axes = {
            name: Axis.of(d, compat) for name, d in space.items() if isinstance(d, Float | Int)
        }
        self.columns: dict[str, slice] = {}
        self.width = 0
        for name, distribution in space.items():
            start = self.width
            self.width += width_of(distribution)
            self.columns[name] = slice(start, self.width)
        if self.width > MAX_COLUMNS:
            raise ValueError(
                f"BoTorchSampler models at most {MAX_COLUMNS:,} columns, one for each number and "
                f"each choice, and this space has {self.width:,}. Use TPESampler or fewer choices."
            )
        self.numeric: Mask = np.zeros(self.width, bool)
        self.continuous: Mask = np.zeros(self.width, bool)
        for name in self._axes:
            self.numeric[self.columns[name]] = True
            self.continuous[self.columns[name]] = space[name].size is None
        self.size = math.prod(float(d.size or math.inf) for d in space.values())

    def encode(self, codes: Mapping[str, Any]) -> Array:
        """The point of `codes`, with NaN in the columns of a name that is missing or None."""
        point = np.full(self.width, np.nan)
        for name, columns in self.columns.items():
            if codes.get(name) is not None:
                point[columns] = self._encode(name, codes[name])
        return point

    def decode(self, point: Array) -> dict[str, Any]:
        """The codes nearest to `point`."""
        return {name: self._decode(name, point[columns]) for name, columns in self.columns.items()}

    def snap(self, points: Array, fixed: Array | None = None) -> Array:
        """The nearest configurations, with the values of `fixed` where that is not NaN."""
        snapped = points.clip(0, 1)
        for name, columns in self.columns.items():
            self._snap(name, snapped[:, columns])
        return snapped if fixed is None else np.where(np.isnan(fixed), snapped, fixed)

    def grid(self) -> Array:
        """Every configuration of a space that has no continuous parameter."""
        ranks = np.indices([d.size or 0 for d in self.space.values()]).reshape(len(self.space), -1)
        blocks = []
        for (name, distribution), rank in zip(self.space.items(), ranks, strict=True):
            codes = map(distribution.code_at_rank, range(distribution.size or 0))
            blocks.append(np.vstack([self._encode(name, code) for code in codes])[rank])
        return np.hstack(blocks)

    def neighbours(self, point: Array) -> Array:
        """The configurations that differ from `point` by one step or in one choice."""
        found = []
        for name, distribution in self.space.items():
            if distribution.size is None:
                continue
            own = distribution.rank_of(self._decode(name, point[self.columns[name]]))
            for rank in (own - 1, own + 1) if name in self._axes else range(distribution.size):
                if rank != own and 0 <= rank < distribution.size:
                    found.append(point.copy())
                    found[-1][self.columns[name]] = self._encode(
                        name, distribution.code_at_rank(rank)
                    )
        return np.reshape(found, (-1, self.width))

    def _snap(self, name: str, block: Array) -> Array:
        """Move one parameter's columns to its nearest values, in place."""
        if name not in self._axes:
            block[:] = np.arange(block.shape[1]) == block.argmax(axis=1, keepdims=True)
        elif self.space[name].size is not None:
            block[:, 0] = [self._encode(name, self._decode(name, cell)) for cell in block]
        return block

    def _encode(self, name: str, code: Any) -> float | Mask:
        axis = self._axes.get(name)
        if axis is None:
            one_hot: Mask = np.arange(self.space[name].size or 0) == code
            return one_hot
        # The logarithms of two neighbouring floats can be equal.
        return (axis.position(code) - axis.low) / (axis.high - axis.low or 1.0)

    def _decode(self, name: str, block: Array) -> Any:
        axis = self._axes.get(name)
        return int(block.argmax()) if axis is None else axis.code_at(block.item())

"""Where a parameter's values lie, as a smoothed histogram. The rules are Optuna's."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..distributions import BaseDistribution, Float, Int
from ..samplers.toolkit import Axis

_MAX_CELLS = 50
_MIN_BANDWIDTH = 0.5 / 1.64  # 90% of such a kernel falls in its own cell
_erf = np.vectorize(math.erf, otypes=[float])


def density(distribution: BaseDistribution, codes: Sequence[Any]) -> NDArray[np.float64]:
    """The probability of each choice or cell: a kernel on each value, and a broad prior."""
    if isinstance(distribution, Float | Int):
        return _smooth_cells(_histogram(distribution, codes))
    return _smooth_choices(np.bincount(codes, minlength=distribution.size or 0))


def _histogram(distribution: Float | Int, codes: Sequence[Any]) -> NDArray[np.intp]:
    low, high = distribution.low, distribution.high
    n_cells = min(distribution.size or _MAX_CELLS, _MAX_CELLS)
    if isinstance(distribution, Int) and distribution.log:
        n_cells = min(math.ceil(math.log(distribution.size) / math.log(2)) + 1, _MAX_CELLS)
    if Axis.of(distribution).log:
        offsets = np.log(np.array(codes, float)) - math.log(low)
        width = math.log(high) - math.log(low)
    elif isinstance(distribution, Int):
        offsets, width = np.array([code - low for code in codes], float), high - low
    else:  # halved, as the width may overflow
        offsets, width = np.array(codes) / 2 - low / 2, high / 2 - low / 2
    cells = np.ceil(offsets / (width / (n_cells - 1)) - 0.5).astype(int)
    return np.bincount(cells.clip(0, n_cells - 1), minlength=n_cells)


def _smooth_choices(counts: NDArray[np.intp]) -> NDArray[np.float64]:
    n_values, n_choices = int(counts.sum()), len(counts)
    spill = 1 / (int(np.count_nonzero(counts)) + 1)
    kernels = (counts + spill * n_values) / (1 + spill * n_choices)
    return (kernels + 1 / n_choices) / (n_values + 1)


def _smooth_cells(counts: NDArray[np.intp]) -> NDArray[np.float64]:
    cells, n_cells = np.flatnonzero(counts), len(counts)
    weights = np.append(counts[cells], 1)
    centres = np.append(cells, (n_cells - 1) / 2)
    widths = np.append(np.full(len(cells), _bandwidth(cells, counts[cells])), n_cells)
    edges = np.arange(n_cells + 1) - 0.5
    masses = np.diff(_erf((edges - centres[:, None]) / (widths[:, None] * math.sqrt(2))))
    smoothed: NDArray[np.float64] = weights @ (masses / masses.sum(axis=1, keepdims=True))
    return smoothed / int(weights.sum())


def _bandwidth(cells: NDArray[np.intp], counts: NDArray[np.intp]) -> float:
    """Scott's rule."""
    n = int(counts.sum())
    deviation = math.sqrt((cells - cells @ counts / n) ** 2 @ counts / max(1, n - 1))
    lower = np.searchsorted(counts.cumsum(), n // 4, side="left")
    upper = np.searchsorted(counts.cumsum(), n * 3 // 4, side="right")
    spread = min(float(cells[upper] - cells[lower]) / 1.34, deviation)
    return max(1.059 * spread * math.pow(n, -0.2), _MIN_BANDWIDTH)

"""The value over two parameters, smoothed between the trials."""

import math

import numpy as np

from ._data import Floats, Outcomes, Scale

_CELLS = 40
_REACH = 1 / 7  # of the axes. Farther from any trial than this, the value is unknown.


class Side:
    """The stretch of a parameter that trials have tried, cut into cells.

    Attributes:
        positions: Of the trials with a value; `pruned` has those of the pruned ones.
        cells: Each of the former's cell, or -1 if it lacks the parameter.
        distances: Squared, between cells, in spans. Different categories are infinitely far apart.
        marks: Where to draw each of `drawn_cells`.
    """

    def __init__(self, name: str, run: Outcomes, max_categories: float = math.inf) -> None:
        self.scale = scale = Scale(name, run.shown)
        self.positions, self.pruned = scale.positions(run.trials), scale.positions(run.pruned)
        if scale.levels:
            self.cells = np.nan_to_num(self.positions, nan=-1).astype(int)
            used, self.cells[self.cells >= 0] = np.unique(
                self.cells[self.cells >= 0], return_inverse=True
            )
            if len(used) > max_categories:
                raise ValueError(
                    f"{name!r} has {len(used)} categories, and a contour can show "
                    f"{max_categories}. Choose others with params."
                )
            self.distances = np.where(np.eye(len(used)), 0, math.inf)
            # Each category is a band of its own, and a blank cell keeps the bands apart.
            self.marks = np.add.outer(used, [-0.48, 0.48, 0.5]).ravel()
            self.drawn_cells = np.array([[c, c, -1] for c in range(len(used))], int).ravel()
            return
        along = np.append(self.positions, self.pruned)
        along = np.log(along) if scale.log else along
        present = along[~np.isnan(along)]
        low, high = (present.min(), present.max()) if len(present) else (0.0, 0.0)
        margin = (high - low) / 30 or max(abs(low) / 10, 0.5)
        grid = np.linspace(low - margin, high + margin, _CELLS)
        nearest = np.searchsorted((grid[1:] + grid[:-1]) / 2, along)
        self.cells = np.where(np.isnan(along), -1, nearest)[: len(self.positions)]
        self.drawn_cells = np.arange(_CELLS)
        self.distances = (np.subtract.outer(self.drawn_cells, self.drawn_cells) / _CELLS) ** 2
        self.marks = np.exp(grid.clip(-700, 700)) if scale.log else grid


def surface(x: Side, y: Side, values: Floats) -> Floats:
    """A mean of the values near each cell, by inverse distance, or NaN. Rows go with `y`."""
    both = (x.cells >= 0) & (y.cells >= 0)
    width, height = len(x.distances), len(y.distances)
    means = np.full((height + 1, width + 1), math.nan)  # index -1 stays blank
    if both.any():
        filled, member = np.unique(y.cells[both] * width + x.cells[both], return_inverse=True)
        counts, sums = np.bincount(member), np.bincount(member, values[both])
        rows, columns = np.divmod(filled, width)
        softening = 0.3 / len(filled) + 1 / _CELLS**2
        for row in range(height):
            distances = x.distances[:, columns] + y.distances[row, rows]
            weights, near = (distances + softening) ** -3, distances.min(axis=1) <= _REACH**2
            np.divide(weights @ sums, weights @ counts, out=means[row, :-1], where=near)
    return means.take(y.drawn_cells, axis=0).take(x.drawn_cells, axis=1)

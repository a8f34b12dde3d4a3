"""The value over two parameters at a time."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ..._analysis.trials import Target
from ...study import Study
from ._canvas import Axes, add_colour_bar, blank, dot_size, new_axes, new_figure
from ._data import OBJECTIVE, Floats, Outcomes, Scale

_MAX_PARAMS = 16
_MAX_CATEGORIES = 100
_CELLS = 40
_N_LEVELS = 16


def plot_contour(
    study: Study,
    params: Sequence[str] | None = None,
    *,
    target: Target | None = None,
    target_name: str = OBJECTIVE,
) -> Any:
    """The value over each pair of parameters, smoothed between the trials that have both.

    Returns the Axes for two parameters, or a square array of them for more (at most 16).
    """
    run = Outcomes(study, target, target_name)
    sides = [_Side(name, run) for name in run.names(params, _MAX_PARAMS)]
    if not run.trials:
        return blank(new_axes("Contours"))
    if len(sides) < 2:
        return blank(new_axes("Contours"), "A contour needs two parameters")
    colours = run.colours()
    if len(sides) == 2:
        figure = new_figure("Contours")
        panels = figure.add_subplot()
        _draw(panels, sides[0], sides[1], _surface(sides[0], sides[1], run.values), run, colours)
        _frame(panels, *sides)
    else:
        count = len(sides)
        figure = new_figure("Contours", 2.5 + 2.2 * count, 1.5 + 2.2 * count)
        panels = figure.subplots(count, count)
        for (i, x), (j, y) in combinations(enumerate(sides), 2):
            surface = _surface(x, y, run.values)
            _draw(panels[j, i], x, y, surface, run, colours)
            _draw(panels[i, j], y, x, surface.T, run, colours)
        for (row, column), axes in np.ndenumerate(panels):
            _frame(axes, sides[column], sides[row])
            axes.label_outer()
    add_colour_bar(figure, colours, run.name)
    return panels


class _Side:
    """A parameter's span, cut into cells.

    Attributes:
        cells: Each trial's cell, or -1 if it lacks the parameter.
        distances: Squared, between cells, in spans. Different categories are infinitely far apart.
        marks: Where to draw each of `drawn_cells`.
    """

    def __init__(self, name: str, run: Outcomes) -> None:
        self.scale = scale = Scale(name, run.trials)
        self.positions = scale.positions(run.trials)
        if scale.levels:
            self.cells = np.nan_to_num(self.positions, nan=-1).astype(int)
            used, self.cells[self.cells >= 0] = np.unique(
                self.cells[self.cells >= 0], return_inverse=True
            )
            if len(used) > _MAX_CATEGORIES:
                raise ValueError(
                    f"{name!r} has {len(used)} categories, and a contour can show "
                    f"{_MAX_CATEGORIES}. Choose others with params."
                )
            self.distances = np.where(np.eye(len(used)), 0, math.inf)
            # Each category is a band of its own, and a blank cell keeps the bands apart.
            self.marks = np.add.outer(used, [-0.48, 0.48, 0.5]).ravel()
            self.drawn_cells = np.array([[cell, cell, -1] for cell in range(len(used))]).ravel()
            return
        along = np.log(self.positions) if scale.log else self.positions
        present = along[~np.isnan(along)]
        low, high = (present.min(), present.max()) if len(present) else (0.0, 0.0)
        margin = (high - low) / 30 or max(abs(low) / 10, 0.5)
        grid = np.linspace(low - margin, high + margin, _CELLS)
        nearest = np.searchsorted((grid[1:] + grid[:-1]) / 2, along)
        self.cells = np.where(np.isnan(along), -1, nearest)
        self.drawn_cells = np.arange(_CELLS)
        self.distances = (np.subtract.outer(self.drawn_cells, self.drawn_cells) / _CELLS) ** 2
        self.marks = np.exp(grid.clip(-700, 700)) if scale.log else grid


def _surface(x: _Side, y: _Side, values: Floats) -> Floats:
    """A mean of the values near each cell, by inverse distance. Rows go with `y`."""
    both = (x.cells >= 0) & (y.cells >= 0)
    width, height = len(x.distances), len(y.distances)
    filled, member = np.unique(y.cells[both] * width + x.cells[both], return_inverse=True)
    counts, sums = np.bincount(member), np.bincount(member, values[both])
    rows, columns = np.divmod(filled, width)
    softening = 0.3 / max(len(filled), 1) + 1 / _CELLS**2
    surface = np.full((height + 1, width + 1), math.nan)  # index -1 stays blank
    for row in range(height):
        weights = (x.distances[:, columns] + y.distances[row, rows] + softening) ** -3
        total = weights @ counts
        np.divide(weights @ sums, total, out=surface[row, :-1], where=total > 0)
    return surface.take(y.drawn_cells, axis=0).take(x.drawn_cells, axis=1)


def _draw(axes: Axes, x: _Side, y: _Side, surface: Floats, run: Outcomes, colours: Any) -> None:
    if np.isnan(surface).all():
        blank(axes, "Never together")
        return
    low, high = colours.get_clim()
    levels = np.unique(np.linspace(low, high, _N_LEVELS + 1))
    axes.contourf(
        x.marks, y.marks, surface.clip(low, high), levels, cmap=colours.cmap, norm=colours.norm
    )
    size = dot_size(4 * len(run.trials)) / (1 if len(run.trials) < 2000 else 4)
    for shown, colour in (~run.feasible, "0.5"), (run.feasible, "white"):
        if shown.any():
            outline = min(size / 20, 0.4)
            axes.scatter(x.positions[shown], y.positions[shown], size, colour, ec="k", lw=outline)


def _frame(axes: Axes, x: _Side, y: _Side) -> None:
    axes.set(xlim=x.marks[[0, -1]], ylim=y.marks[[0, -1]])
    x.scale.dress(axes, "x")
    y.scale.dress(axes, "y")

"""The value against one parameter at a time."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._analysis.trials import Target
from ...study import Study
from ._canvas import (
    COLOURS,
    add_colour_bar,
    blank,
    colouring,
    dot_size,
    mark_failures,
    name_axis,
    new_axes,
    new_figure,
)
from ._data import OBJECTIVE, Outcomes, Scale

_MAX_COLUMNS = 4
_MAX_PARAMS = 100


def plot_slice(
    study: Study,
    params: Sequence[str] | None = None,
    *,
    target: Target | None = None,
    target_name: str = OBJECTIVE,
) -> Any:
    """The value against each parameter, with failed trials marked along the bottom.

    Returns the Axes for one parameter, or a flat array of them for several (at most 100).
    """
    run = Outcomes(study, target, target_name)
    names = run.names(params, _MAX_PARAMS)
    if not names:
        return blank(new_axes("Slices"), run.why_blank())
    n_rows = math.ceil(len(names) / _MAX_COLUMNS)
    n_columns = math.ceil(len(names) / n_rows)
    figure = new_figure("Slices", 2 + 3 * n_columns, 0.6 + 3.2 * n_rows)
    colours = colouring(0, max(run.numbers[-1], 1), "viridis_r")
    panels: list[Any] = []
    for index, name in enumerate(names):
        axes = figure.add_subplot(n_rows, n_columns, index + 1, sharey=panels[0] if index else None)
        panels.append(axes)
        scale = Scale(name, run.trials + run.failed)
        positions, size, ok = scale.positions(run.trials), dot_size(len(run.trials)), run.feasible
        if not ok.all():
            axes.scatter(positions[~ok], run.values[~ok], size, COLOURS["Infeasible"], lw=0)
        axes.scatter(positions[ok], run.values[ok], size, colours.to_rgba(run.numbers[ok]), lw=0)
        if run.failed:
            mark_failures(axes, scale.positions(run.failed))
        scale.dress(axes, "x")
        if index % n_columns:
            axes.tick_params(labelleft=False)
        else:
            name_axis(axes.yaxis, run.name)
    add_colour_bar(figure, colours, "Trial")
    return panels[0] if len(panels) == 1 else np.array(panels)

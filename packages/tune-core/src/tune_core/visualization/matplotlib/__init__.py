"""Plots of a study, each on a new figure. Needs the `plot` extra.

Plots of values show the complete trials whose value is finite, infeasible ones in grey, and mark
the pruned ones in orange. Where a function takes `target`, that gives the number to show for a
complete trial, and is needed with several objectives. `target_name` is its label, and `params`
names the parameters to show.
"""

from ._canvas import is_available
from ._contour import plot_contour
from ._importances import plot_param_importances
from ._optunas import plot_edf, plot_hypervolume_history, plot_rank, plot_terminator_improvement
from ._parallel import plot_parallel_coordinate
from ._pareto_front import plot_pareto_front
from ._progress import plot_intermediate_values, plot_optimization_history, plot_timeline
from ._slice import plot_slice

__all__ = [
    "is_available",
    "plot_contour",
    "plot_edf",
    "plot_hypervolume_history",
    "plot_intermediate_values",
    "plot_optimization_history",
    "plot_parallel_coordinate",
    "plot_param_importances",
    "plot_pareto_front",
    "plot_rank",
    "plot_slice",
    "plot_terminator_improvement",
    "plot_timeline",
]

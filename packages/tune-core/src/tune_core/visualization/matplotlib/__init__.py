"""Plots of a study, each on a new figure. Needs `tune-core[plot]`.

Plots of values show the complete trials whose value is finite, infeasible ones in grey. Where a
function takes `target`, that gives the number to show for a trial, and is needed with several
objectives. `target_name` is its label, and `params` names the parameters to show.
"""

from ._contour import plot_contour
from ._importances import plot_param_importances
from ._parallel import plot_parallel_coordinate
from ._pareto_front import plot_pareto_front
from ._progress import plot_intermediate_values, plot_optimization_history, plot_timeline
from ._slice import plot_slice

__all__ = [
    "plot_contour",
    "plot_intermediate_values",
    "plot_optimization_history",
    "plot_parallel_coordinate",
    "plot_param_importances",
    "plot_pareto_front",
    "plot_slice",
    "plot_timeline",
]

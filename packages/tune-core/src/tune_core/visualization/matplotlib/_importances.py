"""The parameters' importances as bars."""

from collections.abc import Sequence

import numpy as np

from ..._analysis.trials import Target, records
from ..._model.record import TrialState
from ...importance import PedAnovaImportanceEvaluator, get_param_importances
from ...importance._ped_anova import check_evaluator, shares
from ...study import Study
from ._canvas import AS_WRITTEN, Axes, add_legend, blank, new_axes, shortened
from ._data import OBJECTIVE, objective_names

_TITLE = "Parameter Importances"


def plot_param_importances(
    study: Study,
    evaluator: PedAnovaImportanceEvaluator | None = None,
    params: Sequence[str] | None = None,
    *,
    target: Target | None = None,
    target_name: str = OBJECTIVE,
) -> Axes:
    """The result of `get_param_importances`. Several objectives each get bars of their own."""
    evaluator = check_evaluator(evaluator)
    trials = [trial for trial in records(study) if trial.state is TrialState.COMPLETE]
    if not trials:
        return blank(new_axes(_TITLE))
    if target is not None:
        titles = [target_name]
        series = [get_param_importances(study, evaluator=evaluator, params=params, target=target)]
    else:
        titles = objective_names(study, target_name)
        losses = np.array([trial.losses for trial in trials]).T
        series = [shares(evaluator._importances(trials, each[:, None], params)) for each in losses]

    names = sorted(series[0], key=lambda name: sum(found[name] for found in series))
    axes = new_axes(_TITLE, 8.4, min(40, max(3, 1.2 + 0.3 * len(names) * len(series))))
    thickness, entries = 0.8 / len(series), []
    for index, (title, found) in enumerate(zip(titles, series, strict=True)):
        rows = np.arange(len(names)) + 0.4 - (index + 0.5) * thickness
        lengths = [found[name] for name in names]
        bars = axes.barh(rows, lengths, thickness)
        axes.bar_label(bars, [f"{v:.2f}" if v >= 0.01 else "<0.01" for v in lengths], padding=3)
        entries.append((bars, title))
    axes.set_yticks(range(len(names)), list(map(shortened, names)), **AS_WRITTEN)
    axes.set_xlabel("Importance")
    axes.margins(x=0.12)
    if names:
        add_legend(axes, entries)
    return axes

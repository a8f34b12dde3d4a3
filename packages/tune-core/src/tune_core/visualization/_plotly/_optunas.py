"""Optuna's own figures, drawn from a converted copy, with the pruned trials added."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._analysis.trials import Target, chosen_names, in_state, records, snapshot
from ..._extras import import_extra
from ..._model.record import TrialState
from ...study import Study
from ...trial import FrozenTrial
from .._borrowed import Borrowed
from .._data import OBJECTIVE, Outcomes, drawable
from ._canvas import PRUNED, escape, library, mark_pruned

_STATE = "<i>State</i>"  # no user's name holds markup, once it is escaped


def _borrowed() -> Borrowed:
    library()
    import_extra("optuna", "plotly")
    return Borrowed("optuna.visualization", escape)


def plot_optimization_history(
    study: Study | Sequence[Study],
    *,
    target: Target | None = None,
    target_name: str = OBJECTIVE,
    error_bar: bool = False,
) -> Any:
    """A Plotly figure of each trial's value and the best so far, for one study or several."""
    plots = _borrowed()
    options = plots.targeting(target, target_name) | {"error_bar": error_bar}
    figure = plots.draw("plot_optimization_history", plots.of_each(study), **options)
    for each in [] if error_bar else study if isinstance(study, Sequence) else [study]:
        run = Outcomes(each, None if target is None else lambda _: 0, target_name)
        mark_pruned(figure, np.array([trial.number for trial in run.pruned]), run.last_reports)
    return figure


def plot_parallel_coordinate(
    study: Study,
    params: Sequence[str] | None = None,
    *,
    target: Target | None = None,
    target_name: str = OBJECTIVE,
) -> Any:
    """A Plotly figure with a line for each trial. Pruned ones are dashed, and have no value."""
    plots, study = _borrowed(), snapshot(study)
    trials = records(study)
    complete, pruned = in_state(trials, TrialState.COMPLETE), in_state(trials, TrialState.PRUNED)
    names = None
    if params is not None and complete + pruned:
        names = plots.escaped(chosen_names(complete + pruned, params)) + [_STATE] * bool(pruned)
    copy, options = plots.of(study), plots.targeting(target, target_name)
    if not pruned:
        return plots.draw("plot_parallel_coordinate", copy, names, **options)

    # Optuna draws only complete trials. So the pruned ones pose as such, with a value that is
    # already in the plot, and an extra axis tells them apart.
    if target is None:
        sound = (t.values for t in complete if t.values and all(map(drawable, t.values)))
        stand_in = list(next(sound, [0.0] * len(study.directions)))
    else:
        stand_in, theirs = (
            [*Outcomes(study, target, target_name).values, 0.0][:1],
            options["target"],
        )
        options["target"] = lambda t: stand_in[0] if t.params[_STATE] == "pruned" else theirs(t)
    states = plots.optuna.distributions.CategoricalDistribution(["complete", "pruned"])
    for trial in copy.get_trials(deepcopy=False):
        posing = trial.state.name == "PRUNED"
        trial.params[_STATE], trial.distributions[_STATE] = states.choices[posing], states
        if posing:
            trial.state, trial.values = plots.optuna.trial.TrialState.COMPLETE, stand_in
    figure = plots.draw("plot_parallel_coordinate", copy, names, **options)
    _unmask(figure, len(stand_in))
    return figure


def _unmask(figure: Any, n_values: int) -> None:
    """Take the made-up values off the pruned trials' lines, and mark them."""
    lines = [trace for trace in figure.data if trace.customdata is not None]
    pruned = [line for line in lines if (_STATE, "pruned") in map(tuple, line.customdata)]
    for line in pruned:
        line.update(
            y=[None] * n_values + list(line.y[n_values:]),
            customdata=[("", "")] * n_values + list(line.customdata[n_values:]),
            line={"color": PRUNED, "dash": "dash"},
            name="Pruned Trial",
            legendgroup="pruned",
            showlegend=line is pruned[0],
        )
    if len(pruned) == len(lines):
        figure.layout.annotations = [a for a in figure.layout.annotations if a.x >= n_values]
        figure.update_traces(marker_showscale=False)
    figure.data = sorted(figure.data, key=lambda trace: trace.legendgroup != "pruned")


def plot_pareto_front(
    study: Study,
    *,
    target_names: Sequence[str] | None = None,
    include_dominated_trials: bool = True,
    targets: Callable[[FrozenTrial], Sequence[float]] | None = None,
) -> Any:
    """A Plotly figure of two or three objectives, with the best trade-offs marked."""
    plots = _borrowed()
    return plots.draw(
        "plot_pareto_front",
        plots.of(study),
        target_names=plots.escaped(target_names),
        include_dominated_trials=include_dominated_trials,
        targets=plots.target(targets),
    )


def plot_intermediate_values(study: Study) -> Any:
    """A Plotly figure of what each trial reported at each step. Pruned ones are dashed."""
    plots = _borrowed()
    figure = plots.draw("plot_intermediate_values", plots.of(study))
    pruned = {f"Trial{trial.number}" for trial in in_state(records(study), TrialState.PRUNED)}
    for trace in figure.data:
        if trace.name in pruned:
            trace.update(line_dash="dash", marker_symbol="x", hovertext="Pruned")
    return figure


def plot_timeline(study: Study, n_recent_trials: int | None = None) -> Any:
    """A Plotly figure of when each trial ran and how it ended."""
    plots = _borrowed()
    return plots.draw("plot_timeline", plots.of(study), n_recent_trials)


def plot_edf(
    study: Study | Sequence[Study], *, target: Target | None = None, target_name: str = OBJECTIVE
) -> Any:
    """A Plotly figure of the share of complete trials at or below each value, for each study."""
    return _borrowed().edf(study, target, target_name)


def plot_rank(
    study: Study,
    params: Sequence[str] | None = None,
    *,
    target: Target | None = None,
    target_name: str = OBJECTIVE,
) -> Any:
    """A Plotly figure of the complete trials over each pair of parameters, coloured by rank."""
    return _borrowed().rank(study, params, target, target_name)


def plot_hypervolume_history(study: Study, reference_point: Sequence[float]) -> Any:
    """A Plotly figure of the volume between the Pareto front and `reference_point`, by trial."""
    return _borrowed().hypervolume_history(study, reference_point)


def plot_terminator_improvement(
    study: Study,
    plot_error: bool = False,
    improvement_evaluator: Any = None,
    error_evaluator: Any = None,
    min_n_trials: int = 20,
) -> Any:
    """A Plotly figure of what was left to gain after each trial, by a terminator's evaluator."""
    return _borrowed().terminator_improvement(
        study, plot_error, improvement_evaluator, error_evaluator, min_n_trials
    )

"""Optuna's interactive figures, drawn from a converted copy. Needs `tune-core[plotly]`."""

import html
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from .._analysis.trials import Target, chosen_names, records
from .._extras import import_extra
from .._model.record import TrialState
from ..importance import PedAnovaImportanceEvaluator
from ..importance._ped_anova import check_evaluator
from ..study import Study
from ..trial import FrozenTrial

_OBJECTIVE = "Objective Value"


def plot_optimization_history(
    study: Study | Sequence[Study],
    *,
    target: Target | None = None,
    target_name: str = _OBJECTIVE,
    error_bar: bool = False,
) -> Any:
    """A Plotly figure of each trial's value and the best so far, for one study or several."""
    copies = _Copies()
    return copies.plots.plot_optimization_history(
        [copies.of(each) for each in (study if isinstance(study, Sequence) else [study])],
        **copies.target(target, target_name),
        error_bar=error_bar,
    )


def plot_param_importances(
    study: Study,
    evaluator: PedAnovaImportanceEvaluator | None = None,
    params: Sequence[str] | None = None,
    *,
    target: Target | None = None,
    target_name: str = _OBJECTIVE,
) -> Any:
    """A Plotly figure of each parameter's importance, for each objective."""
    copies, settings = _Copies(), vars(check_evaluator(evaluator))
    copy = copies.of(study)
    with warnings.catch_warnings():
        if target is None and len(study.directions) > 1:
            # Optuna takes low to be good for each objective, and warns of it. So make it true.
            warnings.filterwarnings("ignore", ".*to achieve low `target` values")
            for trial in copy.get_trials(deepcopy=False):
                trial.values = copies.original(trial)._record.losses
        return copies.plots.plot_param_importances(
            copy,
            copies.optuna.importance.PedAnovaImportanceEvaluator(**settings),
            _names(study, params),
            **copies.target(target, target_name),
        )


def plot_slice(
    study: Study,
    params: Sequence[str] | None = None,
    *,
    target: Target | None = None,
    target_name: str = _OBJECTIVE,
) -> Any:
    """A Plotly figure of the value against each parameter."""
    return _of_params("plot_slice", study, params, target, target_name)


def plot_contour(
    study: Study,
    params: Sequence[str] | None = None,
    *,
    target: Target | None = None,
    target_name: str = _OBJECTIVE,
) -> Any:
    """A Plotly figure of the value over each pair of parameters."""
    return _of_params("plot_contour", study, params, target, target_name)


def plot_parallel_coordinate(
    study: Study,
    params: Sequence[str] | None = None,
    *,
    target: Target | None = None,
    target_name: str = _OBJECTIVE,
) -> Any:
    """A Plotly figure with a line for each trial, through its value and its parameters."""
    return _of_params("plot_parallel_coordinate", study, params, target, target_name)


def plot_pareto_front(
    study: Study,
    *,
    target_names: Sequence[str] | None = None,
    include_dominated_trials: bool = True,
    targets: Callable[[FrozenTrial], Sequence[float]] | None = None,
) -> Any:
    """A Plotly figure of two or three objectives, with the best trade-offs marked."""
    copies = _Copies()
    return copies.plots.plot_pareto_front(
        copies.of(study),
        target_names=_escaped(target_names),
        include_dominated_trials=include_dominated_trials,
        targets=None if targets is None else lambda trial: targets(copies.original(trial)),
    )


def plot_intermediate_values(study: Study) -> Any:
    """A Plotly figure of what each trial reported at each step."""
    copies = _Copies()
    return copies.plots.plot_intermediate_values(copies.of(study))


def plot_timeline(study: Study, n_recent_trials: int | None = None) -> Any:
    """A Plotly figure of when each trial ran and how it ended."""
    copies = _Copies()
    return copies.plots.plot_timeline(copies.of(study), n_recent_trials)


def _of_params(
    plot: str, study: Study, params: Sequence[str] | None, target: Target | None, target_name: str
) -> Any:
    copies = _Copies()
    return getattr(copies.plots, plot)(
        copies.of(study), _names(study, params), **copies.target(target, target_name)
    )


def _names(study: Study, params: Sequence[str] | None) -> Any:
    complete = [trial for trial in records(study) if trial.state is TrialState.COMPLETE]
    return None if params is None or not complete else _escaped(chosen_names(complete, params))


class _Copies:
    """Optuna studies for display. Users' functions are still given the original trials."""

    def __init__(self) -> None:
        import_extra("plotly", "plotly")
        self.optuna = import_extra("optuna", "plotly")
        self.plots = import_extra("optuna.visualization", "plotly")
        self._originals: list[FrozenTrial] = []

    def of(self, study: Study) -> Any:
        from ..interop._export import Export

        export, distribution = Export(study), cache(self._distribution)
        export.study_name, export.notes = _escaped(export.study_name), _escaped(export.notes)
        for trial, original in zip(export.trials, study.trials, strict=False):
            trial.params, trial.user_attrs = _escaped(trial.params), _escaped(trial.user_attrs)
            trial.distributions = {
                _escaped(name): distribution(each) for name, each in trial.distributions.items()
            }
            trial.system_attrs["original"] = len(self._originals)
            self._originals.append(original)
        return export.write()

    def _distribution(self, theirs: Any) -> Any:
        return type(theirs)(_escaped(theirs.choices)) if hasattr(theirs, "choices") else theirs

    def original(self, trial: Any) -> FrozenTrial:
        return self._originals[int(trial.system_attrs["original"])]

    def target(self, target: Target | None, target_name: str) -> dict[str, Any]:
        return {
            "target": None if target is None else lambda trial: target(self.original(trial)),
            "target_name": _escaped(target_name),
        }


def _escaped(value: Any) -> Any:
    """Plotly reads tags and TeX in any text."""
    if isinstance(value, str):
        return html.escape(value, quote=False).replace("$", "&#36;")
    if isinstance(value, dict):
        return {_escaped(key): _escaped(item) for key, item in value.items()}
    return list(map(_escaped, value)) if isinstance(value, list | tuple) else value

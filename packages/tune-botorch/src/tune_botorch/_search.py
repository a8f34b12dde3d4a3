"""The sampler at work on one study: when the model is used, and with which seed."""

import dataclasses
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
import torch

from tune_core.distributions import BaseDistribution, Float, Int
from tune_core.samplers import History, Proposal, Search, TrialRecord
from tune_core.samplers.toolkit import Axis, NoRepeats, apply_constraints_func
from tune_core.trial import FrozenTrial, TrialState

from ._acquisitions import Acquisition, CandidatesFunc, choose
from ._candidates import Proposer, can_replay, replay
from ._cube import MAX_COLUMNS, Array
from ._model import NUMERICAL_ERRORS
from ._notices import Notices
from ._observations import PLAN_KEY, Observations, Observer, plan_of
from ._ranges import ranges_of
from ._survey import Survey
from ._torch_state import isolated

_SUGGESTIONS_KEY = "botorch:suggestions:1"


@dataclasses.dataclass(frozen=True)
class Settings:
    """The checked arguments of `BoTorchSampler`."""

    candidates_func: CandidatesFunc
    n_startup_trials: int
    consider_running_trials: bool
    constraints_func: Callable[[FrozenTrial], Iterable[float]] | None
    device: torch.device
    compat: bool


class BoTorchSearch(Search):
    """Proposes the parameters that it expects a trial to ask for, and has any others drawn."""

    def __init__(
        self, settings: Settings, history: History, seed: int, independent: Search
    ) -> None:
        self._settings = settings
        self._history = history
        self._seed = seed
        self._independent = independent
        self._observer = Observer(history, settings.compat)
        self._no_repeats = NoRepeats(history)
        self._notices = Notices()

    def propose(self, trial: TrialRecord) -> Proposal | None:
        return self._propose([trial])[0]

    def propose_batch(
        self, trials: Sequence[TrialRecord], space: Mapping[str, BaseDistribution]
    ) -> Sequence[Proposal] | None:
        if self._settings.compat:
            return None
        proposals = self._propose(trials)
        if not any(proposals):
            return None  # by the time that each is sampled, there may be a model
        return [proposal or Proposal({}, {}) for proposal in proposals]

    def draw(self, trial: TrialRecord, name: str, distribution: BaseDistribution) -> Any:
        if not self._settings.compat and name in trial.system_attrs.get(PLAN_KEY, ()):
            code = self._revise(trial, name, distribution)
            if code is not None:
                return code
        return self._independent.draw(trial, name, distribution)

    def confirm(
        self, trial: TrialRecord, name: str, distribution: BaseDistribution, code: Any
    ) -> Any:
        if self._settings.compat:
            return code
        return self._no_repeats.confirm(trial, name, distribution, code)

    def after_trial(
        self, trial: TrialRecord, state: TrialState, values: Sequence[float] | None
    ) -> Mapping[str, float] | None:
        self._report_unplanned(trial)
        added = dict(self._independent.after_trial(trial, state, values) or {})
        if (function := self._settings.constraints_func) is not None:
            added |= apply_constraints_func(function, trial, state, values)
        return added

    def _report_unplanned(self, trial: TrialRecord) -> None:
        """Left to a trial's end, as a dry run also draws parameters that the trial never has."""
        plan = trial.system_attrs.get(PLAN_KEY)
        if plan is None:
            return
        asked = (name for name, d in trial.distributions.items() if d.size != 1)
        drawn = [name for name in asked if name not in plan and name not in trial.fixed_params]
        space = ranges_of(self._with_finished([trial])).space if drawn else {}
        if new := [name for name in drawn if name in space]:
            cause = "the earlier trials gave no reason to expect that request"
            self._notices.without_model(trial, cause, new)
        if left_out := [name for name in drawn if name not in space]:
            cause = f"the model has no room beyond {MAX_COLUMNS:,} columns"
            self._notices.without_model(trial, cause, left_out)

    def _propose(self, trials: Sequence[TrialRecord]) -> list[Proposal | None]:
        """Proposals for running trials, as if each began when the one before it had its own."""
        self._observer.catch_up()
        others = self._others(trials)
        n_early = max(0, self._settings.n_startup_trials - self._observer.n_complete - len(others))
        modelled = trials[n_early:]
        proposals: dict[int, Proposal] = {}
        if modelled and not self._observer.n_complete:
            self._notices.without_model(modelled[0], "no trial is complete yet")
        elif modelled:
            view = self._view(modelled[0], others)
            for trial, point in zip(modelled, self._points(view, modelled, others), strict=False):
                codes = view.cube.decode(point)
                proposals[trial.number] = Proposal({n: view.cube.space[n] for n in codes}, codes)
                if not self._settings.compat:
                    trial.system_attrs[PLAN_KEY] = dict(codes)
        return [proposals.get(trial.number) for trial in trials]

    def _view(self, trial: TrialRecord, others: Sequence[TrialRecord]) -> Observer | Survey:
        """The trials as the model is to see them."""
        if unshared := self._observer.unshared(others):
            if not self._settings.compat:
                return self._survey(others)
            cause = "compat models only what has had one distribution in every complete trial"
            names = sorted(unshared - self._observer.cube.space.keys())
            if names:
                self._notices.without_model(trial, cause, names)
        return self._observer

    def _revise(self, trial: TrialRecord, name: str, distribution: BaseDistribution) -> Any:
        """A code in place of a proposed one that `distribution` lacks, or None.

        A moving range gives its nearest value. Any other was edited, so the model chooses anew.
        """
        asking = trial.copy()
        asking.codes[name], asking.distributions[name] = None, distribution
        others = self._others([trial])
        survey = self._survey([*others, asking])
        planned = plan_of(trial, survey.cube.space).get(name)
        if name in survey.moving and planned is not None and isinstance(distribution, Float | Int):
            axis = Axis.of(distribution)
            return axis.code(axis.position(min(max(planned, distribution.low), distribution.high)))
        if points := self._points(survey, [asking], others):
            code = survey.cube.decode(points[0]).get(name)
            if code is not None:
                code = distribution.recode(code, survey.cube.space[name])
            if code is None:
                self._notices.without_model(trial, "the model found no value on offer", [name])
            return code
        return None

    def _others(self, trials: Sequence[TrialRecord]) -> list[TrialRecord]:
        own = {trial.number for trial in trials}
        return [t for number, t in sorted(self._history.running.items()) if number not in own]

    def _with_finished(self, running: Sequence[TrialRecord]) -> list[TrialRecord]:
        return sorted([*self._history.finished, *running], key=attrgetter("number"))

    def _survey(self, running: Sequence[TrialRecord]) -> Survey:
        return Survey(self._with_finished(running), len(self._history.directions))

    def _points(
        self, view: Observer | Survey, trials: Sequence[TrialRecord], others: Sequence[TrialRecord]
    ) -> list[Array]:
        """A point for each of `trials`, or none at all if the model has nothing to offer."""
        settings = self._settings
        if not view.cube.space:
            return [] if settings.compat else [np.empty(0)] * len(trials)
        if not len((seen := view.observations()).points):
            self._notices.without_model(trials[0], "no complete trial lies in or near the ranges")
            return []
        if settings.constraints_func is not None and not seen.constrained:
            warnings.warn("constraints_func has given no constraints yet.", stacklevel=2)
        acquisition = choose(
            settings.candidates_func,
            seen.n_objectives,
            seen.constrained,
            settings.consider_running_trials,
        )
        pending = np.reshape([view.point_of(t) for t in others], (-1, view.cube.width))
        pending = pending[~np.isnan(pending).any(axis=1)]
        if settings.compat and can_replay(acquisition, seen):
            try:
                return [self._replay(trials[0], acquisition, seen, pending)]
            except (*NUMERICAL_ERRORS, RuntimeError, ValueError) as error:
                self._notices.not_replayed(trials[0], "Optuna's fit or search has failed", error)
        elif settings.compat:
            cause = "Optuna has no sound answer to huge values, or to constraints with qkg or qhvkg"
            self._notices.not_replayed(trials[0], cause)
        try:
            return self._plan(view, trials, acquisition, seen, pending)
        except NUMERICAL_ERRORS as error:
            self._notices.without_model(trials[0], "the model has broken down", error=error)
            return []

    def _replay(
        self, trial: TrialRecord, acquisition: Acquisition, seen: Observations, pending: Array
    ) -> Array:
        settings = self._settings
        count = max(t.system_attrs.get(_SUGGESTIONS_KEY, 0) for t in self._history.trials)
        with isolated(self._seed + count, settings.device):
            considered = pending if settings.consider_running_trials else None
            point = replay(acquisition, seen, considered, settings.device)
        trial.system_attrs[_SUGGESTIONS_KEY] = count + 1
        return point

    def _plan(
        self,
        view: Observer | Survey,
        trials: Sequence[TrialRecord],
        acquisition: Acquisition,
        seen: Observations,
        pending: Array,
    ) -> list[Array]:
        settings = self._settings
        with isolated(self._seed + trials[0].number, settings.device):
            proposer = Proposer(
                acquisition, view.cube, seen, settings.consider_running_trials, settings.device
            )
            for trial in trials:
                point = proposer.next_point(pending, view.fixed_point_of(trial))
                pending = np.vstack([pending, point])
        return list(pending[-len(trials) :])

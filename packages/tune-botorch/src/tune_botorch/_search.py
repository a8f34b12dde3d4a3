"""The sampler at work on one study: when the model is used, and with which seed."""

import dataclasses
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from tune_core.distributions import BaseDistribution
from tune_core.logging import get_logger
from tune_core.samplers import History, Proposal, Search, TrialRecord
from tune_core.samplers.toolkit import NoRepeats
from tune_core.trial import FrozenTrial, TrialState

from ._acquisitions import Acquisition, CandidatesFunc, choose
from ._candidates import Proposer, can_replay, replay
from ._cube import Array
from ._model import NUMERICAL_ERRORS
from ._observations import PLAN_KEY, Observations, Observer
from ._torch_state import isolated

_SUGGESTIONS_KEY = "botorch:suggestions:1"
_logger = get_logger("tune_core.botorch")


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
    """Proposes the parameters that all complete trials share, and leaves the rest to another."""

    def __init__(
        self, settings: Settings, history: History, seed: int, independent: Search
    ) -> None:
        self._settings = settings
        self._history = history
        self._seed = seed
        self._independent = independent
        self._observer = Observer(history, settings.compat)
        self._no_repeats = NoRepeats(history)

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
        added = dict(self._independent.after_trial(trial, state, values) or {})
        function = self._settings.constraints_func
        if function is not None and state is not TrialState.FAIL:
            frozen = FrozenTrial(trial)
            frozen.state, frozen.values = state, None if values is None else list(values)
            returned = function(frozen)
            if not np.iterable(returned) or isinstance(returned, str | bytes | Mapping):
                raise TypeError(
                    f"constraints_func must return a list of numbers, got {returned!r}."
                )
            added |= {str(index): value for index, value in enumerate(returned)}
        return added

    def _propose(self, trials: Sequence[TrialRecord]) -> list[Proposal | None]:
        """Proposals for running trials, as if each began when the one before it had its own."""
        observer = self._observer
        observer.catch_up()
        own = {trial.number for trial in trials}
        others = [t for number, t in sorted(self._history.running.items()) if number not in own]
        n_early = max(0, self._settings.n_startup_trials - observer.n_complete - len(others))
        modelled = trials[n_early:] if observer.cube.space else []
        proposals: dict[int, Proposal] = {}
        for trial, point in zip(modelled, self._points(modelled, others), strict=False):
            proposals[trial.number] = Proposal(observer.cube.space, observer.cube.decode(point))
            if not self._settings.compat:
                trial.system_attrs[PLAN_KEY] = dict(proposals[trial.number].codes)
        return [proposals.get(trial.number) for trial in trials]

    def _points(self, trials: Sequence[TrialRecord], others: Sequence[TrialRecord]) -> list[Array]:
        """A point for each of `trials`, or none at all if the model has nothing to offer."""
        settings, observer = self._settings, self._observer
        if not trials or not len((seen := observer.observations()).points):
            return []
        if settings.constraints_func is not None and not seen.constrained:
            warnings.warn("constraints_func has given no constraints yet.", stacklevel=2)
        acquisition = choose(
            settings.candidates_func,
            seen.n_objectives,
            seen.constrained,
            settings.consider_running_trials,
        )
        pending = np.reshape([observer.point_of(t) for t in others], (-1, observer.cube.width))
        pending = pending[~np.isnan(pending).any(axis=1)]
        if settings.compat and can_replay(acquisition, seen):
            try:
                return [self._replay(trials[0], acquisition, seen, pending)]
            except (*NUMERICAL_ERRORS, RuntimeError, ValueError) as error:
                _logger.warning("Trial %d cannot be replayed: %r", trials[0].number, error)
        try:
            return self._plan(trials, acquisition, seen, pending)
        except NUMERICAL_ERRORS as error:
            _logger.warning("Trial %d is drawn without the model: %r", trials[0].number, error)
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
        trials: Sequence[TrialRecord],
        acquisition: Acquisition,
        seen: Observations,
        pending: Array,
    ) -> list[Array]:
        settings, observer = self._settings, self._observer
        with isolated(self._seed + trials[0].number, settings.device):
            proposer = Proposer(
                acquisition, observer.cube, seen, settings.consider_running_trials, settings.device
            )
            for trial in trials:
                point = proposer.next_point(pending, observer.fixed_point_of(trial))
                pending = np.vstack([pending, point])
        return list(pending[-len(trials) :])

"""An Optuna sampler at work in a tune study."""

import copy
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import optuna

from .._analysis.trials import labels
from .._model.history import History
from .._model.record import Proposal, TrialRecord, TrialState
from ..distributions import BaseDistribution, Categorical
from ..samplers import BaseSampler, Search
from . import from_optuna_sampler
from ._vocabulary import (
    TheirDistribution,
    TheirTrial,
    are_plain_choices,
    our_code,
    our_distribution,
    their_distribution,
    their_trial,
    unannounced,
    without_constraints,
)

_BEGUN = "optuna:begun:1"
_STUDY_NOTES = "optuna:study_notes:1"


class OptunaSampler(BaseSampler):
    """See `from_optuna_sampler`."""

    def __init__(self, sampler: optuna.samplers.BaseSampler) -> None:
        if not isinstance(sampler, optuna.samplers.BaseSampler):
            raise TypeError(f"Expected one of Optuna's samplers, got {sampler!r}.")
        self._unused = _Run(sampler)
        # Optuna's samplers have hidden state. Held here, it outlives a search and is pickled.
        self._runs: dict[str, _Run] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        runs = {key: (_portable(run.sampler), run.n_seen) for key, run in self._runs.items()}
        return from_optuna_sampler, (_portable(self._unused.sampler),), {"runs": runs}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._runs = {key: _Run(*run) for key, run in state.pop("runs", {}).items()}
        vars(self).update(state)  # as the first release pickled it

    def start(self, history: History, seed: int) -> Search:
        if history.study_id not in self._runs:
            self._runs[history.study_id] = copy.deepcopy(self._unused)
        return _OptunaSearch(self._runs[history.study_id], history)

    def __repr__(self) -> str:
        return f"from_optuna_sampler({self._unused.sampler})"


@dataclass
class _Run:
    """The copy of the sampler that serves one study."""

    sampler: optuna.samplers.BaseSampler
    n_seen: int = 0
    """One more than the highest trial number that it has sampled."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Run, (_portable(self.sampler), self.n_seen)


def _portable(part: Any) -> Any:
    """The genetic samplers hold a lock, which cannot be copied. This has a new one made instead."""
    if isinstance(part, optuna.samplers.BaseSampler):
        part = copy.copy(part)
        vars(part).update({name: _portable(value) for name, value in vars(part).items()})
    return _LockToBe() if isinstance(part, type(threading.Lock())) else part


class _LockToBe:
    def __reduce__(self) -> tuple[Any, ...]:
        return threading.Lock, ()


class _OptunaSearch(Search):
    def __init__(self, run: _Run, history: History) -> None:
        self._run = run
        self._sampler = run.sampler
        self._history = history
        self._study = _Mirror(history, run.sampler)
        self._open: set[int] = set()
        self._reseeded = False

    def propose(self, trial: TrialRecord) -> Proposal:
        study, shown = self._study, self._show(trial, catch_up=True)
        theirs = self._sampler.infer_relative_search_space(study, shown)
        values = self._sampler.sample_relative(study, study.trial(trial.number), theirs)
        study.copy_notes(trial)
        space = {name: self._ours(name, theirs[name]) for name in values}
        codes = {name: our_code(v, space[name], theirs[name]) for name, v in values.items()}
        return Proposal(space, {name: code for name, code in codes.items() if code is not None})

    def draw(self, trial: TrialRecord, name: str, distribution: BaseDistribution) -> Any:
        theirs = _shown_as(distribution)
        value = self._sampler.sample_independent(self._study, self._show(trial), name, theirs)
        self._study.copy_notes(trial)
        if (code := our_code(value, distribution, theirs)) is None:
            raise ValueError(f"{name!r}: {self._sampler} gave {value!r}, outside {distribution}.")
        return code

    def after_trial(
        self, trial: TrialRecord, state: TrialState, values: Sequence[float] | None
    ) -> Mapping[str, float]:
        if _BEGUN in trial.system_attrs:
            self._open.add(trial.number)  # nothing is drawn now, so there is no need to reseed
        shown, ending = self._show(trial, catch_up=True), optuna.trial.TrialState[state.name]
        self._open.remove(trial.number)
        self._sampler.after_trial(self._study, shown, ending, values and list(values))
        self._study.copy_notes(trial)
        constraints = self._study.trial(trial.number).constraints
        return {key: value for key, value in constraints.items() if key not in trial.constraints}

    def exhausted(self) -> bool:
        return self._study.stopped

    def _show(self, trial: TrialRecord, catch_up: bool = False) -> TheirTrial:
        """The trial as the sampler is to see it. The first time, tell it that the trial begins."""
        is_new = trial.number not in self._open
        if catch_up or is_new:
            self._study.catch_up()
        else:
            self._study.put(trial)
        if is_new:
            self._open.add(trial.number)
            self._reseed_if_out_of_step(trial)
            if _BEGUN not in trial.system_attrs:
                self._sampler.before_trial(self._study, self._study.trial(trial.number))
                self._study.copy_notes(trial)
                trial.system_attrs[_BEGUN] = True
        return self._study.trial(trial.number)

    def _reseed_if_out_of_step(self, trial: TrialRecord) -> None:
        """If another copy of the sampler has been at work, this one would repeat its draws."""
        unseen = self._history.trials[self._run.n_seen : trial.number]
        self._run.n_seen = max(self._run.n_seen, trial.number + 1)
        if not self._reseeded and any(
            _BEGUN in other.system_attrs
            or (other is not trial and other.state is TrialState.RUNNING and other.owner)
            for other in (*unseen, trial)
        ):
            self._sampler.reseed_rng()
            self._reseeded = True

    def _ours(self, name: str, theirs: TheirDistribution) -> BaseDistribution:
        known = self._history.distributions.get(name)
        if known is not None and _shown_as(known) == theirs:
            return known
        return our_distribution(name, theirs)


class _Mirror(optuna.Study):
    """An Optuna study in memory that follows a history. A trial's id is its number."""

    def __init__(self, history: History, sampler: optuna.samplers.BaseSampler) -> None:
        self._memory = optuna.storages.InMemoryStorage()
        directions = [optuna.study.StudyDirection[each.name] for each in history.directions]
        with unannounced():
            self._memory.create_new_study(directions, history.study_name)
        super().__init__(history.study_name, self._memory, sampler, optuna.pruners.NopPruner())
        self.stopped = False
        self._history = history
        self._n_trials = 0
        self._cursor = history.cursor()
        self._notes: dict[str, tuple[int, Any]] = {}  # each with the trial that keeps it

    def stop(self) -> None:
        self.stopped = True

    def trial(self, number: int) -> TheirTrial:
        """A trial as it was last put in, with what the sampler has noted since."""
        return self._memory.get_trial(number)

    def catch_up(self) -> None:
        """Take in the trials that are new, newly finished, or running."""
        history = self._history
        for record in history.trials[self._n_trials :]:
            self._memory.create_new_trial(self._study_id)
            self._n_trials += 1
            if record.state is TrialState.WAITING:
                self.put(record)
        for record in *self._cursor.read(), *history.running.values():
            self.put(record)
            for key, value in record.system_attrs.get(_STUDY_NOTES, {}).items():
                if record.number > self._notes.get(key, (-1,))[0]:
                    self._memory.set_study_system_attr(self._study_id, key, value)
                    self._notes[key] = record.number, value
        self._thread_local.cached_all_trials = None

    def put(self, record: TrialRecord) -> None:
        """Replace one trial. Optuna's setters would refuse a range that has changed its kind."""
        params = {}
        for name, code in record.codes.items():
            if code is not None:
                theirs = _shown_as(record.distributions[name])
                params[name] = theirs.to_external_repr(code), theirs
        self._memory._set_trial(record.number, their_trial(record, params))
        self._memory._update_cache(record.number, self._study_id)

    def copy_notes(self, record: TrialRecord) -> None:
        """Keep with the trial what the sampler has noted on it or on the study."""
        noted = without_constraints(self.trial(record.number).system_attrs)
        noted.pop(_STUDY_NOTES, None)
        record.system_attrs.update(noted)
        notes = self._memory.get_study_system_attrs(self._study_id)
        for key, value in notes.items():
            if key not in self._notes or self._notes[key][1] is not value:
                kept = record.system_attrs.get(_STUDY_NOTES, {})
                record.system_attrs[_STUDY_NOTES] = kept | {key: value}
                self._notes[key] = record.number, value


@lru_cache(maxsize=4096)
def _shown_as(distribution: BaseDistribution) -> TheirDistribution:
    """Choices that Optuna could not tell apart are shown as labels."""
    if isinstance(distribution, Categorical) and not are_plain_choices(distribution.choices):
        return optuna.distributions.CategoricalDistribution(labels(distribution.choices))
    return their_distribution(distribution)

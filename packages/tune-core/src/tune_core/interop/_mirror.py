"""An Optuna study that follows a tune study, for Optuna's samplers and pruners to read."""

import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NoReturn

import optuna

from .._analysis.text import labels
from .._model.history import History
from .._model.record import TrialRecord, TrialState, new_entries
from ..distributions import BaseDistribution, Categorical
from ._delegates import Delegates
from ._vocabulary import (
    TheirDistribution,
    are_plain_choices,
    their_distribution,
    their_trial,
    unannounced,
)

_STUDY_NOTES = "optuna:study_notes:1"
_MAX_KEPT_DISTRIBUTIONS = 4096


class Mirror(optuna.Study):
    """It is held in memory, and a trial's id is its number.

    Args:
        shows_objects: Whether choices such as tuples are shown as they are, for users' code to
            read. Labels are safer for Optuna's own, which may hash a choice or store it as JSON.
    """

    def __init__(
        self, delegates: Delegates, shows_objects: bool, sampler: Any = None, pruner: Any = None
    ) -> None:
        self._delegates, self._history = delegates, delegates.history
        self._memory = optuna.storages.InMemoryStorage()
        directions = [optuna.study.StudyDirection[each.name] for each in self._history.directions]
        with unannounced():
            self._memory.create_new_study(directions, self._history.study_name)
        sampler = sampler or optuna.samplers.RandomSampler()
        pruner = pruner or optuna.pruners.NopPruner()
        super().__init__(self._history.study_name, self._memory, sampler, pruner)
        self.stopped = False
        self._n_trials = 0
        self._cursor = self._history.cursor()
        self._notes: dict[str, tuple[int, Any]] = {}  # each with the trial that keeps it
        self.shown_as = lru_cache(_MAX_KEPT_DISTRIBUTIONS)(lambda d: _shown_as(d, shows_objects))

    def __getstate__(self) -> dict[Any, Any]:
        """A sampler that keeps the study that it was shown is pickled with a snapshot of it."""
        left_out = "_delegates", "_history", "_cursor", "shown_as"
        return {key: held for key, held in super().__getstate__().items() if key not in left_out}

    def stop(self) -> None:
        self.stopped = True
        self._delegates.stop()

    @property
    def user_attrs(self) -> dict[str, Any]:
        return self._history.user_attrs | super().user_attrs

    def set_user_attr(self, key: str, value: Any) -> None:
        warnings.warn(
            f"A sampler or pruner sees a copy of the study, so {key!r} is not stored.",
            stacklevel=2,
        )
        super().set_user_attr(key, value)

    @property
    def metric_names(self) -> list[str] | None:
        return self._history.system_attrs.get("metric_names")

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise RuntimeError(
            "A sampler or pruner cannot add or end trials. Do that in a callback of optimize."
        )

    optimize = ask = tell = add_trial = _refuse

    def catch_up(self) -> None:
        """Take in the trials that are new, newly finished, or running."""
        history = self._history
        for record in history.trials[self._n_trials :]:
            self._memory.create_new_trial(self._study_id)
            self._n_trials += 1
            if record.state is TrialState.WAITING:
                self._put(record)
        for record in *self._cursor.read(), *history.running.values():
            self._put(record)
            for key, value in record.system_attrs.get(_STUDY_NOTES, {}).items():
                if record.number > self._notes.get(key, (-1,))[0]:
                    self._memory.set_study_system_attr(self._study_id, key, value)
                    self._notes[key] = record.number, value
        self._thread_local.cached_all_trials = None

    def call(self, hook: Callable[..., Any], record: TrialRecord, *arguments: Any) -> Any:
        """Call a hook for a trial, and keep with it what is noted on it or on the study."""
        self._delegates.trial = record
        self._put(record)
        shown = self._memory.get_trial(record.number)
        before = dict(shown.system_attrs)
        try:
            return hook(self, shown, *arguments)
        finally:  # a `constraints_func` that raises leaves a note too
            self._keep_notes(record, before)

    def _keep_notes(self, record: TrialRecord, before: dict[str, Any]) -> None:
        for key, value in new_entries(self._memory.get_trial(record.number).system_attrs, before):
            self._delegates.note(record, key, value)
        for key, value in self._memory.get_study_system_attrs(self._study_id).items():
            if key not in self._notes or self._notes[key][1] is not value:
                kept = record.system_attrs.get(_STUDY_NOTES, {})
                record.system_attrs[_STUDY_NOTES] = kept | {key: value}
                self._notes[key] = record.number, value

    def _put(self, record: TrialRecord) -> None:
        """Replace one trial. Optuna's setters would refuse a range that has changed its kind."""
        params = {}
        for name, code in record.codes.items():
            if code is not None:
                theirs = self.shown_as(record.distributions[name])
                params[name] = theirs.to_external_repr(code), theirs
        self._memory._set_trial(record.number, their_trial(record, params))
        self._memory._update_cache(record.number, self._study_id)


def judge_by_their_pruner(pruner: Any, history: History) -> Callable[[TrialRecord], bool]:
    """The function that asks one of Optuna's pruners."""
    mirror = Mirror(Delegates(history), shows_objects=True, pruner=pruner)

    def judge(trial: TrialRecord) -> bool:
        mirror.catch_up()
        return bool(mirror.call(pruner.prune, trial))

    return judge


class _AnyChoices(optuna.distributions.CategoricalDistribution):
    """Choices that Optuna would warn of or confuse. `ours` has the real ones."""

    def __init__(self, ours: Categorical, shows_objects: bool) -> None:
        self.ours, self._labels = ours, tuple(labels(ours.choices))
        self.choices = ours.choices if shows_objects else self._labels

    def __reduce__(self) -> tuple[Any, ...]:
        """Samplers keep their search space. Its labels can always be pickled, and stay equal."""
        return optuna.distributions.CategoricalDistribution, (self._labels,)

    def to_internal_repr(self, param_value_in_external_repr: Any) -> float:
        value = param_value_in_external_repr
        if self.choices is self._labels and type(value) is str and value in self._labels:
            return self._labels.index(value)
        index: int = self.ours.to_internal_repr(value)
        return index

    def __eq__(self, other: Any) -> bool:
        if isinstance(other, _AnyChoices):
            return self.ours == other.ours
        return bool(getattr(other, "choices", None) == self._labels)

    def __hash__(self) -> int:
        return hash(self._labels)

    def __deepcopy__(self, memo: Any) -> "_AnyChoices":
        return self

    def __repr__(self) -> str:
        return f"CategoricalDistribution(choices={self.choices!r})"


def _shown_as(distribution: BaseDistribution, shows_objects: bool) -> TheirDistribution:
    if not isinstance(distribution, Categorical) or are_plain_choices(distribution.choices):
        return their_distribution(distribution)
    return _AnyChoices(distribution, shows_objects)

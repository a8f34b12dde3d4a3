"""A tune study as Optuna's trials, kept current. A finished trial is translated once."""

import sys
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

from optuna.distributions import CategoricalDistribution
from optuna.study import StudyDirection
from optuna.study._frozen import FrozenStudy
from optuna.trial import TrialState as TheirState

from .._analysis.levels import is_number
from .._analysis.text import json_ready, label, labels
from .._analysis.trials import best_of
from .._engine.engine import Engine
from .._engine.read_only import ReadOnlyWriter
from .._engine.strategy import Strategy
from .._model.optuna_ids import METRIC_NAMES, their_trial_id
from .._model.record import DIRECTORY_KEY, TrialRecord, TrialState
from ..distributions import Categorical, Float, Int
from ..storages import BaseStorage, InMemoryStorage
from ..study import Study
from ._vocabulary import (
    TheirDistribution,
    TheirTrial,
    are_plain_choices,
    their_distribution,
    their_trial,
)

_ARTIFACTS = "artifacts:"
_SHOWN_OF_A_STUDY = METRIC_NAMES, _ARTIFACTS, "dashboard:"


class LiveStudy:
    """Callers take turns.

    Args:
        study: One that was loaded with `read_only`, so that looking at it changes nothing.
    """

    def __init__(self, study: Study) -> None:
        self.study_id = study._study_id
        self._study = study
        assert isinstance(study._engine.writer, ReadOnlyWriter)
        self._writer = study._engine.writer.source
        self._trials: list[TheirTrial] = []
        self._unfinished: list[int] = []
        self._history = study._history()

    def is_still_in(self, storage: BaseStorage) -> bool:
        """False if the study in memory was deleted. In a database, reading it would raise."""
        name = self._history.study_name
        return not isinstance(storage, InMemoryStorage) or storage._open(name) is self._writer

    @cached_property
    def writable(self) -> Study:
        """The same study, opened for changes."""
        with self._writer.lock:
            self._writer.take_up()
        return Study._over(Engine(self._writer, Strategy(None, None, None)))

    def tell(self, number: int, state: TheirState, values: Sequence[float] | None) -> None:
        """End a trial that was asked for, and is waiting for its result."""
        study = self.writable  # which fails the trials of dead processes
        if (running := study._history().running.get(number)) and running.owner is not None:
            raise ValueError(f"optimize is running trial {number}, and will give its result.")
        # Optuna's `tell` gives a pruned trial its last report, and so does tune's.
        given = values if state == TheirState.COMPLETE else None
        study.tell(number, given, TrialState(state))

    def frozen(self) -> FrozenStudy:
        """The study's name, directions and attributes. It raises if the study is gone."""
        history = self._study._history()
        notes = self._study._storage.get_study_system_attrs(self.study_id)
        return FrozenStudy(
            history.study_name,
            None,
            json_ready(history.user_attrs),
            {key: note for key, note in notes.items() if key.startswith(_SHOWN_OF_A_STUDY)},
            self.study_id,
            directions=[StudyDirection[direction.name] for direction in history.directions],
        )

    def trials(self) -> list[TheirTrial]:
        """Every trial as it now stands."""
        records = self._study._history().trials
        stale = [*self._unfinished, *range(len(self._trials), len(records))]
        for number in stale:
            self._trials[number : number + 1] = [self._translated(records[number])]
        self._unfinished = [n for n in stale if not records[n].state.is_finished()]
        return list(self._trials)

    def best_trials(self) -> list[TheirTrial]:
        """The best among the feasible trials, of which the dashboard itself takes no account."""
        trials = self.trials()
        return [trials[record.number] for record in best_of(self._history)]

    def _translated(self, record: TrialRecord) -> TheirTrial:
        params = {name: shown for name in record.codes if (shown := _param(record, name))}
        trial = their_trial(record, params)
        trial._trial_id = their_trial_id(self._history.study_id, record.number)
        # The dashboard shows no system attributes, and takes constraints as a list of finite ones.
        notes, most = record.system_attrs, sys.float_info.max
        trial.user_attrs = json_ready(
            {key: notes[key] for key in ("fail_reason", DIRECTORY_KEY) if key in notes}
            | record.user_attrs
        )
        trial.system_attrs = {k: note for k, note in notes.items() if k.startswith(_ARTIFACTS)}
        trial.system_attrs["fixed_params"] = json_ready(dict(record.fixed_params))
        if record.constraints:
            values = record.constraints.values()
            trial.system_attrs["constraints"] = [max(-most, min(each, most)) for each in values]
        return trial


def _param(record: TrialRecord, name: str) -> tuple[Any, TheirDistribution] | None:
    """Optuna's value and distribution. None for an enqueued value that has no place on its axis."""
    ours, code, value = record.distributions[name], record.codes[name], record.param(name)
    if isinstance(ours, Categorical):
        theirs = _choices(ours)
        if code is None:
            theirs = CategoricalDistribution(labels([*theirs.choices, label(value)]))
        return theirs.choices[-1 if code is None else code], theirs
    assert isinstance(ours, Float | Int)
    return (value, _range(ours)) if is_number(value) and (value > 0 or not ours.log) else None


_range = lru_cache(maxsize=4096)(their_distribution)


@lru_cache(maxsize=4096)
def _choices(ours: Categorical) -> CategoricalDistribution:
    return CategoricalDistribution(
        ours.choices if are_plain_choices(ours.choices) else labels(ours.choices)
    )

"""A ledger that writes each change to a database before it applies it in memory."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar, get_args

from .._history import History
from .._ledger import Ledger, StudyField, TrialField, finished_error
from .._record import GIVEN_UP, TrialRecord, TrialState
from ..distributions import BaseDistribution, Categorical
from ..exceptions import StorageInternalError
from . import _liveness
from ._codec import decode, decode_trial, encode, encode_trial
from ._distribution_table import DistributionTable
from ._log import Event, Log, as_text

T = TypeVar("T")

_SECONDS_BETWEEN_PATROLS = 1.0
_ABSENT = object()


@dataclass
class _Transaction:
    """Events to be written together, and the changes in memory that follow if they are."""

    definitions: dict[str, Event] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    changes: list[Callable[[], object]] = field(default_factory=list)
    n_added: int = 0
    text: str | None = None
    result: Any = None


class StoredLedger(Ledger):
    """The history is the replay of a log, which every process reads and appends to."""

    shared = True

    def __init__(self, history: History, log: Log, reopen: Callable[[], Ledger]) -> None:
        super().__init__(history)
        self._reopen = reopen
        self.local = log.database.local
        self._log = log
        self._database = log.database
        self._table = DistributionTable()
        self._open: _Transaction | None = None
        self._stored_attrs: dict[int, dict[str, Any]] = {}
        self._next_patrol = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()

    def refresh(self) -> None:
        if self._open is None:
            self._database.run(lambda: self._log.read(self._replay))

    def atomically(self, work: Callable[[], T], durable: bool = False) -> T:
        if self._open is not None:
            return work()
        last = _Transaction()

        def attempt() -> None:
            nonlocal last
            self._log.lock()
            # The connection may have dropped after the server had committed our last attempt.
            if last.text is not None and [row[1] for row in self._log.rows(1)] == [last.text]:
                return
            self._log.read(self._replay)
            last = self._open = _Transaction()
            last.result = work()
            if last.events:
                last.text = as_text([*last.definitions.values(), *last.events])
                self._log.append(last.text)

        try:
            self._database.run(attempt, write=True, durable=durable)
            self._open = None
        except BaseException:  # not `finally`, whose own line Ctrl-C could skip
            self._open = None
            raise
        # If Ctrl-C lands here, the row is replayed later, over whatever part of it was applied.
        for event in last.definitions.values():
            self._replay(event)
        for change in last.changes:
            change()
        self._log.position += last.text is not None
        result: T = last.result
        return result

    def _emit(self, event: Event, change: Callable[..., object], *arguments: Any) -> None:
        assert self._open is not None
        self._open.events.append(event)
        self._open.changes.append(partial(change, *arguments))

    def _refer(self, name: str, distribution: BaseDistribution) -> str:
        assert self._open is not None
        if isinstance(distribution, Categorical):
            self.recognise(name, distribution)
        return self._table.refer(name, distribution, self._open.definitions)

    def recognise(self, name: str, offered: Categorical) -> None:
        self._table.recognise(name, offered)

    def begin(self, owner: str | None, unless: Callable[[], bool] | None) -> TrialRecord | None:
        def work() -> int | None:
            if unless is not None and unless():
                return None
            number, now = self._next_number(), time.time()
            self._emit(["begin", number, owner, now], self._begin, number, owner, now)
            return number

        if time.monotonic() >= self._next_patrol:
            self.retry_orphans()
        number = self.atomically(work)
        return None if number is None else self.history.trials[number]

    def add(self, trial: TrialRecord) -> None:
        def work() -> None:
            assert self._open is not None
            trial.number = len(self.history.trials) + self._open.n_added
            self._open.n_added += 1
            encode(trial.user_attrs, _warn_of_loss)
            self._emit(["add", encode_trial(trial, self._refer)], self._add, trial)

        self.atomically(work, durable=True)

    def _change(self, trial: TrialRecord, emit: Callable[[], None], durable: bool = False) -> None:
        """Write an event about a running trial, after what its sampler and pruner have noted."""

        def work() -> None:
            if trial.state is not TrialState.RUNNING:
                raise finished_error(trial)
            for key, value in self._unsaved_attrs(trial):
                self._emit_entry(trial, "system_attrs", key, value)
            emit()

        self.atomically(work, durable)

    def _unsaved_attrs(self, trial: TrialRecord) -> list[tuple[str, Any]]:
        stored = self._stored_attrs.get(trial.number, {})
        return [(k, v) for k, v in trial.system_attrs.items() if stored.get(k, _ABSENT) is not v]

    def set_param(
        self, trial: TrialRecord, name: str, distribution: BaseDistribution, code: Any
    ) -> None:
        def emit() -> None:
            event = ["param", trial.number, name, self._refer(name, distribution), code]
            self._emit(event, Ledger.set_param, self, trial, name, distribution, code)

        self._change(trial, emit)

    def set_entry(self, trial: TrialRecord, field: TrialField, key: Any, value: Any) -> None:
        if field == "user_attrs":
            encode(value, _warn_of_loss)
        self._change(trial, lambda: self._emit_entry(trial, field, key, value))

    def _emit_entry(self, trial: TrialRecord, field: TrialField, key: Any, value: Any) -> None:
        event = ["entry", trial.number, field, key, encode(value)]
        self._emit(event, self._set_entry, trial, field, key, value)

    def keep_system_attrs(self, trial: TrialRecord) -> None:
        if self._unsaved_attrs(trial):
            self._change(trial, lambda: None)

    def finish(
        self,
        trial: TrialRecord,
        state: TrialState,
        values: tuple[float, ...] | None,
        fail_reason: str | None,
    ) -> None:
        def emit() -> None:
            now = time.time()
            event = ["finish", trial.number, state.name, values, fail_reason, now]
            self._emit(event, self._end, trial, state, values, fail_reason, now)

        self._change(trial, emit, durable=True)

    def set_study_entry(self, field: StudyField, key: str, value: Any) -> None:
        event = ["study_entry", field, key, encode(value, _warn_of_loss)]
        self.atomically(
            lambda: self._emit(event, Ledger.set_study_entry, self, field, key, value), durable=True
        )

    def _begin(self, number: int, owner: str | None, started: float) -> TrialRecord:
        trial = super()._begin(number, owner, started)
        self._stored_attrs[number] = dict(trial.system_attrs)
        return trial

    def _add(self, trial: TrialRecord) -> None:
        if trial.number == len(self.history.trials):
            self._settle(trial)

    def _set_entry(self, trial: TrialRecord, field: TrialField, key: Any, value: Any) -> None:
        Ledger.set_entry(self, trial, field, key, value)
        if field == "system_attrs":
            self._stored_attrs.setdefault(trial.number, {})[key] = value

    def _end(self, trial: TrialRecord, *ending: Any) -> None:
        if not trial.state.is_finished():
            self._finish(trial, *ending)
        self._stored_attrs.pop(trial.number, None)

    def _replay(self, event: Event) -> None:
        """Apply an event from the log. Applying the latest row twice changes nothing."""
        trials = self.history.trials
        match event:
            case ["param", number, name, reference, code]:
                if name not in trials[number].codes:
                    super().set_param(trials[number], name, self._table.defined[reference], code)
            case ["begin", number, owner, started]:
                self._begin(number, owner, started)
            case ["finish", number, state, values, fail_reason, ended]:
                values = None if values is None else tuple(values)
                self._end(trials[number], TrialState[state], values, fail_reason, ended)
            case ["entry", number, field, key, value] if field in _TRIAL_FIELDS:
                self._set_entry(trials[number], field, key, decode(value))
            case ["define", reference, name, data]:
                self._table.define(reference, name, data)
            case ["add", data]:
                self._add(decode_trial(data, self._table.defined.__getitem__))
            case ["study_entry", field, key, value] if field in get_args(StudyField):
                super().set_study_entry(field, key, decode(value))
            case _:
                raise ValueError(f"unknown event {event!r}")

    @contextmanager
    def attend(self, owner: str) -> Iterator[None]:
        with _liveness.alive(self._database, owner):
            with self.lock:
                self.retry_orphans()
            yield
        self._database.rest()

    def retry_orphans(self) -> None:
        """Fail the trials whose `optimize` has died, and enqueue each for one more try."""

        def dead_owners() -> set[str]:
            self._log.read(self._replay)
            owners = {t.owner for t in self.history.running.values() if t.owner is not None}
            return {owner for owner in owners if _liveness.is_dead(self._database, owner)}

        def bury() -> None:
            for trial in list(self.history.running.values()):
                if trial.owner in dead:
                    self.finish(trial, TrialState.FAIL, None, GIVEN_UP)
                    if "retry_of" not in trial.system_attrs:
                        self.add(_retry(trial))

        if dead := self._database.run(dead_owners):
            self.atomically(bury, durable=True)
            for owner in dead:
                _liveness.forget(self._database, owner)
        self._next_patrol = time.monotonic() + _SECONDS_BETWEEN_PATROLS

    def load(self) -> None:
        """Read the study for the first time."""
        self.refresh()
        with suppress(StorageInternalError):  # a reader may have no right to write
            self.retry_orphans()


_TRIAL_FIELDS = get_args(TrialField)


def _retry(trial: TrialRecord) -> TrialRecord:
    notes = {"fixed_params": {**trial.fixed_params, **trial.params}, "retry_of": trial.number}
    return TrialRecord(
        -1, TrialState.WAITING, user_attrs=dict(trial.user_attrs), system_attrs=notes
    )


def _warn_of_loss(value: Any) -> None:
    warnings.warn(
        f"An attribute holds a {type(value).__qualname__}, which is not plain data: only its "
        "description is stored. Save the object yourself and store its path.",
        stacklevel=2,
    )

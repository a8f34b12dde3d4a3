"""A writer that stores each event in a database before it applies it in memory."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from ..._engine.writer import Event, HistoryWriter, finished_error
from ..._model.history import History
from ..._model.record import GIVEN_UP, TrialRecord, TrialState, new_entries
from ...distributions import BaseDistribution, Categorical
from ...exceptions import StorageInternalError
from .._events.codec import StoredEvent, as_text, decode_event, encode_event
from .._events.distribution_table import DistributionTable
from .._protocol import BaseStorage
from . import liveness
from .log import Log

T = TypeVar("T")

_SECONDS_BETWEEN_PATROLS = 1.0


@dataclass
class _Transaction:
    """Events that are stored together, and then applied in memory."""

    definitions: dict[str, StoredEvent] = field(default_factory=dict)
    stored: list[StoredEvent] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    n_added: int = 0
    text: str | None = None
    result: Any = None


class StoredWriter(HistoryWriter):
    """The history is the replay of a log, which every process reads and appends to."""

    def __init__(self, history: History, log: Log, storage: BaseStorage) -> None:
        super().__init__(history)
        self.address = storage, history.study_name, history.study_id
        self.local = log.database.local
        self._log = log
        self._database = log.database
        self._table = DistributionTable()
        self._open: _Transaction | None = None
        self._saved_notes: dict[int, dict[str, Any]] = {}
        self._next_patrol = 0.0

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
                last.text = as_text([*last.definitions.values(), *last.stored])
                self._log.append(last.text)

        try:
            self._database.run(attempt, write=True, durable=durable)
            self._open = None
        except BaseException:  # not `finally`, whose own line Ctrl-C could skip
            self._open = None
            raise
        # If Ctrl-C lands here, the row is replayed later, over whatever part of it was applied.
        for definition in last.definitions.values():
            self._replay(definition)
        for event in last.events:
            self.apply(event)
        self._log.position += last.text is not None
        result: T = last.result
        return result

    def write(self, event: Event) -> None:
        kind = event[0]

        def work() -> None:
            of_a_trial = kind in ("param", "entry", "finish")
            self._emit([*self._notes_before_a_change(event[1]), event] if of_a_trial else [event])

        self.atomically(work, durable=kind in ("finish", "study_entry"))

    def _emit(self, events: list[Event]) -> None:
        assert self._open is not None
        self._open.stored += [encode_event(event, self._refer) for event in events]
        self._open.events += events

    def _refer(self, name: str, distribution: BaseDistribution) -> str:
        assert self._open is not None
        if isinstance(distribution, Categorical):
            self.recognise(name, distribution)
        return self._table.refer(name, distribution, self._open.definitions)

    def recognise(self, name: str, offered: Categorical) -> None:
        self._table.recognise(name, offered)

    def begin(self, owner: str | None, unless: Callable[[], bool] | None) -> int | None:
        if time.monotonic() >= self._next_patrol:
            self.retry_orphans()
        return self.atomically(partial(super().begin, owner, unless))

    def add(self, trial: TrialRecord) -> None:
        def work() -> None:
            assert self._open is not None
            trial.number = len(self.history.trials) + self._open.n_added
            self._open.n_added += 1
            self._emit([("add", trial)])

        self.atomically(work, durable=True)

    def set_param(
        self, trial: TrialRecord, name: str, distribution: BaseDistribution, code: Any
    ) -> None:
        self.write(("param", trial, name, distribution, code))

    def keep_notes(self, trial: TrialRecord) -> None:
        if new_entries(trial.system_attrs, self._saved_notes.get(trial.number, {})):
            self.atomically(lambda: self._emit(self._notes_before_a_change(trial)))

    def _notes_before_a_change(self, trial: TrialRecord) -> list[Event]:
        """What the sampler and pruner have noted on a trial, which must still be running."""
        if trial.state is not TrialState.RUNNING:
            raise finished_error(trial)
        notes = new_entries(trial.system_attrs, self._saved_notes.get(trial.number, {}))
        return [("entry", trial, "system_attrs", *note) for note in notes]

    def apply(self, event: Event) -> None:
        HistoryWriter.apply(self, event)
        match event:
            case "begin", number, _, _:
                self._saved_notes[number] = dict(self.history.trials[number].system_attrs)
            case "entry", trial, "system_attrs", key, value:
                self._saved_notes.setdefault(trial.number, {})[key] = value
            case "finish", trial, *_:
                self._saved_notes.pop(trial.number, None)

    def _replay(self, data: StoredEvent) -> None:
        if data[0] == "define":
            self._table.define(*data[1:])
        else:
            self.apply(decode_event(data, self.history.trials, self._table.defined))

    @contextmanager
    def attend(self, owner: str) -> Iterator[None]:
        with liveness.alive(self._database, owner):
            with self.lock:
                self.retry_orphans()
            yield
        self._database.rest()

    def retry_orphans(self) -> None:
        """Fail the trials whose `optimize` has died, and enqueue each for one more try."""

        def dead_owners() -> set[str]:
            self._log.read(self._replay)
            owners = {t.owner for t in self.history.running.values() if t.owner is not None}
            return {owner for owner in owners if liveness.is_dead(self._database, owner)}

        def bury() -> None:
            for trial in list(self.history.running.values()):
                if trial.owner in dead:
                    self.write(
                        ("finish", trial, TrialState.FAIL, None, GIVEN_UP, time.time(), "given_up")
                    )
                    if "retry_of" not in trial.system_attrs:
                        self.add(_retry(trial))

        if dead := self._database.run(dead_owners):
            self.atomically(bury, durable=True)
            for owner in dead:
                liveness.forget(self._database, owner)
        self._next_patrol = time.monotonic() + _SECONDS_BETWEEN_PATROLS

    def load(self) -> None:
        """Read the study for the first time."""
        self.refresh()
        with suppress(StorageInternalError):  # a reader may have no right to write
            self.retry_orphans()


def _retry(trial: TrialRecord) -> TrialRecord:
    notes = {"fixed_params": {**trial.fixed_params, **trial.params}, "retry_of": trial.number}
    return TrialRecord(
        -1, TrialState.WAITING, user_attrs=dict(trial.user_attrs), system_attrs=notes
    )

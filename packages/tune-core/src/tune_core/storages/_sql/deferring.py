"""Lets a trial's parameters wait for its next commit, without losing them if it is killed.

The trial first commits a *plan*: the parameters that it expects to be asked for, with their values.
Other workers steer clear of those. What it is then really given is known from its spool. Where
others cannot see a spool, only planned parameters wait, and not for long: a trial that dies
meanwhile is taken to have had them all.
"""

import os
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from ..._engine.choosing import NO_PROPOSAL
from ..._engine.writer import Event
from ..._model.history import History
from ..._model.record import Proposal, TrialRecord
from ...distributions import BaseDistribution, Categorical
from ...exceptions import StorageInternalError
from .._events.codec import StoredEvent, as_text, decode_event, encode_event
from .._protocol import BaseStorage
from .database import forking
from .log import Log
from .spools import Spool, Spools
from .writer import Commit, StoredWriter

SECONDS_WITHOUT_A_SPOOL = 0.25


@dataclass
class _Backlog:
    """What a running trial has applied in memory, and not yet committed."""

    spool: Spool | None
    since: float = field(default_factory=time.monotonic)
    steps: list[Event] = field(default_factory=list)
    """The parameters that it has taken from its plan."""
    events: list[Event] = field(default_factory=list)


class _Plan(NamedTuple):
    expected: Proposal
    spool_name: str | None


class DeferringWriter(StoredWriter):
    """Defers only for the trials that this very process is running for an `optimize`."""

    def __init__(self, history: History, log: Log, storage: BaseStorage) -> None:
        super().__init__(history, log, storage)
        self.has_spools = log.database.shares_files
        self.runners: dict[str | int, int] = {}
        self._spools = Spools(log.database.lock_prefix, log.key)
        self._backlogs: dict[TrialRecord, _Backlog] = {}
        self._plans: dict[TrialRecord, _Plan] = {}  # of every process
        self._flusher: threading.Thread | None = None
        _writers.add(self)

    @contextmanager
    def running(self, subject: str | int) -> Iterator[None]:
        if self._database.version >= 2:
            self.runners[subject] = os.getpid()
        try:
            yield
        finally:
            with self.lock:
                self.runners.pop(subject, None)
                self._spools.remove_free()

    def plan(self, trial: TrialRecord, expected: Proposal) -> None:
        if trial not in self._backlogs:
            spool = self._spools.take(str(trial.owner)) if self.has_spools else None
            self._backlogs[trial] = _Backlog(spool)
            self._flush_later()
        backlog = self._backlogs[trial]
        backlog.since = time.monotonic()
        self.write(("plan", trial, expected, backlog.spool and backlog.spool.name))

    def has_plan(self, trial: TrialRecord) -> bool:
        return trial in self._backlogs and trial in self._plans

    def take_step(
        self, trial: TrialRecord, name: str, distribution: BaseDistribution, code: Any
    ) -> None:
        backlog, number = self._backlogs[trial], trial.number
        backlog.steps.append(("param", trial, name, distribution, code))
        trial.distributions[name], trial.codes[name] = distribution, code
        if distribution.size is not None and isinstance(distribution, Categorical):
            self.recognise(name, distribution)
        if backlog.spool is not None:
            self._spools.append(backlog.spool, number, f'[["steps",{number},{as_text(name)}]]')

    def defer(
        self, trial: TrialRecord, name: str, distribution: BaseDistribution, code: Any
    ) -> None:
        backlog = self._backlogs[trial]
        assert backlog.spool is not None
        events = [*self._new_notes(trial), ("param", trial, name, distribution, code)]
        backlog.events += events
        for event in events:
            self.apply(event)
        definitions: dict[str, StoredEvent] = {}
        stored = [encode_event(event, partial(self._refer, definitions)) for event in events]
        self._spools.append(backlog.spool, trial.number, as_text([*definitions.values(), *stored]))

    def flush(self, trial: TrialRecord) -> None:
        self.atomically(lambda: self._withdraw_plans([trial]))

    def _withdraw_plans(self, trials: list[TrialRecord]) -> None:
        for trial in filter(self._backlogs.__contains__, trials):
            self.write(("plan", trial, None, None))

    def restart(
        self, trial: TrialRecord, user_attrs: dict[str, Any], system_attrs: dict[str, Any]
    ) -> None:
        if self._database.version >= 2:
            super().restart(trial, user_attrs, system_attrs)

    def _prepare(self, trial: TrialRecord, kind: str) -> None:
        assert self._open is not None
        if (backlog := self._backlogs.get(trial)) and trial not in self._open.trials:
            if backlog.steps and trial in self._plans:
                self._emit([("steps", trial, backlog.steps[-1][2])])
            else:  # the plan was withdrawn by a commit whose answer was lost
                self._emit(backlog.steps)
            self._emit(backlog.events)
        super()._prepare(trial, kind)
        if backlog is None and kind == "finish":
            self._emit(self.left_behind(trial))

    def left_behind(self, trial: TrialRecord) -> list[Event]:
        """What another process has deferred for a trial, as far as that can be known."""
        if trial not in self._plans:
            return []
        if (spooled := self._read_spool(trial)) is not None:
            return self._decode_spool(trial, spooled)
        return self._steps_up_to(trial, [None, *self._plans[trial].expected.codes][-1])

    def _steps_up_to(self, trial: TrialRecord, last: str | None) -> list[Event]:
        space, codes = self._plans[trial].expected if trial in self._plans else NO_PROPOSAL
        steps: list[Event] = []
        for name, code in codes.items():
            steps.append(("param", trial, name, space[name], code))
            if name == last:
                return steps
        return []  # the name belongs to an earlier plan

    def _read_spool(self, trial: TrialRecord) -> list[StoredEvent] | None:
        name = self._plans[trial].spool_name
        return self._spools.read(name, trial.number) if name and self.has_spools else None

    def _decode_spool(self, trial: TrialRecord, spooled: list[StoredEvent]) -> list[Event]:
        last_step, events = None, []
        # It may refer to a row that is not yet read, if its trial has just moved on.
        with suppress(ValueError, TypeError, LookupError):
            for data in spooled:
                if data[0] == "define":
                    self._table.define(*data[1:], in_log=False)
                elif data[0] == "steps":
                    last_step = data[2]
                else:
                    events.append(decode_event(data, self.history.trials, self._table.defined))
        return self._steps_up_to(trial, last_step) + events

    def survey(self) -> None:
        self.refresh()
        if not self.has_spools or self._open is not None:
            return
        others = [(t, plan) for t, plan in self._plans.items() if t not in self._backlogs]
        spooled = [(trial, plan, self._read_spool(trial)) for trial, plan in others]
        if spooled:
            self.refresh()  # what was committed before those were written comes before them
        for trial, plan, data in spooled:
            if data and self._plans.get(trial) is plan:
                for event in self._decode_spool(trial, data):
                    if event[0] == "param" or event[3] not in trial.system_attrs:
                        self.apply(event)

    def _take_in(self, commit: Commit, n_bytes: int) -> None:
        before = [(t, self._backlogs.get(t), self._plans.get(t)) for t in commit.trials]
        for _, backlog, _ in before:
            if backlog is not None:
                backlog.steps, backlog.events = [], []
        super()._take_in(commit, n_bytes)
        for trial, backlog, plan in before:
            if backlog is None:
                if plan and plan.spool_name and trial not in self._plans:
                    self._spools.remove(plan.spool_name)  # its process has gone
            elif trial in self._plans:
                if backlog.spool is not None and backlog.spool.length:
                    self._spools.clear(backlog.spool)
            elif backlog.spool is not None:
                self._spools.give_back(backlog.spool)

    def apply(self, event: Event) -> None:
        kind, trial = event[:2]
        if kind == "steps":
            if event[2] not in trial.codes:
                for _, _, name, distribution, code in self._steps_up_to(trial, event[2]):
                    if name not in trial.codes:
                        trial.distributions[name], trial.codes[name] = distribution, code
        elif kind == "plan" and event[2] is not None:
            self._plans[trial], trial.proposal = _Plan(*event[2:]), event[2]
        else:
            super().apply(event)
            if kind in ("plan", "finish", "restart"):
                self._plans.pop(trial, None)
                if (backlog := self._backlogs.get(trial)) is None:
                    trial.proposal = None
                elif kind != "plan" or not (backlog.steps or backlog.events):
                    del self._backlogs[trial]

    def _replay(self, row: list[StoredEvent], n_bytes: int) -> None:
        if self._backlogs:
            # Whoever ends a trial of ours can only guess at its parameters, and we know them.
            ours = {trial.number for trial in self._backlogs}
            ended = {data[1] for data in row if data[0] == "finish"} & ours
            row = [data for data in row if data[0] != "param" or data[1] not in ended]
        super()._replay(row, n_bytes)

    def _disown(self) -> None:
        """In a forked child, for which the trials in flight are another process's."""
        self._backlogs, self._flusher = {}, None
        self._spools = Spools(self._database.lock_prefix, self._log.key)

    def _flush_later(self) -> None:
        if not self.has_spools and (self._flusher is None or not self._flusher.is_alive()):
            self._flusher = threading.Thread(target=self._keep_flushing, name="tune-flush")
            self._flusher.daemon = True
            self._flusher.start()

    def _keep_flushing(self) -> None:
        while True:
            time.sleep(SECONDS_WITHOUT_A_SPOOL / 2)
            with forking:  # a child would find the lock held for good
                if not self.lock.acquire(blocking=False):
                    continue
                try:
                    if not self._backlogs:
                        self._flusher = None
                        return
                    oldest = time.monotonic() - SECONDS_WITHOUT_A_SPOOL
                    if due := [t for t, b in self._backlogs.items() if b.since <= oldest]:
                        with suppress(StorageInternalError):  # the trial's next write reports it
                            self.atomically(partial(self._withdraw_plans, due), patient=False)
                finally:
                    self.lock.release()


_writers: weakref.WeakSet[DeferringWriter] = weakref.WeakSet()


def _after_fork() -> None:
    for writer in _writers:
        writer._disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)

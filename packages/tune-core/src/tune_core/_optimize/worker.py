"""A trial's run in another process: what is sent, what happens there, and what comes back."""

import pickle
import socket
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from .._engine import Engine, Strategy
from .._history import History
from .._ledger import Ledger, StudyField, TrialField
from .._record import Proposal, TrialRecord, TrialState
from .._trial import Trial
from ..distributions import BaseDistribution, Categorical
from ..samplers import Search
from .outcome import Objective, Outcome, evaluate
from .parcel import Dumps, Parcel, unpack
from .snapshot import Snapshot

Change = tuple[Any, ...]
"""The name of a ledger's method, then its arguments but for the trial."""


@dataclass(repr=False)  # the storage's URL may hold a password
class Task:
    """All that a worker needs for one trial."""

    objective: Objective
    catch: tuple[type[BaseException], ...]
    make_study: Callable[[Engine], Any]
    strategy: Strategy
    owner: str
    heading: History
    """The study, without its trials and user attributes."""
    study_attrs: dict[str, Parcel]
    number: int
    started: float | None
    user_attrs: dict[str, Parcel]
    system_attrs: dict[str, Parcel]
    space: dict[str, Parcel]
    codes: dict[str, Any]
    confirmed: list[tuple[str, Any]]
    """The names and codes, in order, that the driver has found to be no repeat."""
    storage: tuple[bytes, str | None] | None
    """How to open the shared study, and the only host where that works, if there is just one."""
    snapshot: Snapshot | None = None
    dumps: Dumps = pickle.dumps
    spool: str | None = None
    """A file for each change as it happens, in case the worker is ended."""


@dataclass
class Report:
    """How a trial went."""

    outcome: Outcome
    changes: list[Change] = field(default_factory=list)
    error: Parcel | None = None
    stopped: bool = False


def run(task: Task) -> Report | None:
    """Evaluate the objective. None asks for the task again, with a snapshot."""
    if task.storage is not None and task.storage[1] in (None, socket.gethostname()):
        engine = _live_engine(task.storage[0], task.owner, _Unkeyed(task.strategy))
        with engine.lock:
            engine.ledger.refresh()
        record = engine.history.trials[task.number]
    elif task.snapshot is not None:
        record = TrialRecord(task.number, TrialState.RUNNING, task.started)
        record.user_attrs, record.system_attrs = unpack(task.user_attrs), unpack(task.system_attrs)
        engine = _SnapshotEngine(_Journal(task, task.snapshot, record), task)
    else:
        return None
    record.proposal = Proposal(unpack(task.space), task.codes)

    study, control = task.make_study(engine), _Control()
    study._loops.append(control)
    if task.spool is not None:
        open(task.spool, "ab").close()  # starts the clock
    outcome = evaluate(task.objective, Trial(study, engine, record), len(task.heading.directions))
    report = Report(outcome._replace(error=None), stopped=control.stopped)
    if outcome.error is not None and not outcome.is_caught(task.catch):
        outcome.error.add_note(
            "In the worker:\n" + "".join(traceback.format_exception(outcome.error))
        )
        report.error = Parcel.of(outcome.error, task.dumps)
    if isinstance(engine.ledger, _Journal):
        engine.ledger.keep_system_attrs(record)
        report.changes = engine.ledger.changes
    else:
        # The storage has it all, but holds choices that are objects only as descriptions.
        report.changes = [
            ("recognise", name, Parcel.of(distribution, task.dumps))
            for name, distribution in record.distributions.items()
            if isinstance(distribution, Categorical)
        ]
        if late := engine.late.pop(task.number, None):
            report.changes += [
                ("set_entry", name, key, Parcel.of(value, task.dumps))
                for name in ("intermediate_values", "constraints", "user_attrs")
                for key, value in getattr(late, name).items()
            ]
    return report


@dataclass(frozen=True)
class _Unkeyed:
    """An argument that `lru_cache` passes on without looking at it."""

    strategy: Strategy = field(compare=False)


# Both are kept from task to task, so that the ledger and the sampler read only what is new.
_shared_ledger = lru_cache(maxsize=4)(pickle.loads)


@lru_cache(maxsize=4)
def _live_engine(ledger: bytes, owner: str, given: _Unkeyed) -> Engine:
    return Engine(_shared_ledger(ledger), given.strategy)


@dataclass
class _Control:
    """Stands in for the loop, so that `trial.study.stop()` reaches the driver."""

    stopped: bool = False
    threads: tuple[int, ...] = ()


class _Journal(Ledger):
    """Notes each change for the driver to repeat, and unpacks the snapshot when first needed."""

    def __init__(self, task: Task, snapshot: Snapshot, record: TrialRecord) -> None:
        super().__init__(task.heading.copy())
        self.history.user_attrs.update(unpack(task.study_attrs))
        self._snapshot = snapshot
        self.changes: list[Change] = []
        self._task = task
        self._record = record
        self._noted_attrs = dict(record.system_attrs)

    def refresh(self) -> None:
        if not self.history.trials:
            self._snapshot.fill(self.history, self._record)

    def _note(self, *change: Any) -> None:
        self.changes.append(change)
        if self._task.spool is not None:
            with open(self._task.spool, "ab") as spool:
                pickle.dump(change, spool)

    def set_param(
        self, trial: TrialRecord, name: str, distribution: BaseDistribution, code: Any
    ) -> None:
        self._note("set_param", name, Parcel.of(distribution, self._task.dumps), code)
        super().set_param(trial, name, distribution, code)

    def set_entry(self, trial: TrialRecord, field: TrialField, key: Any, value: Any) -> None:
        self._note("set_entry", field, key, Parcel.of(value, self._task.dumps))
        super().set_entry(trial, field, key, value)

    def keep_system_attrs(self, trial: TrialRecord) -> None:
        for key, value in list(trial.system_attrs.items()):
            if key not in self._noted_attrs or self._noted_attrs[key] is not value:
                self._noted_attrs[key] = value
                self.set_entry(trial, "system_attrs", key, value)

    def set_study_entry(self, field: StudyField, key: str, value: Any) -> None:
        self._note("set_study_entry", field, key, Parcel.of(value, self._task.dumps))
        super().set_study_entry(field, key, value)

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise RuntimeError(
            "A worker with no shared storage cannot add or tell trials. Do it in a callback."
        )

    begin = add = finish = _refuse


class _SnapshotEngine(Engine):
    """Starts the real sampler only for what the driver has not settled."""

    def __init__(self, ledger: _Journal, task: Task) -> None:
        super().__init__(ledger, task.strategy)
        self._confirmed = task.confirmed

    def search(self) -> Search:
        if self._search is None:
            self._search = _OnDemand(self, self._confirmed)
        return self._search


class _OnDemand(Search):
    def __init__(self, engine: Engine, confirmed: list[tuple[str, Any]]) -> None:
        self._engine = engine
        self._confirmed = confirmed
        self._started: Search | None = None

    def _real(self) -> Search:
        if self._started is None:
            self._engine.ledger.refresh()
            self._started = self._engine.start_search()
        return self._started

    def draw(self, trial: TrialRecord, name: str, distribution: BaseDistribution) -> Any:
        return self._real().draw(trial, name, distribution)

    def confirm(
        self, trial: TrialRecord, name: str, distribution: BaseDistribution, code: Any
    ) -> Any:
        path = [*trial.codes.items(), (name, code)]
        if path == self._confirmed[: len(path)]:
            return code
        return self._real().confirm(trial, name, distribution, code)

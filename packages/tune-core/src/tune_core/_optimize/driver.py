"""Keeps trials in flight on an executor. The driver samples what it can and records the results."""

import pickle
import socket
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

from .._record import TrialRecord, TrialState
from ..exceptions import StorageInternalError
from .loop import Loop
from .outcome import Outcome, failure
from .parcel import Dumps, Parcel
from .planner import Planner
from .snapshot import Packer, Snapshot
from .worker import Change, Report, Task

Submit = Callable[[Task], Future[Report]]


class Driver:
    """One `optimize` call on an executor."""

    def __init__(self, loop: Loop, submit: Submit, dumps: Dumps = pickle.dumps) -> None:
        self._loop = loop
        self._submit = submit
        self._dumps = dumps
        self._engine = engine = loop.engine
        self._planner = Planner(engine.history)
        self._packer = Packer(engine.history)
        self._storage = None
        if engine.ledger.shared:
            host = socket.gethostname() if engine.ledger.local else None
            self._storage = pickle.dumps(engine.ledger), host
        if engine.sampler().compat is not None:
            raise ValueError(
                f"compat={engine.sampler().compat!r} replays a run in one process, so it cannot go "
                "with executor or trial_timeout. Drop compat from the sampler."
            )

    def run(self, n_jobs: int) -> None:
        """After an error or Ctrl-C, the trials in flight are still waited for and recorded."""
        flying: dict[Future[Report], TrialRecord] = {}
        try:
            while True:
                while len(flying) < n_jobs and (trial := self._loop.begin()) is not None:
                    flying[self._submit(self._task(trial))] = trial
                if not flying:
                    return
                done, _ = wait(flying, return_when=FIRST_COMPLETED)
                for future in sorted(done, key=lambda future: flying[future].number):
                    trial = flying.pop(future)
                    self._loop.conclude(trial, self._receive(trial, future))
        except StorageInternalError:
            raise
        except BaseException:
            for future, trial in flying.items():
                self._loop.record(trial, self._receive(trial, future))
            raise

    def _task(self, trial: TrialRecord) -> Task:
        engine, loop, dumps = self._engine, self._loop, self._dumps
        with engine.lock:
            (space, codes), path = engine.consult(lambda search: self._planner.plan(search, trial))
            engine.ledger.keep_system_attrs(trial)
            everywhere_live = self._storage is not None and self._storage[1] is None
            return Task(
                loop.objective,
                loop.catch,
                type(loop.study)._over,
                engine.strategy,
                engine.history.copy(with_trials=False),
                trial.number,
                trial.started,
                [
                    ("set_entry", field, key, Parcel.of(value, dumps))
                    for field in ("user_attrs", "system_attrs")
                    for key, value in getattr(trial, field).items()
                ],
                {name: (Parcel.of(space[name], dumps), code) for name, code in codes.items()},
                path,
                Snapshot("", "", "") if everywhere_live else self._packer.snapshot(),
                self._storage,
                dumps,
            )

    def _receive(self, trial: TrialRecord, future: Future[Report]) -> Outcome:
        if (broken := _breakage(future)) is not None:
            with self._engine.lock:
                self._engine.ledger.refresh()
            return failure(broken)._replace(fatal=True)
        report = future.result()
        self._loop.stopped |= report.stopped
        with self._engine.lock:
            self._engine.ledger.atomically(lambda: self._repeat(trial, report.changes))
        if report.error is None:
            return report.outcome
        error = report.error.open()
        if not isinstance(error, BaseException):
            error = RuntimeError(f"Trial {trial.number} raised {report.outcome.fail_reason}")
        return report.outcome._replace(error=error, fatal=True)

    def _repeat(self, trial: TrialRecord, changes: list[Change]) -> None:
        ledger = self._engine.ledger
        for method, *sent in changes:
            arguments = [each.open() if isinstance(each, Parcel) else each for each in sent]
            if method in ("set_param", "set_entry"):
                if trial.state is TrialState.RUNNING:
                    getattr(ledger, method)(trial, *arguments)
            else:
                getattr(ledger, method)(*arguments)


def _breakage(future: Future[Report]) -> BaseException | None:
    """What kept the executor from running a task to its end. Waits for the task."""
    wait([future])
    return (
        RuntimeError("The executor cancelled the trial.")
        if future.cancelled()
        else future.exception()
    )

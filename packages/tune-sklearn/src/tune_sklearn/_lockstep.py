"""Runs a study's trials in batches on joblib, in an order that no worker's timing can change.

An objective here is a generator. It yields a list of tasks, is sent their results, and in the end
returns its value. The trials of a batch are sampled in turn, their tasks run together round by
round, and they are recorded in turn.
"""

import os
import traceback
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from sklearn.utils.parallel import delayed

from tune_core import Study, Trial, TrialPruned
from tune_core._optimize.loop import Loop
from tune_core._optimize.outcome import Outcome, failure, told
from tune_core._record import TrialRecord
from tune_core.trial import FrozenTrial, TrialState

_T = TypeVar("_T")
Task = partial[Any]
Rounds = Generator[list[Task], list[Any], _T]


class NoResult(Exception):
    """Raised by an objective to fail its trial, for the given reason, and let the search go on."""


class _Raised(NamedTuple):
    error: Exception


class _Runner:
    """One trial of a batch."""

    def __init__(self, record: TrialRecord, rounds: Rounds[float]) -> None:
        self.record = record
        self.outcome: Outcome | None = None
        self.tasks: list[Task] = []
        self._rounds = rounds
        self._step(rounds.__next__)

    def resume(self, results: list[Any]) -> None:
        raised = next((result for result in results if isinstance(result, _Raised)), None)
        if raised is None:
            self._step(partial(self._rounds.send, results))
        else:
            self._step(partial(self._rounds.throw, raised.error))

    def _step(self, advance: Callable[[], list[Task]]) -> None:
        self.tasks = []
        try:
            self.tasks = advance()
        except StopIteration as stop:
            self.outcome = told(stop.value, None, 1)
        except TrialPruned:
            self.outcome = Outcome(TrialState.PRUNED)
        except NoResult as reason:
            self.outcome = Outcome(TrialState.FAIL, None, str(reason))
        except Exception as error:
            self.outcome = failure(error)


def batch_size(n_workers: int, n_tasks: int) -> int:
    """How many trials of `n_tasks` tasks to run together.

    One at a time while there is a task for each worker, which gives the trials of a sequential
    search. Past that, the fewest that keep the workers four fifths busy.
    """
    size = 1
    while n_workers > n_tasks and size * n_tasks < 0.8 * n_workers * -(
        -size * n_tasks // n_workers
    ):
        size += 1
    return size


def optimize(
    study: Study,
    objective: Callable[[Trial], Rounds[float]],
    parallel: Any,
    size: int,
    *,
    earlier: Sequence[FrozenTrial],
    show_progress_bar: bool,
    **limits: Any,
) -> None:
    """Like `Study.optimize`, in batches of `size` on `parallel`, or in this thread if that is None.

    `earlier` are the trials of a search that this one continues. If that stopped within a batch,
    the batch is opened again, so that the rest of it is sampled as if there had been no stop.
    """
    loop = Loop(study, study._engine, objective, gc_after_trial=False, **limits)
    n_settled = len(earlier) - len(earlier) % size
    study.add_trials(earlier[:n_settled])
    reopened = [_reopen(study, trial) for trial in earlier[n_settled:]]
    study._loops.append(loop)
    try:
        with loop.running(show_progress_bar):
            while True:
                batch: list[_Runner] = []
                while len(reopened) + len(batch) < size and (record := loop.begin()) is not None:
                    batch.append(_Runner(record, objective(Trial(study, loop.engine, record))))
                while any(runner.outcome is None for runner in batch):
                    _run_round([runner for runner in batch if runner.outcome is None], parallel)
                while reopened:
                    reopened.pop(0)()
                if not batch:
                    return
                _conclude(loop, batch)
    finally:
        study._loops.remove(loop)


def _reopen(study: Study, trial: FrozenTrial) -> Callable[[], object]:
    """Add a finished trial as a running one. Returns the function that finishes it again."""
    state, value = trial.state, trial.value if trial.state is TrialState.COMPLETE else None
    trial.state, trial.values, trial.datetime_complete = TrialState.RUNNING, None, None
    study.add_trial(trial)
    return partial(study.tell, trial.number, value, state)


def _run_round(runners: list[_Runner], parallel: Any) -> None:
    if parallel is None:
        for runner in runners:
            try:
                results = [task() for task in runner.tasks]
            except Exception as error:
                results = [_Raised(error)]
            runner.resume(results)
        return
    tasks = (task for runner in runners for task in runner.tasks)
    driver = os.getpid()
    returned = iter(parallel(delayed(_attempt)(driver, task.func, *task.args) for task in tasks))
    for runner in runners:
        runner.resume([next(returned) for _ in runner.tasks])


def _attempt(driver: int, function: Callable[..., Any], *args: Any) -> Any:
    """An exception is returned, so that it ends its own trial and not the whole batch."""
    try:
        return function(*args)
    except Exception as error:
        if os.getpid() != driver:  # a traceback does not survive pickling
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return _Raised(error)


def _conclude(loop: Loop, batch: list[_Runner]) -> None:
    """If one trial ends the search with an exception, the others' results are still recorded."""
    ended = iter([(runner.record, runner.outcome) for runner in batch if runner.outcome])
    try:
        for record, outcome in ended:
            loop.conclude(record, outcome)
    finally:
        for record, outcome in ended:
            loop.record(record, outcome)

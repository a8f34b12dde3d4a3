"""Runs a batch of trials on joblib, in an order that no worker's timing can change.

An objective here is a generator. It yields a list of jobs, is sent their results, and in the end
returns its value. The trials of a batch are sampled in turn, and their jobs run together, round by
round.
"""

import math
import os
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from sklearn.utils.parallel import delayed

from tune_core import Study, Trial
from tune_core.trial import FrozenTrial, TrialState

_T = TypeVar("_T")
Job = partial[Any]
Rounds = Generator[list[Job], list[Any], _T]


class _Raised(NamedTuple):
    error: Exception


class _Evaluation:
    """One trial of a batch. Once it has no `jobs`, `result` is its value or its exception."""

    def __init__(self, rounds: Rounds[float]) -> None:
        self.result: float | Exception | None = None
        self._rounds = rounds
        self._step(rounds.__next__)

    def resume(self, results: list[Any]) -> None:
        raised = next((result for result in results if isinstance(result, _Raised)), None)
        if raised is None:
            self._step(partial(self._rounds.send, results))
        else:
            self._step(partial(self._rounds.throw, raised.error))

    def _step(self, advance: Callable[[], list[Job]]) -> None:
        self.jobs: list[Job] = []
        try:
            self.jobs = advance()
        except StopIteration as stop:
            self.result = stop.value
        except Exception as error:
            self.result = error


def batch_size(n_workers: int, jobs_in_a_round: int) -> int:
    """How many trials of `jobs_in_a_round` jobs to run together.

    One at a time while there is a job for each worker, which gives the trials of a sequential
    search. Past that, the fewest that keep the workers four fifths busy.
    """
    size, each = 1, jobs_in_a_round
    while n_workers > each and size * each < 0.8 * n_workers * math.ceil(size * each / n_workers):
        size += 1
    return size


def optimize(
    study: Study,
    objective: Callable[[Trial], Rounds[float]],
    parallel: Any,
    size: int,
    *,
    earlier: Sequence[FrozenTrial],
    openers: Sequence[tuple[dict[str, Any], dict[str, Any]]] = (),
    first_alone: bool = False,
    **options: Any,
) -> None:
    """Run the study in batches of `size` on `parallel`, or in this thread if that is None.

    `earlier` are the trials of a search that this one continues. If that stopped within a batch,
    the batch is opened again, so that the rest of it is sampled as if there had been no stop.
    `openers` are the parameters and attributes of the search's first trials. With `first_alone`,
    the very first is a batch by itself.
    """
    n_settled = len(earlier) - len(earlier) % size
    study.add_trials(earlier[:n_settled])
    reopened = [_reopen(study, trial) for trial in earlier[n_settled:]]
    for opener in openers[len(earlier) :]:
        study.enqueue_trial(*opener)

    def close_reopened() -> None:
        while reopened:
            reopened.pop(0)()

    def evaluate(trials: Iterator[Trial]) -> list[Any]:
        nonlocal first_alone
        count, first_alone = 1 if first_alone and not earlier else size - len(reopened), False
        batch = [_Evaluation(objective(trial)) for trial in islice(trials, count)]
        while unfinished := [evaluation for evaluation in batch if evaluation.jobs]:
            _run_round(unfinished, parallel)
        close_reopened()
        return [evaluation.result for evaluation in batch]

    study.optimize_batches(evaluate, size, **options)
    close_reopened()


def _reopen(study: Study, trial: FrozenTrial) -> Callable[[], object]:
    """Add a finished trial as a running one. Returns the function that finishes it again."""
    state, value = trial.state, trial.value if trial.state is TrialState.COMPLETE else None
    trial.state, trial.values, trial.datetime_complete = TrialState.RUNNING, None, None
    study.add_trial(trial)
    return partial(study.tell, trial.number, value, state)


def _run_round(batch: list[_Evaluation], parallel: Any) -> None:
    if parallel is None:
        for evaluation in batch:
            try:
                results = [job() for job in evaluation.jobs]
            except Exception as error:
                results = [_Raised(error)]
            evaluation.resume(results)
        return
    jobs = (job for evaluation in batch for job in evaluation.jobs)
    driver = os.getpid()
    returned = iter(parallel(delayed(_attempt)(driver, job.func, *job.args) for job in jobs))
    for evaluation in batch:
        evaluation.resume([next(returned) for _ in evaluation.jobs])


def _attempt(driver: int, function: Callable[..., Any], *args: Any) -> Any:
    """An exception is returned, so that it ends its own trial and not the whole batch."""
    try:
        return function(*args)
    except Exception as error:
        if os.getpid() != driver:  # a traceback does not survive pickling
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return _Raised(error)

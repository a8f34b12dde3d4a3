"""Chooses where the trials of an `optimize` call run."""

import os
from concurrent.futures import Executor
from typing import Any

from .._validation import check_int, check_seconds
from .loop import Loop
from .remote.driver import Driver
from .remote.timeout import TimedProcesses
from .remote.worker import run_task


def dispatch(loop: Loop, n_jobs: Any, executor: Executor | None, trial_timeout: Any) -> None:
    """Run the loop in this thread, on threads, on the caller's executor, or in timed processes."""
    n_jobs = _check_n_jobs(n_jobs)
    if trial_timeout is not None:
        if executor is not None:
            raise ValueError(
                "trial_timeout cannot end a task on your executor. Give only one of them."
            )
        if (seconds := check_seconds("trial_timeout", trial_timeout)) == 0:
            raise ValueError("trial_timeout must be above 0 seconds, or None for no limit.")
        with TimedProcesses(n_jobs, seconds) as processes:
            Driver(loop, processes.submit, processes.dumps).run(n_jobs)
    elif executor is not None:
        if not isinstance(executor, Executor):
            raise TypeError(
                f"executor must be a concurrent.futures.Executor, got {executor!r}. "
                "For Dask, pass client.get_executor()."
            )
        Driver(loop, lambda task: executor.submit(run_task, task)).run(n_jobs)
    elif n_jobs == 1:
        loop.run_here()
    else:
        loop.run_on_threads(n_jobs)


def _check_n_jobs(n_jobs: Any) -> int:
    count = check_int("n_jobs", n_jobs, -1, 100_000)
    if count == 0:
        raise ValueError("n_jobs must be positive, or -1 for one on each processor; got 0.")
    return (os.cpu_count() or 1) if count == -1 else count

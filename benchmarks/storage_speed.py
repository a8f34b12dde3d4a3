"""Trials per second on SQLite beside the peers, load time, and scaling over processes.

Give a postgresql:// URL of an empty database as the argument to measure that server too.
"""

import multiprocessing
import sys
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import optuna
import rustuna
from measure import interleaved, print_table, seconds

import tune_core as tune

NAMES = [f"x{index}" for index in range(10)]
wall = time.perf_counter
fork = multiprocessing.get_context("fork")


def sphere(trial: Any) -> float:
    return sum(trial.suggest_float(name, -5, 5) ** 2 for name in NAMES)


def spin(_: Any = None) -> None:
    """Use 50 ms of this thread's CPU time."""
    until = time.thread_time() + 0.05
    while time.thread_time() < until:
        pass


def busy(trial: Any) -> float:
    value = sphere(trial)
    spin()
    return value


def new_file(home: str) -> str:
    return f"{home}/{uuid.uuid4().hex}.db"


def throughput(home: str, n_trials: int = 200) -> None:
    def ours() -> None:
        tune.create_study(storage=f"sqlite:///{new_file(home)}", sampler="tpe").optimize(
            sphere, n_trials
        )

    def rust() -> None:
        storage = rustuna.storages.SQLite3Storage(new_file(home), create_database=True)
        rustuna.create_study(storage=storage).optimize(sphere, n_trials)

    def original() -> None:
        optuna.create_study(storage=f"sqlite:///{new_file(home)}").optimize(sphere, n_trials)

    taken = interleaved({"tune": ours, "Rustuna": rust, "Optuna": original}, clock=wall)
    print_table(
        [f"SQLite, 10 floats, {n_trials} trials", "trials/s", "tune is faster by"],
        ([name, f"{n_trials / t:.0f}", f"{t / taken['tune']:.1f}x"] for name, t in taken.items()),
    )


def loading(home: str) -> None:
    path = new_file(home)
    study = tune.create_study(storage=f"sqlite:///{path}", sampler="random")
    load = partial(tune.load_study, study_name=None, storage=f"sqlite:///{path}")
    rows, done = [], 0
    for n_trials in 1_000, 10_000, 100_000:
        study.optimize(sphere, n_trials - done)
        done, taken = n_trials, seconds(load, wall)
        size = Path(path).stat().st_size / 1e6
        rows.append([f"{done:,}", f"{taken:.2f}", f"{taken / done * 1e6:.0f}", f"{size:.0f}"])
    print_table(["trials", "load, s", "us per trial", "file, MB"], rows)


def work(storage: str, name: str, objective: Any, n_trials: int) -> None:
    tune.load_study(study_name=name, storage=storage, sampler="tpe").optimize(objective, n_trials)


def as_workers(storage: str, objective: Any, n_trials: int, n_workers: int) -> None:
    arguments = storage, tune.create_study(storage=storage).study_name, objective
    workers = [
        fork.Process(target=work, args=(*arguments, n_trials // n_workers))
        for _ in range(n_workers)
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        assert worker.exitcode == 0


def on_a_pool(storage: str | None, n_trials: int, n_jobs: int) -> None:
    with ProcessPoolExecutor(2, mp_context=fork) as pool:
        tune.create_study(storage=storage, sampler="tpe").optimize(
            busy, n_trials, n_jobs=n_jobs, executor=pool
        )


def without_a_study(n_trials: int) -> None:
    """What the machine's second core is worth."""
    with ProcessPoolExecutor(2, mp_context=fork) as pool:
        list(pool.map(spin, range(n_trials)))


def scaling_row(label: str, storage: str | None, n_trials: int = 80) -> list[str]:
    ways = {
        "one": lambda: tune.create_study(storage=storage, sampler="tpe").optimize(busy, n_trials),
        "workers": partial(as_workers, storage, busy, n_trials, 2),
        "pool": partial(on_a_pool, storage, n_trials, 2),
        "one queued": partial(on_a_pool, storage, n_trials, 3),
        "bare": partial(without_a_study, n_trials),
    }
    taken = interleaved({w: f for w, f in ways.items() if storage or w != "workers"}, clock=wall)
    gains = (f"{taken['one'] / taken[w]:.2f}x" if w in taken else "-" for w in list(ways)[1:])
    return [label, *gains]


def scaling(storages: dict[str, str]) -> None:
    ways = "two workers", "pool, `n_jobs=2`", "pool, `n_jobs=3`", "pool with no study"
    print_table(
        ["50 ms objective, two processes over one", *ways],
        (scaling_row(*each) for each in {"memory": None, **storages}.items()),
    )


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with tempfile.TemporaryDirectory() as home:
        storages = {"SQLite": f"sqlite:///{new_file(home)}"}
        if sys.argv[1:]:
            storages["PostgreSQL"] = sys.argv[1]
        throughput(home)
        scaling(storages)
        loading(home)


if __name__ == "__main__":
    main()

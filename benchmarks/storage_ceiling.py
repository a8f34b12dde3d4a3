"""The most trials per second that one study takes, beside tune's first release.

Give a postgresql:// URL as the argument to measure that server too; each run makes a schema there.
The first release is built from this repository's history.
"""

import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

import psycopg
from measure import print_table

import tune_core as tune

FIRST_RELEASE = "3161168"
WORKERS = 1, 2, 8
N_TRIALS = 800
N_RUNS = 3
ROOT = Path(__file__).parent.parent.resolve()


def sphere(trial: Any) -> float:
    return sum(trial.suggest_float(f"x{index}", -5, 5) ** 2 for index in range(10))


def work(storage: str, n_trials: int) -> None:
    tune.load_study(study_name="s", storage=storage, sampler="tpe").optimize(sphere, n_trials)


def rate(storage: str, n_workers: int) -> float:
    """Trials per second in all, with whichever tune this interpreter has."""
    study = tune.create_study(storage=storage, study_name="s", sampler="tpe")
    study.optimize(sphere, 1)  # so that the workers start with everything imported
    fork = multiprocessing.get_context("fork")
    arguments = storage, N_TRIALS // n_workers
    workers = [fork.Process(target=work, args=arguments) for _ in range(n_workers)]
    start = time.perf_counter()
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    taken = time.perf_counter() - start
    assert len({trial.value for trial in study.trials}) == N_TRIALS + 1
    return N_TRIALS / taken


def install_first_release(home: str) -> str:
    """The interpreter of an environment that holds it."""
    python = f"{home}/released/bin/python"
    source = f"git+{ROOT.as_uri()}@{FIRST_RELEASE}#subdirectory=packages"
    packages = f"{source}/tune-core", f"{source}/tune-tpe-rs", "psycopg[binary]"
    for command in ["venv", f"{home}/released"], ["pip", "install", "--python", python, *packages]:
        subprocess.run([sys.executable, "-m", "uv", "--quiet", *command], check=True)
    return python


def empty_storage(place: str) -> str:
    name = f"run_{uuid.uuid4().hex}"
    if not place.startswith("postgres"):
        return f"sqlite:///{place}/{name}.db"
    with psycopg.connect(place, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
    return f"{place}{'&' if '?' in place else '?'}options=-csearch_path%3D{name}"


def compare(pythons: list[str], place: str, n_workers: int) -> list[str]:
    def measured(python: str) -> float:
        command = [python, __file__, "--rate", empty_storage(place), str(n_workers)]
        return float(subprocess.check_output(command))

    runs = [list(map(measured, pythons)) for _ in range(N_RUNS)]
    now, then = map(statistics.median, zip(*runs, strict=True))
    return [str(n_workers), f"{now:,.0f}", f"{then:,.0f}", f"{now / then:.1f}x"]


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        pythons = [sys.executable, install_first_release(home)]
        places = dict(zip(["SQLite", "PostgreSQL"], [home, *sys.argv[1:]], strict=False))
        print_table(
            ["storage", "workers", "trials/s", "first release", "faster by"],
            (
                [label, *compare(pythons, place, n_workers)]
                for label, place in places.items()
                for n_workers in WORKERS
            ),
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--rate"]:
        print(rate(sys.argv[2], int(sys.argv[3])))
    else:
        main()

"""The default sampler with the core's storage and executors."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import pytest

import tune_core as tune

fork = multiprocessing.get_context("fork")


def grid(trial):
    value = (trial.suggest_int("b", 0, 7) - 3) ** 2 + (trial.suggest_int("a", 0, 7) - 5) ** 2
    time.sleep(0.002)
    return value


def branching(trial):
    if trial.suggest_categorical("kind", ["short", "long"]) == "short":
        return trial.suggest_int("n", 0, 7) + 0.5
    return grid(trial)


def open_study(storage):
    return tune.create_study(storage=storage, study_name="s", load_if_exists=True, random_state=0)


def n_distinct(study):
    return len({frozenset(trial.params.items()) for trial in study.trials})


def test_the_ask_tell_example_finds_its_optimum():
    def objective(trial):
        x = trial.suggest_float("x", -10, 10)
        return (trial.suggest_categorical("kind", ["a", "b"]) == "b") - (x - 2) ** 2

    study = tune.Study(direction="maximize", random_state=0)
    study.optimize(objective, n_trials=60)
    assert study.best_params == {"x": pytest.approx(2, abs=0.2), "kind": "b"}
    trial = study.ask()
    assert study.tell(trial, objective(trial)).number == 60


def test_eight_processes_with_one_seed_repeat_no_configuration(tmp_path):
    storage = f"sqlite:///{tmp_path}/s.db"
    workers = [fork.Process(target=lambda: open_study(storage).optimize(grid, 7)) for _ in range(8)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert n_distinct(open_study(storage)) == 56


@pytest.mark.parametrize("objective", [grid, branching])
@pytest.mark.parametrize("stored", [False, True])
def test_an_executor_repeats_no_configuration(objective, stored, tmp_path):
    study = open_study(f"sqlite:///{tmp_path}/s.db" if stored else None)
    study.optimize(objective, 4)
    with ProcessPoolExecutor(4, mp_context=fork) as pool:
        study.optimize(objective, 52, n_jobs=4, executor=pool)
    assert n_distinct(study) == 56
    assert study.best_value == 0

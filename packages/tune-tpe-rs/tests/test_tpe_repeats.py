import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from tune_core import Int, create_study, load_study
from tune_tpe_rs import TPESampler

SPAWN = multiprocessing.get_context("spawn")


def bowl(trial):
    return (trial.suggest_int("y", 0, 9) - 3) ** 2 + (trial.suggest_int("x", 0, 9) - 6) ** 2


def slow_bowl(trial):
    value = bowl(trial)
    time.sleep(0.002)
    return value


def branches(trial):
    """1 + 12 + 15 configurations."""
    kind = trial.suggest_categorical("kind", ["none", "grid", "triangle"])
    if kind == "grid":
        return trial.suggest_int("n", 1, 4, log=True) + trial.suggest_float("f", 0, 0.2, step=0.1)
    if kind == "triangle":
        return 1 + trial.suggest_int("b", 0, trial.suggest_int("a", 0, 4))
    return 0


def distinct(study):
    return len({frozenset(trial.params.items()) for trial in study.trials})


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("options", [{}, {"multivariate": False}, {"n_startup_trials": 200}])
@pytest.mark.parametrize(("objective", "size"), [(bowl, 100), (branches, 28)])
def test_nothing_repeats_until_the_space_is_used_up(objective, size, options, seed):
    study = create_study(sampler=TPESampler(seed=seed, **options))
    study.optimize(objective, size)
    assert distinct(study) == size
    study.optimize(objective, 5)
    assert len(study.trials) == size + 5


@pytest.mark.parametrize("options", [{"allow_repeats": True}, {"compat": "optuna-5"}])
def test_repeats_can_be_allowed(options):
    study = create_study(sampler=TPESampler(seed=0, **options))
    study.optimize(bowl, 100)
    assert distinct(study) < 85


def test_open_trials_do_not_repeat_each_other():
    study = create_study(sampler=TPESampler(seed=0, constant_liar=False))
    study.optimize(bowl, 20)
    study.ask_batch(80, {"y": Int(0, 9), "x": Int(0, 9)})
    assert distinct(study) == 100


def test_threads_do_not_repeat_each_other():
    study = create_study(sampler="tpe", random_state=0)
    study.optimize(slow_bowl, 100, n_jobs=4)
    assert distinct(study) == 100


def test_an_executors_workers_do_not_repeat_each_other():
    study = create_study(sampler="tpe", random_state=0)
    study.optimize(slow_bowl, 1)
    with ThreadPoolExecutor(4) as executor:
        study.optimize(slow_bowl, 99, n_jobs=4, executor=executor)
    assert distinct(study) == 100


def work(storage):
    study = load_study(study_name="shared", storage=storage, sampler=TPESampler(seed=0))
    study.optimize(slow_bowl, 25)


def test_processes_that_share_a_seed_do_not_repeat_each_other(tmp_path):
    storage = f"sqlite:///{tmp_path}/study.db"
    study = create_study(study_name="shared", storage=storage)
    with ProcessPoolExecutor(4, SPAWN) as pool:
        list(pool.map(work, [storage] * 4))
    assert distinct(study) == 100

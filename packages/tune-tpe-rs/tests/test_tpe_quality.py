import math

import pytest

from tune_core import create_study
from tune_tpe_rs import TPESampler

SEEDS = range(30)


def bowl(trial):
    return sum((trial.suggest_float(name, -5, 5) - 1) ** 2 for name in "abcdef")


def mixed(trial):
    rate = math.log10(trial.suggest_float("rate", 1e-5, 1, log=True))
    toll = trial.suggest_categorical("toll", [0.4, 0.0, 0.2])
    return toll + (rate + 3) ** 2 + (trial.suggest_int("depth", 1, 30) / 10 - 2) ** 2


def branches(trial):
    branch = trial.suggest_categorical("branch", ["near", "far"])
    misses = [(trial.suggest_float(f"{branch}{k}", 0, 1) - 0.3) ** 2 for k in range(3)]
    return sum(misses) + (branch == "far")


def run(objective, seed, **options):
    study = create_study(sampler=TPESampler(seed=seed, **options))
    study.optimize(objective, 80)
    return study


@pytest.mark.parametrize("objective", [bowl, mixed, branches])
def test_the_default_beats_optunas_rule(objective):
    wins = sum(
        run(objective, seed).best_value < run(objective, seed, compat="optuna-5").best_value
        for seed in SEEDS
    )
    assert wins >= 22  # by a fair coin, less than 1 in 100


def test_only_the_order_of_the_values_matters():
    plain, warped = run(mixed, 0), run(lambda trial: 1e200 * mixed(trial) ** 3, 0)
    assert [trial.params for trial in warped.trials] == [trial.params for trial in plain.trials]

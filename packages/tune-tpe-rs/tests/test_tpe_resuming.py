"""A search that is started afresh from the history goes on as the unbroken one does, to the bit."""

import math
import random

import pytest

from tune_core import Categorical, Float, Int, create_study
from tune_core.trial import TrialState
from tune_tpe_rs import AutoSampler, TPESampler

COUNTABLE = [Int(0, 3), Int(2, 6), Int(1, 30, log=True), Categorical(["a", "b", "c"])]
CONTINUOUS = [Float(0, 1), Float(0.5, 3), Float(1e-3, 1, log=True)]


def eventful_study(seed, mode, forgetful, n_trials=130):
    """Branches, changing ranges, overlapping trials, prunes, failures and constraints."""
    dice = random.Random(seed)
    kinds = COUNTABLE + CONTINUOUS * (seed % 2)
    space = {name: dice.choice(kinds) for name in "wxyz"}
    n_objectives = dice.choice([1, 1, 2, 3])
    multivariate = dice.choice([None, True, False])
    if mode == "auto":
        sampler = AutoSampler(seed=seed)
    else:
        sampler = TPESampler(seed=seed, compat=mode, multivariate=multivariate)
    study = create_study(sampler=sampler, directions=["minimize"] * n_objectives)
    opened = []
    for _ in range(n_trials):
        if dice.random() < 0.02:
            space[dice.choice("wxyz")] = dice.choice(kinds)
        opened.append(trial := study.ask())
        for name in dice.choice(["w", "wxyz", "wxyz"] if seed % 3 == 0 else ["wxyz"]):
            if forgetful:
                study.sampler = sampler
            trial.suggest(name, space[name])
        while opened and dice.random() < 0.6:
            trial = opened.pop(dice.randrange(len(opened)))
            trial.set_constraint("c", dice.random() - 0.8)
            for step in range(dice.randrange(4) if n_objectives == 1 else 0):
                trial.report(dice.random(), step)
            state = dice.choice([None] * 8 + [TrialState.PRUNED, TrialState.FAIL])
            values = [math.floor(20 * dice.random()) for _ in range(n_objectives)]
            study.tell(trial, None if state else values, state)
    return [trial.params for trial in study.trials]


@pytest.mark.parametrize("compat", [None, "optuna-5"])
@pytest.mark.parametrize("seed", range(8))
def test_forgetting_the_search_at_every_step_changes_nothing(seed, compat):
    assert eventful_study(seed, compat, True) == eventful_study(seed, compat, False)


@pytest.mark.parametrize("seed", range(8))
def test_forgetting_the_guided_search_changes_nothing(seed):
    assert eventful_study(seed, "auto", True, 50) == eventful_study(seed, "auto", False, 50)


def test_nor_does_it_once_the_guide_models_only_some_of_the_trials():
    def objective(trial):
        names = "abc" if trial.number > 150 and trial.suggest_int("n", 0, 1) else "ab"
        return sum(math.sin(9 * trial.suggest_float(name, 0, 1)) for name in names)

    studies = [create_study(sampler=AutoSampler(seed=0)) for _ in range(2)]
    studies[0].optimize(objective, 220)
    for n_trials in 140, 40, 40:
        studies[1].sampler = AutoSampler(seed=0)
        studies[1].optimize(objective, n_trials)
    assert [t.params for t in studies[0].trials] == [t.params for t in studies[1].trials]

"""A search that is started afresh from the history goes on as the unbroken one does, to the bit."""

import math
import random

import pytest

from tune_core import Categorical, Float, Int, create_study
from tune_core.trial import TrialState
from tune_tpe_rs import TPESampler

COUNTABLE = [Int(0, 3), Int(2, 6), Int(1, 30, log=True), Categorical(["a", "b", "c"])]
CONTINUOUS = [Float(0, 1), Float(0.5, 3), Float(1e-3, 1, log=True)]


def eventful_study(seed, compat, forgetful):
    """Branches, changing ranges, overlapping trials, prunes, failures and constraints."""
    dice = random.Random(seed)
    kinds = COUNTABLE + CONTINUOUS * (seed % 2)
    space = {name: dice.choice(kinds) for name in "wxyz"}
    n_objectives = dice.choice([1, 1, 2, 3])
    sampler = TPESampler(seed=seed, compat=compat, multivariate=dice.choice([None, True, False]))
    study = create_study(sampler=sampler, directions=["minimize"] * n_objectives)
    opened = []
    for _ in range(130):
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
            state = dice.choice([None] * 8 + [TrialState.PRUNED, TrialState.FAIL])
            values = [math.floor(20 * dice.random()) for _ in range(n_objectives)]
            study.tell(trial, None if state else values, state)
    return [trial.params for trial in study.trials]


@pytest.mark.parametrize("compat", [None, "optuna-5"])
@pytest.mark.parametrize("seed", range(8))
def test_forgetting_the_search_at_every_step_changes_nothing(seed, compat):
    assert eventful_study(seed, compat, True) == eventful_study(seed, compat, False)

"""`AutoSampler` needs fewer trials than TPE in each kind of study."""

import math
import random
import statistics

import pytest

from tune_core import Categorical, Float, TrialPruned, create_study, create_trial
from tune_core.pruners import NopPruner
from tune_core.trial import TrialState
from tune_tpe_rs import AutoSampler, TPESampler

SPACE = dict.fromkeys("abcd", Float(0, 1))


def distance(trial, centre=0.8):
    return sum((trial.suggest(*each) - centre) ** 2 for each in SPACE.items())


def best_of(objective, n_trials=40):
    def run(study):
        study.optimize(objective, n_trials)
        return study.best_value

    return run


def mixed(trial):
    rate = math.log10(trial.suggest_float("rate", 1e-5, 1, log=True))
    toll = trial.suggest_categorical("toll", [0.4, 0.0, 0.2])
    return toll + (rate + 4) ** 2 + (trial.suggest_int("depth", 1, 30) / 10 - 2.5) ** 2


def branches(trial):
    branch = trial.suggest_categorical("branch", ["far", "near", "farther"])
    misses = [(trial.suggest_float(f"{branch}{k}", 0, 1) - 0.2) ** 2 for k in range(3)]
    return sum(misses) + 0.3 * (branch != "near")


def layers(trial):
    count = trial.suggest_int("count", 1, 4)
    misses = [(trial.suggest_float(f"width{k}", 0, 1) - 0.2) ** 2 for k in range(count)]
    return sum(misses) + 0.2 * abs(count - 3)


def range_by_branch(trial):
    low, high, best = trial.suggest_categorical("solver", [(0, 1, 0.2), (5, 9, 8)])
    return ((trial.suggest_float("rate", low, high) - best) / (high - low)) ** 2 + distance(trial)


def constrained(trial):
    value = distance(trial)
    trial.set_constraint("sum", trial.params["a"] + trial.params["b"] - 1)
    trial.set_constraint("other units", 1e6 * (trial.params["c"] - 0.9))
    return value


def crashing(trial):
    value = distance(trial)
    return math.nan if trial.params["a"] < trial.params["b"] - 0.1 else value


def true_distance(trial):
    return sum((x - 0.8) ** 2 for x in trial.params.values())


def mostly_pruned(study):
    def objective(trial):
        value = distance(trial)
        trial.report(value + 5, 0)
        if trial.number % 10 != 9:
            raise TrialPruned
        trial.report(value, 1)
        return value

    study.optimize(objective, 40)
    return min(map(true_distance, study.trials))


def noisy(study):
    dice = random.Random(study.sampler.seed)
    study.optimize(lambda trial: distance(trial) + dice.gauss(0, 0.05), 50)
    return statistics.mean(map(true_distance, sorted(study.trials, key=lambda t: t.value)[:5]))


def in_batches(study):
    for _ in range(10):
        for trial in study.ask_batch(4, SPACE):
            study.tell(trial, distance(trial))
    return study.best_value


def widened(study):
    for high, n_trials in (0.6, 20), (1, 25):
        space = dict.fromkeys("abcd", Float(0, high))
        for trial in (study.ask(space) for _ in range(n_trials)):
            study.tell(trial, true_distance(trial))
    return study.best_value


def gained_a_parameter(study):
    study.optimize(lambda trial: distance(trial) + 0.3, 15)
    study.optimize(lambda trial: distance(trial) + (trial.suggest_float("e", 0, 1) - 0.1) ** 2, 35)
    return study.best_value


RUNS = {
    **{f.__name__: best_of(f) for f in (distance, mixed, constrained, crashing)},
    **{f.__name__: best_of(f, 60) for f in (branches, layers, range_by_branch)},
    **{f.__name__: f for f in (mostly_pruned, in_batches, widened, gained_a_parameter)},
}


def assert_wins(run, **options):
    def result(sampler, seed):
        return run(create_study(sampler=sampler(seed=seed), pruner=NopPruner(), **options))

    wins = sum(result(AutoSampler, seed) < result(TPESampler, seed) for seed in range(30))
    assert wins >= 22  # by a fair coin, less than 1 in 100


@pytest.mark.parametrize("name", RUNS)
def test_it_beats_tpe(name):
    assert_wins(RUNS[name])


@pytest.mark.parametrize("centres", [(0.2, 0.8), (0.2, 0.6, 0.9)])
def test_it_beats_tpe_with_several_objectives(centres):
    def gap_to_the_front(study):
        study.optimize(lambda trial: [distance(trial, centre) for centre in centres], 40)
        front = [[4 * (x / 10 - centre) ** 2 for centre in centres] for x in range(2, 9)]
        found = [trial.values for trial in study.trials]
        return sum(min(max(map(float.__sub__, v, goal)) for v in found) for goal in front)

    assert_wins(gap_to_the_front, directions=["minimize"] * len(centres))


def test_noise_misleads_it_no_more_than_tpe():
    ours, tpes = (
        statistics.geometric_mean(noisy(create_study(sampler=sampler(seed=s))) for s in range(30))
        for sampler in (AutoSampler, TPESampler)
    )
    assert ours < tpes


def test_direction_and_scale_do_not_matter():
    def trials(direction, objective):
        study = create_study(sampler=AutoSampler(seed=0), direction=direction)
        study.optimize(objective, 30)
        return [trial.params for trial in study.trials]

    assert trials("maximize", lambda t: -(2.0**600) * mixed(t)) == trials("minimize", mixed)


@pytest.mark.parametrize("seed", range(5))
def test_it_leaves_a_region_where_trials_fail_though_the_loss_falls_towards_it(seed):
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        return math.nan if x > 0.6 else (y - 0.3) ** 2 - x

    study = create_study(sampler=AutoSampler(seed=seed))
    study.optimize(objective, 60)
    assert len(study.get_trials(states=[TrialState.FAIL])) < 25
    assert study.best_value < -0.55


@pytest.mark.parametrize("seed", range(5))
def test_violations_lead_to_a_small_feasible_region(seed):
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        trial.set_constraint("disc", math.hypot(x - 0.8, y - 0.8) - 0.04)
        return x + y

    study = create_study(sampler=AutoSampler(seed=seed))
    study.optimize(objective, 50)
    assert study.best_value < 1.58


def test_choices_keep_their_evidence_when_they_change():
    study = create_study(sampler=AutoSampler(seed=0))
    old = {"c": Categorical(list("abcde")), "x": Float(0, 1)}
    for index, choice in enumerate("abcde" * 6):
        params, value = {"c": choice, "x": index / 30}, "edabc".index(choice) + index / 300
        study.add_trial(create_trial(params=params, distributions=old, value=value))
    for trial in (study.ask(old | {"c": Categorical(list("dcba"))}) for _ in range(15)):
        study.tell(trial, "edabc".index(trial.params["c"]) + trial.params["x"] / 10)
    assert statistics.mode(trial.params["c"] for trial in study.trials[30:]) == "d"

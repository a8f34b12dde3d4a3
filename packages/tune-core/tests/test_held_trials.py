"""A sampler does not draw again what the study holds from elsewhere."""

import pytest

from tune_core import Float, Int, create_study, create_trial
from tune_core._engine import enqueued
from tune_core.samplers import GridSampler, RandomSampler


def square(trial):
    return trial.suggest_float("x", 0, 1, step=0.1) * trial.suggest_int("n", 1, 2)


def points(study):
    return [tuple(trial.params.values()) for trial in study.trials]


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("how", ["enqueued", "added", "smaller grid"])
def test_a_grid_skips_the_points_that_the_study_holds(how, n_jobs):
    study = create_study(sampler=GridSampler({"x": [0.3], "n": [2]}))
    if how == "enqueued":
        study.enqueue_trial({"x": 0.1 + 0.2, "n": 2})
    elif how == "added":
        space = {"x": Float(0, 1), "n": Int(0, 5)}
        study.add_trial(create_trial(params={"x": 0.3, "n": 2}, distributions=space, value=0))
    else:
        study.optimize(square)
    study.sampler = GridSampler({"x": [0.3, 1], "n": [1, 2]})
    study.optimize(square, n_jobs=n_jobs)
    assert sorted((round(x, 9), n) for x, n in points(study)) == [
        (0.3, 1),
        (0.3, 2),
        (1, 1),
        (1, 2),
    ]


def test_a_trial_with_a_further_parameter_is_no_point_of_the_grid():
    study = create_study(sampler="random")
    study.enqueue_trial({"x": 0.3, "n": 2})
    study.optimize(lambda trial: square(trial) + trial.suggest_float("z", 0, 1), 1)
    study.sampler = GridSampler({"x": [0.3], "n": [1, 2]})
    study.optimize(square)
    assert len(study.trials) == 3


@pytest.mark.parametrize("how", ["added", "rebuilt", "enqueued"])
@pytest.mark.parametrize("last", [Float(0, 1), Int(1, 50)])
def test_copies_from_a_study_with_the_same_seed_are_not_drawn_again(how, last):
    def objective(trial):
        return trial.suggest_int("n", 0, 2) + trial.suggest("last", last)

    source, study = (create_study(sampler=RandomSampler(5)) for _ in range(2))
    source.optimize(objective, 6)
    for trial in source.trials[3:]:
        if how == "enqueued":
            study.enqueue_trial(trial.params)
        elif how == "added":
            study.add_trial(trial)
        else:
            fields = {"params": trial.params, "distributions": trial.distributions}
            study.add_trial(create_trial(value=0, **fields))
    study.optimize(objective, 9)
    assert len(set(points(study))) == len(study.trials)


def test_a_held_choice_leaves_random_search_uniform():
    studies = [create_study(sampler=RandomSampler(5)) for _ in range(2)]
    studies[0].enqueue_trial({"n": 1})
    for study in studies:
        study.optimize(lambda trial: trial.suggest_int("n", 0, 2), 20)
    assert points(studies[0])[1:] == points(studies[1])[1:]


def test_skip_if_exists_looks_at_each_trial_once(monkeypatch):
    study, calls, identity = create_study(sampler="random"), [], enqueued.identity
    monkeypatch.setattr(enqueued, "identity", lambda value: calls.append(1) or identity(value))
    for index in range(400):
        study.enqueue_trial({"x": index % 200}, skip_if_exists=True)
    assert (len(study.trials), len(calls)) == (200, 600)


def test_skip_if_exists_follows_a_running_trial():
    study = create_study(sampler="random")
    trial = study.ask({"x": Float(0, 1)})
    study.enqueue_trial(trial.params, skip_if_exists=True)
    trial.suggest_float("y", 0, 1)
    study.enqueue_trial(trial.params, skip_if_exists=True)
    assert len(study.trials) == 1


def test_trials_that_are_added_under_their_own_numbers_change_no_draw():
    unbroken, resumed = (create_study(sampler=RandomSampler(5)) for _ in range(2))
    unbroken.optimize(lambda trial: trial.suggest_int("n", 1, 100), 60)
    resumed.add_trials(unbroken.trials[:10])
    resumed.optimize(lambda trial: trial.suggest_int("n", 1, 100), 50)
    assert points(resumed) == points(unbroken)

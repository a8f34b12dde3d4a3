import optuna
import pytest

import tune_core


def objective(trial):
    x = trial.suggest_float("x", -5, 5)
    trial.set_constraint("c", x - 3)
    return (x - 1) ** 2 + trial.suggest_int("n", 0, 3) + trial.suggest_categorical("c", [0, 2])


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_optunas_gp_sampler_gives_the_same_trials_in_our_study():
    theirs = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=0, n_startup_trials=5))
    ours = tune_core.create_study(sampler=tune_core.samplers.GPSampler(seed=0, n_startup_trials=5))
    for study in ours, theirs:
        study.optimize(objective, 9)
    assert [trial.params for trial in ours.trials] == [trial.params for trial in theirs.trials]

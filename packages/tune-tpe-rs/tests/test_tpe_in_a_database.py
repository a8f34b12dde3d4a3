import pytest

import tune_core as tune
from tune_core.samplers import RandomSampler
from tune_tpe_rs import TPESampler


def branching(trial):
    value = trial.suggest_float("x", -1, 1) ** 2
    if trial.suggest_categorical("kind", ["flat", "deep"]) == "deep":
        value += sum(trial.suggest_int(f"n{i}", 0, 5) for i in range(trial.suggest_int("d", 1, 3)))
    return value + trial.suggest_float("below", 0, 1 + value)


def countable(trial):
    return sum(trial.suggest_int(name, 0, 3) for name in "abc")


@pytest.mark.parametrize("objective", [branching, countable])
@pytest.mark.parametrize("options", [{}, {"multivariate": False}, {"compat": "optuna-5"}])
def test_a_stored_study_equals_one_in_memory(objective, options, tmp_path):
    runs = []
    for storage in None, f"sqlite:///{tmp_path}/s.db":
        study = tune.create_study(storage=storage, sampler=TPESampler(seed=3, **options))
        study.optimize(objective, 50)
        runs.append([trial.params for trial in study.trials])
    assert runs[0] == runs[1]


def test_going_on_without_the_studys_sampler_warns_once(tmp_path):
    options = {"storage": f"sqlite:///{tmp_path}/s.db", "study_name": "s"}
    tune.create_study(**options, sampler=RandomSampler())
    study = tune.load_study(**options)
    with pytest.warns(UserWarning, match="has used RandomSampler.*sampler=") as said:
        study.optimize(countable, 3)
    assert len(said) == 1
    tune.load_study(**options, sampler="tpe").optimize(countable, 1)


@pytest.mark.parametrize("seed", range(20))
def test_one_passing_failure_does_not_hide_the_best_branch(seed):
    def objective(trial):
        model = trial.suggest_categorical("model", ["a", "b", "best"])
        if model == "best" and not failures:
            failures.append(trial.number)
            raise ConnectionError
        return trial.suggest_float(f"{model}_x", 0, 1) + (model != "best")

    failures, study = [], tune.create_study(random_state=seed)
    study.optimize(objective, 200, catch=ConnectionError)
    assert study.best_params["model"] == "best"

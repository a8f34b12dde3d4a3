import pytest

import tune_core as tune
from tune_core import pruners


def run(pruner, objective, **options):
    def learn(trial):
        quality = trial.suggest_float("quality", 0, 1)
        for step in range(1, 13):
            trial.report(quality * step / (step + 1), step)
            if trial.should_prune():
                raise tune.TrialPruned
        return objective(quality * 12 / 13)

    study = tune.create_study(
        sampler="random", random_state=0, pruner=pruner, study_name="s", **options
    )
    study.optimize(learn, 25)
    return study


@pytest.mark.parametrize("name", ["Median", "SuccessiveHalving", "Hyperband", "Wilcoxon", "Auto"])
def test_a_pruner_judges_the_stated_objective_as_if_it_were_the_only_one(name):
    pruner = getattr(pruners, f"{name}Pruner")()
    alone = run(pruner, lambda value: value, direction="maximize")
    both = run(pruner, lambda v: (v, v), directions=["minimize", "maximize"], prune_on=1)
    assert [t.last_step for t in both.trials] == [t.last_step for t in alone.trials]
    pruned = both.get_trials(states=[tune.trial.TrialState.PRUNED])
    assert {trial.values for trial in pruned} == {None}


def test_the_stated_objective_is_kept_with_the_study(tmp_path):
    options = {"storage": f"sqlite:///{tmp_path}/s.db", "study_name": "s", "sampler": "random"}
    several = {"directions": ["minimize"] * 2, "load_if_exists": True}
    with pytest.raises(NotImplementedError, match="prune_on=0"):
        tune.create_study(**options, **several).ask().report(1, 0)
    tune.create_study(**options, load_if_exists=True, prune_on=1)
    tune.load_study(**options).ask().report(1, 0)
    for bad in 0, 2:
        with pytest.raises(ValueError, match="prune_on"):
            tune.create_study(**options, **several, prune_on=bad)

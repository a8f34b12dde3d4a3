import math
import pickle

import pytest

import tune_core as tune
from tune_core.testing import SamplerContract
from tune_tpe_rs import AutoSampler, TPESampler


class TestGroupedReplay(SamplerContract):
    def make_sampler(self, seed):
        return TPESampler(seed=seed, group=True, compat="optuna-5")


def run(sampler, objective, n_trials=40, **options):
    study = tune.create_study(sampler=sampler, **options)
    study.optimize(objective, n_trials)
    return study


def params_of(study):
    return [trial.params for trial in study.trials]


def mixed(trial):
    return trial.suggest_float("x", -2, 2) ** 2 + branches(trial)


def branches(trial):
    side = trial.suggest_categorical("side", ["left", "right"])
    return abs(trial.suggest_float(f"{side} x", 0, 1) - trial.suggest_float(f"{side} y", 0, 1))


def two_objectives(trial):
    return branches(trial), trial.number % 3


def above_one(trial):
    return [1 - trial.params["x"]]


@pytest.mark.parametrize("kind", [TPESampler, AutoSampler])
def test_branches_are_grouped_unless_that_is_turned_off(kind):
    default, on, off = (
        params_of(run(kind(seed=0, group=g), branches)) for g in (None, True, False)
    )
    assert default == on != off


def test_group_makes_several_objectives_multivariate():
    grouped, joint, default = (
        params_of(run(TPESampler(seed=0, **given), two_objectives, directions=["minimize"] * 2))
        for given in ({"group": True}, {"multivariate": True}, {})
    )
    assert grouped == joint != default


@pytest.mark.parametrize("kind", [TPESampler, AutoSampler])
def test_constraints_func_steers_as_set_constraint_does(kind, tmp_path):
    def constrained(trial):
        value = mixed(trial)
        trial.set_constraint("0", *above_one(trial))
        return value

    storage = f"sqlite:///{tmp_path}/s.db"
    study = run(kind(seed=0, constraints_func=above_one), mixed, 20, storage=storage)
    pickle.loads(pickle.dumps(study)).optimize(mixed, 20)
    stored = tune.load_study(study_name=None, storage=storage)
    assert params_of(stored) == params_of(run(kind(seed=0), constrained))
    assert stored.best_params["x"] >= 1
    assert all(trial.system_attrs["constraints"] == above_one(trial) for trial in stored.trials)


def test_constraints_func_is_not_asked_about_a_failed_trial():
    study = run(TPESampler(constraints_func=above_one), lambda trial: math.nan, 1)
    assert study.trials[0].constraints == {}


@pytest.mark.parametrize(
    ("returned", "error"), [(1.0, TypeError), (["a"], TypeError), ([math.nan], ValueError)]
)
def test_bad_constraints_raise_and_lose_no_result(returned, error):
    study = tune.create_study(sampler=TPESampler(constraints_func=lambda trial: returned))
    with pytest.raises(error, match="constraint"):
        study.optimize(lambda trial: 5, 2)
    assert [trial.value for trial in study.trials] == [5]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"group": "yes"}, TypeError),
        ({"group": True, "multivariate": False}, ValueError),
        ({"constraints_func": [0]}, TypeError),
    ],
)
def test_bad_options_are_named(options, error):
    with pytest.raises(error, match=next(iter(options))):
        TPESampler(**options)


@pytest.mark.parametrize("kind", [TPESampler, AutoSampler])
def test_the_options_are_in_a_pickle_and_a_repr_only_if_given(kind):
    assert vars(kind()).keys() == {"seed", "compat", "_settings"}
    assert "group" not in repr(kind())
    assert repr(pickle.loads(pickle.dumps(kind(group=False)))).endswith(", group=False)")


@pytest.mark.parametrize("kind", [TPESampler, AutoSampler])
def test_a_subclass_cannot_override_optunas_hooks(kind):
    with pytest.raises(TypeError, match=f"defines after_trial.*keep a {kind.__name__} in"):
        type("Mine", (kind,), {"after_trial": lambda self, study, trial, state, values: None})


@pytest.mark.parametrize("kind", [TPESampler, AutoSampler])
def test_a_delegate_searches_as_it_does_alone(kind):
    def forward(hook):
        return lambda self, *arguments: getattr(inner, hook)(*arguments)

    inner = kind(seed=0, allow_repeats=True, constraints_func=above_one)
    hooks = "infer_relative_search_space", "sample_relative", "sample_independent", "after_trial"
    outer = type("Mine", (tune.samplers.BaseSampler,), {hook: forward(hook) for hook in hooks})()
    assert params_of(run(outer, mixed)) == params_of(run(inner, mixed))

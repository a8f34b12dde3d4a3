"""What both modes promise: arguments, start-up, dispatch, constraints and torch's state."""

import math
import subprocess
import sys
import warnings

import numpy as np
import pytest
import torch
from botorch_studies import SQUARE, bowls, make_sampler, make_study, points_of

from tune_botorch import BoTorchSampler, CandidatesFunc, _search
from tune_botorch._acquisitions import TABLE
from tune_core import Categorical, TrialPruned, create_study, create_trial
from tune_core.exceptions import ExperimentalWarning
from tune_core.samplers import RandomSampler
from tune_core.testing import SamplerContract
from tune_core.trial import TrialState

both_modes = pytest.mark.parametrize("compat", [None, "optuna-5"])


class TestContract(SamplerContract):
    n_trials = 9

    def make_sampler(self, seed):
        return make_sampler(seed=seed, n_startup_trials=4)


def test_construction_warns_that_it_is_experimental():
    with pytest.warns(ExperimentalWarning) as caught:
        BoTorchSampler(candidates_func=CandidatesFunc.QEHVI, device=torch.device("cpu"))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("candidates_func", "ucb", ValueError),
        ("candidates_func", print, TypeError),
        ("n_startup_trials", -1, ValueError),
        ("n_startup_trials", 2.5, TypeError),
        ("consider_running_trials", "no", TypeError),
        ("constraints_func", [0.0], TypeError),
        ("independent_sampler", "random", TypeError),
        ("seed", -1, ValueError),
        ("compat", "optuna-4", ValueError),
        ("device", "gpu", ValueError),
        ("device", "meta", ValueError),
        ("device", "cuda:99", ValueError),
        ("device", 0, TypeError),
    ],
)
def test_a_bad_argument_is_named_with_its_value(name, value, error):
    with pytest.raises(error, match=name) as caught:
        BoTorchSampler(**{name: value})
    assert repr(value) in str(caught.value)


def test_cuda_is_refused_at_construction_where_there_is_none(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ValueError, match=r"'cuda' is not available.*device='cpu'"):
        BoTorchSampler(device="cuda")


def test_a_missing_torch_fails_the_import_with_the_install_command():
    script = "import sys; sys.modules['torch'] = None; import tune_botorch"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'Run: pip install "botorch' in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(("name", "n_objectives"), [("logei", 2), ("qkg", 3), ("qehvi", 1)])
def test_the_wrong_number_of_objectives_is_refused_before_any_trial(name, n_objectives):
    study = make_study(n_objectives, candidates_func=name)
    with pytest.raises(ValueError, match=f"{name}.* {n_objectives} objective"):
        study.optimize(bowls, 1)
    assert not study.trials


def test_a_sampler_serves_one_study():
    sampler = make_sampler()
    create_study(sampler=sampler).optimize(bowls, 1)
    with pytest.raises(RuntimeError, match="multiple studies"):
        create_study(sampler=sampler).optimize(bowls, 1)


def test_too_many_columns_are_refused():
    study = make_study()
    with pytest.raises(ValueError, match="at most 2,000 columns"):
        study.optimize(lambda trial: trial.suggest("c", Categorical(range(2001))), 2)


@pytest.mark.parametrize(
    ("n_objectives", "constrained", "running", "expected"),
    [
        (1, False, False, "logei"),
        (1, True, False, "logei"),
        (1, False, True, "qei"),
        (1, True, True, "qei"),
        (2, False, False, "qehvi"),
        (3, True, True, "qehvi"),
        (4, False, False, "ehvi"),
        (4, True, False, "qparego"),
        (5, False, True, "qparego"),
    ],
)
def test_auto_dispatch(monkeypatch, n_objectives, constrained, running, expected):
    def objective(trial):
        if constrained:
            trial.set_constraint("c", -1)
        return bowls(trial)

    used, proposer = [], _search.Proposer
    monkeypatch.setattr(_search, "Proposer", lambda *a: used.append(a[0]) or proposer(*a))
    study = make_study(n_objectives, consider_running_trials=running, n_startup_trials=4)
    study.optimize(objective, 5)
    assert used == [TABLE[expected]]


@both_modes
def test_start_up_counts_complete_and_running_trials_but_no_others(compat):
    def run(sampler):
        study = create_study(sampler=sampler)
        study.optimize(bowls, 2)
        study.tell(study.ask(SQUARE), state=TrialState.FAIL)
        study.tell(study.ask(SQUARE), state=TrialState.PRUNED)
        return points_of([*study.trials, *(study.ask(SQUARE) for _ in range(3))])

    ours = run(make_sampler(n_startup_trials=4, compat=compat))
    same = (ours == run(RandomSampler(0, compat=compat))).all(axis=1)
    assert same.tolist() == [True] * 6 + [False]


def test_a_subclass_cannot_override_optunas_hooks():
    with pytest.raises(TypeError, match="defines before_trial"):
        type("Mine", (BoTorchSampler,), {"before_trial": lambda self, study, trial: None})


def test_the_independent_sampler_draws_a_name_that_is_new():
    def objective(trial):
        if trial.number == 3:
            trial.suggest_float("new", 0, 1)
        return bowls(trial)

    ours = make_study(n_startup_trials=3, independent_sampler=RandomSampler(7))
    random = create_study(sampler=RandomSampler(7))
    for study in ours, random:
        study.optimize(objective, 4)
    assert (points_of(ours.trials[:1]) == points_of(random.trials[:1])).all()
    assert ours.trials[3].params["new"] == random.trials[3].params["new"]
    assert ours.trials[3].params["x"] != random.trials[3].params["x"]


def test_without_a_complete_trial_there_is_no_model():
    study = make_study(n_startup_trials=0)
    study.optimize(bowls, 3)
    assert len(np.unique(points_of(study.trials), axis=0)) == 3


@both_modes
def test_maximising_the_negation_gives_the_same_trials(compat):
    low = make_study(n_startup_trials=5, compat=compat)
    high = create_study(
        direction="maximize", sampler=make_sampler(n_startup_trials=5, compat=compat)
    )
    low.optimize(bowls, 6)
    high.optimize(lambda trial: -bowls(trial)[0], 6)
    assert (points_of(low.trials) == points_of(high.trials)).all()
    assert [-trial.value for trial in high.trials] == [trial.value for trial in low.trials]


@both_modes
@pytest.mark.parametrize("later", [["b"], ["a", "b"], []])
def test_a_changed_set_of_constraints_is_an_error(compat, later):
    def objective(trial):
        for name in later if trial.number else ["a"]:
            trial.set_constraint(name, 0)
        return bowls(trial)

    with pytest.raises(RuntimeError, match=r"named \['a'\], as in trial 0, but trial 1"):
        make_study(n_startup_trials=2, compat=compat).optimize(objective, 3)


def test_the_order_of_setting_constraints_does_not_matter():
    def run(shuffle):
        def objective(trial):
            values = bowls(trial)
            for name in "yx" if shuffle and trial.number % 2 else "xy":
                trial.set_constraint(name, trial.params[name] - 0.5)
            return values

        study = make_study(n_startup_trials=5)
        study.optimize(objective, 6)
        return points_of(study.trials)

    assert (run(True) == run(False)).all()


@both_modes
def test_ehvi_refuses_constraints(compat):
    study = make_study(2, candidates_func="ehvi", n_startup_trials=2, compat=compat)
    with pytest.raises(ValueError, match="'ehvi' takes no constraints"):
        study.optimize(lambda trial: trial.set_constraint("c", 0) or bowls(trial), 3)


def legacy_study(function, **options):
    with pytest.warns(FutureWarning, match="Trial.set_constraint"):
        return make_study(constraints_func=function, **options)


def test_constraints_func_runs_after_complete_and_pruned_trials():
    def objective(trial):
        if trial.number == 1:
            raise TrialPruned
        return math.nan if trial.number == 2 else 5.0

    study = legacy_study(lambda trial: np.array([trial.number, trial.value or -1]))
    study.optimize(objective, 3)
    assert [t.constraints for t in study.trials] == [{"0": 0, "1": 5}, {"0": 1, "1": -1}, {}]


@pytest.mark.parametrize(
    ("returned", "error"), [([math.nan], ValueError), (1.0, TypeError), (["1"], TypeError)]
)
def test_a_bad_result_of_constraints_func_is_an_error_that_keeps_the_value(returned, error):
    study = legacy_study(lambda trial: returned)
    with pytest.raises(error, match="constraint"):
        study.optimize(lambda trial: 5.0, 1)
    assert study.trials[0].value == 5


def test_the_search_goes_on_past_a_trial_whose_constraints_func_raised():
    study = legacy_study(lambda trial: [0 / trial.number], n_startup_trials=2)
    with pytest.raises(ZeroDivisionError):
        study.optimize(lambda trial: trial.suggest_float("x", 0, 1) - 9, 1)
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), 3)
    assert study.trials[0].value < 0 <= study.best_value


def test_it_warns_if_constraints_func_has_given_nothing():
    study = legacy_study(lambda trial: [0.0], n_startup_trials=1)
    study.add_trial(create_trial(params={"x": 0.5, "y": 0.5}, distributions=SQUARE, value=1))
    with pytest.warns(UserWarning, match="no constraints"):
        study.ask(SQUARE)


@both_modes
def test_torch_is_left_as_it_was_found(compat):
    def state():
        settings = torch.get_default_dtype(), torch.get_num_threads(), list(warnings.filters)
        return torch.get_rng_state().tolist(), settings

    study = make_study(n_startup_trials=4, compat=compat)
    study.optimize(bowls, 5)  # past the lazy imports, which add warning filters of their own
    torch.manual_seed(123)
    before = state()
    study.optimize(bowls, 1)
    assert state() == before


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_the_callers_gradient_mode_and_generator_make_no_difference(mode):
    plain, wrapped = make_study(n_startup_trials=4), make_study(n_startup_trials=4)
    plain.optimize(bowls, 5)
    torch.rand(3)
    with mode():
        wrapped.optimize(bowls, 5)
        assert not torch.is_grad_enabled()
    assert (points_of(plain.trials) == points_of(wrapped.trials)).all()

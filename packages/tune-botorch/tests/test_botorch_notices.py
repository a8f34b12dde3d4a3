"""Each cause of a fallback is logged, and only once."""

import math
from concurrent.futures import ThreadPoolExecutor

import torch
from botorch_studies import SQUARE, bowls, branches, make_study

from tune_botorch import _candidates, _ranges
from tune_core import Float


def the_warning(caplog):
    (record,) = caplog.records
    assert record.levelname == "WARNING"
    return record.getMessage()


def test_no_complete_trial_after_start_up(caplog):
    study = make_study(n_startup_trials=2)
    for _ in range(5):
        study.ask(SQUARE)
    assert "Trial 2 is drawn without the model" in the_warning(caplog)


def test_a_model_that_keeps_breaking_down(monkeypatch, caplog):
    def broken(*arguments):
        raise torch.linalg.LinAlgError

    monkeypatch.setattr(_candidates, "maximise", broken)
    make_study(n_startup_trials=3).optimize(bowls, 6)
    assert "LinAlgError" in the_warning(caplog)


def test_a_range_that_has_moved_out_of_the_models_sight(caplog):
    study = make_study(n_startup_trials=3)
    for low in 0, 0, 0, 1e9:
        study.tell(study.ask({"x": Float(low, low + 1)}), study.trials[-1].number)
    assert "Trial 3 is drawn without the model" in the_warning(caplog)


def test_names_that_never_come_back(caplog):
    make_study(n_startup_trials=2).optimize(lambda t: t.suggest_float(f"x{t.number}", 0, 1), 6)
    assert "Trial 2 has 'x2' drawn without the model" in the_warning(caplog)


def test_the_first_parameter_of_a_study(caplog):
    study = make_study(n_startup_trials=1)
    study.optimize(lambda trial: trial.suggest_float("x", 0, int(trial.number > 1)), 4)
    assert "Trial 2 has 'x' drawn without the model" in the_warning(caplog)


def test_a_parameter_for_which_there_is_no_room(monkeypatch, caplog):
    def objective(trial):
        return bowls(trial)[0] + (trial.number and trial.suggest_categorical("c", range(9)))

    monkeypatch.setattr(_ranges, "MAX_COLUMNS", 10)
    make_study(n_startup_trials=3).optimize(objective, 6)
    assert "'c' drawn without the model" in the_warning(caplog)
    assert "no room" in the_warning(caplog)


def test_compat_names_what_it_leaves_out(caplog):
    make_study(compat="optuna-5").optimize(lambda t: t.suggest_float("x", 0, 1 + t.number % 2), 13)
    assert "Trial 10 has 'x' drawn without the model" in the_warning(caplog)


def test_compat_says_where_the_replay_ends(caplog):
    study = make_study(n_startup_trials=3, compat="optuna-5")
    study.optimize(lambda trial: bowls(trial)[0] + (0 if trial.number else math.inf), 5)
    assert "Trial 3 cannot be replayed" in the_warning(caplog)


def test_the_draws_of_a_dry_run_are_not_reported(caplog):
    with ThreadPoolExecutor(1) as pool:
        make_study().optimize(branches, 13, executor=pool)
    assert not caplog.records

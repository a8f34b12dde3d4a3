"""Fronts whose exact hypervolume would take hours."""

import signal

import numpy as np
import pytest

from tune_core import Float, create_study, create_trial
from tune_tpe_rs import TPESampler

SPACE = {"x": Float(0, 1)}


def study_near_its_front(n_objectives, n_trials, compat=None):
    """The trials with x above a half lie on the front, and the others behind it."""
    generator = np.random.default_rng(0)
    sampler = TPESampler(seed=0, compat=compat)
    study = create_study(sampler=sampler, directions=["minimize"] * n_objectives)
    for x in generator.random(n_trials).tolist():
        values = np.abs(generator.normal(size=n_objectives))
        values = values / np.linalg.norm(values) + (x < 0.5)
        study.add_trial(create_trial(params={"x": x}, distributions=SPACE, values=values.tolist()))
    return study


@pytest.mark.parametrize(("n_objectives", "n_trials"), [(5, 5000), (8, 2000), (20, 2000)])
def test_a_large_front_guides_the_search(n_objectives, n_trials):
    trials = study_near_its_front(n_objectives, n_trials).ask_batch(10, SPACE)
    assert all(trial.params["x"] > 0.5 for trial in trials)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_a_signal_ends_the_exact_computation():
    study = study_near_its_front(20, 2000, compat="optuna-5")
    trial = study.ask()
    handler = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
        with pytest.raises(KeyboardInterrupt):
            trial.suggest("x", SPACE["x"])
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)
    assert trial.params == {}

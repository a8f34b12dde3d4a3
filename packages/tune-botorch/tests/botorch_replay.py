"""Runs one script under tune and under the live optuna-integration, to compare the trials."""

import math
import warnings

import optuna
from botorch_studies import make_sampler
from optuna_integration import botorch as reference

import tune_core


def suggest_mixed(trial):
    x = trial.suggest_float("x", -1, 2)
    rate = trial.suggest_float("rate", 1e-4, 1, log=True)
    drop = trial.suggest_float("drop", 0, 1, step=0.1)
    depth = trial.suggest_int("depth", 2, 20, step=3)
    width = trial.suggest_int("width", 1, 64, log=True)
    kind = trial.suggest_categorical("kind", ["a", "b", "c"])
    trial.suggest_int("single", 3, 3)
    if kind == "b":
        x += trial.suggest_float("conditional", 0, 0.1)
    return x + drop * (kind != "c"), math.log10(rate * width) / 4 + depth / 20


def suggest_plain(trial):
    return trial.suggest_float("y", -1, 2), trial.suggest_float("x", 0, 1)


def script(suggest, n_trials, limits=(), n_open=0):
    """Complete `n_trials`, under one constraint for each of `limits`, then leave `n_open` open."""

    def play(study):
        for _ in range(n_trials):
            trial = study.ask()
            a, b = suggest(trial)
            for index, limit in enumerate(limits):
                trial.set_constraint(f"c{index}", a + (-1) ** index * b - limit)
            signs = [1 if d.name == "MINIMIZE" else -1 for d in study.directions]
            study.tell(trial, [s * ((a - i / 2) ** 2 + b * b) for i, s in enumerate(signs)])
        for _ in range(n_open):
            suggest(study.ask())

    return play


def assert_replays(play, name="auto", n_objectives=1, **options):
    options = {"seed": 3, "n_startup_trials": 6} | options
    directions = (["minimize", "maximize"] * n_objectives)[:n_objectives]
    with warnings.catch_warnings(action="ignore"):
        function = None if name == "auto" else getattr(reference, f"{name}_candidates_func")
        their_sampler = reference.BoTorchSampler(candidates_func=function, **options)
        our_sampler = make_sampler(candidates_func=name, compat="optuna-5", **options)
        ours = tune_core.create_study(directions=directions, sampler=our_sampler)
        theirs = optuna.create_study(directions=directions, sampler=their_sampler)
        play(ours)
        play(theirs)

    def described(study):
        # A float's repr tells every bit, and an int from a float.
        return [(repr(t.params), t.state.name, t.constraints) for t in study.trials]

    assert described(ours) == described(theirs)
    assert any("botorch:suggestions:1" in trial.system_attrs for trial in ours.trials)

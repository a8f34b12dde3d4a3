"""Wall-clock time of `tune-study show` on 10,000 trials, from process start, beside Optuna's CLI.

Both read the same study, each from its own SQLite file. Optuna's command has no summary, so its
`best-trial` and `trials` do less than the `show` that they stand beside.
"""

import json
import math
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import optuna
from measure import interleaved, print_table

import tune_core

N_TRIALS = 10_000
ROUNDS = 3
LIMIT = 2.0


def objective(trial, n_steps):
    loss = sum((trial.suggest_float(f"x{i}", -5, 5) - 1) ** 2 / (i + 1) for i in range(7))
    loss += abs(math.log10(trial.suggest_float("rate", 1e-5, 1, log=True)) + 3)
    loss += trial.suggest_int("depth", 1, 12) / 4
    loss += trial.suggest_categorical("kind", ["a", "b", "c"]) != "b"
    if trial.number % 50 == 49:
        raise tune_core.exceptions.TrialFailed("The program exited with status 1.\nout of memory")
    for step in range(n_steps):
        trial.report(loss + 10 / (step + 1), step)
    return loss


def store_for_optuna(study, url):
    """Fill Optuna's tables directly, as it takes minutes to write so many trials itself."""
    trials = tune_core.interop.to_optuna(study).trials
    theirs = optuna.create_study(storage=url, study_name="s")
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as database, database:

        def insert(table, *row):
            database.execute(f"INSERT INTO {table} VALUES (NULL{', ?' * len(row)})", row)

        for key, trial in enumerate(trials, 1):
            times = trial.datetime_start, trial.datetime_complete
            insert("trials", trial.number, 1, trial.state.name, *map(str, times))
            for name, each in trial.distributions.items():
                text = optuna.distributions.distribution_to_json(each)
                insert("trial_params", key, name, each.to_internal_repr(trial.params[name]), text)
            for index, value in enumerate(trial.values or ()):
                insert("trial_values", key, index, value, "FINITE")
            for step, value in trial.intermediate_values.items():
                insert("trial_intermediate_values", key, step, value, "FINITE")
            for name, value in trial.system_attrs.items():
                insert("trial_system_attributes", key, name, json.dumps(value))
    read = theirs.get_trials(deepcopy=False)
    for field in "state", "params", "values", "intermediate_values":
        assert [getattr(t, field) for t in read] == [getattr(t, field) for t in trials]


def command(*arguments):
    return partial(subprocess.run, arguments, check=True, capture_output=True)


def rows(folder, n_steps):
    ours, theirs = (f"sqlite:///{folder}/{name}{n_steps}.db" for name in ("tune", "optuna"))
    study = tune_core.create_study(storage=ours, study_name="s", sampler="random", random_state=0)
    study.optimize(partial(objective, n_steps=n_steps), N_TRIALS)  # so the log is a real run's
    store_for_optuna(study, theirs)
    their_command = Path(sys.executable).with_name("optuna")
    for form, their_name in ("table", "best-trial"), ("json", "trials"), ("csv", "trials"):
        their_form = "value" if form == "csv" else form
        contenders = {
            "tune": command(sys.executable, "-m", "tune_core", "show", ours, "--format", form),
            "Optuna": command(
                *(their_command, their_name, "--storage", theirs),
                *("--study-name", "s", "--format", their_form),
            ),
        }
        tune, peer = interleaved(contenders, ROUNDS, time.perf_counter).values()
        yield [
            *(n_steps, f"show --format {form}", f"{tune:.2f}", "yes" if tune <= LIMIT else "no"),
            *(f"{their_name} --format {their_form}", f"{peer:.2f}", f"{peer / tune:.1f}x"),
        ]


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    tune_core.logging.set_verbosity(tune_core.logging.ERROR)
    header = "reports a trial", "tune-study", "s", "within 2 s", "optuna", "s", "speed-up"
    with tempfile.TemporaryDirectory() as folder:
        steps = map(int, sys.argv[1:] or ["0", "10"])
        print_table(header, (row for n_steps in steps for row in rows(folder, n_steps)))

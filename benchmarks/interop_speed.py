"""CPU time a trial of tune's TPE inside an Optuna study, as the study grows."""

from functools import partial

import optuna
from measure import interleaved, print_table

import tune_core
from tune_core.interop import as_optuna_sampler

SIZES = 100, 1000, 4000
N_TIMED = 50
ROUNDS = 3


def objective(trial):
    return sum(trial.suggest_float(f"x{index}", -5, 5) ** 2 for index in range(10))


def studies(size):
    """Each contender on a study that already holds the same `size` trials."""
    ours = tune_core.create_study(sampler="tpe", random_state=0)
    ours.optimize(objective, size)
    samplers = {
        "Optuna's TPE": optuna.samplers.TPESampler(seed=0),
        "ours in Optuna": as_optuna_sampler(tune_core.samplers.TPESampler(seed=0)),
        "Optuna's random": optuna.samplers.RandomSampler(seed=0),
    }
    for name, sampler in samplers.items():
        theirs = tune_core.interop.to_optuna(ours)
        theirs.sampler = sampler
        yield name, theirs
    yield "ours in tune", ours


def row(size):
    work = {}
    for name, study in studies(size):
        study.optimize(objective, 1)  # reads the history once
        work[name] = partial(study.optimize, objective, N_TIMED)
    ms = {name: 1000 * taken / N_TIMED for name, taken in interleaved(work, ROUNDS).items()}
    speedup = ms["Optuna's TPE"] / ms["ours in Optuna"]
    return [f"{size:,}", *(f"{value:.2f}" for value in ms.values()), f"{speedup:.0f}x"]


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    header = ["Optuna's TPE", "ours in Optuna", "Optuna's random", "ours in tune"]
    print_table(
        ["trials so far", *(f"{name}, ms" for name in header), "ours in Optuna, speed-up"],
        map(row, SIZES),
    )

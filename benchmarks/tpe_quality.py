"""Median regret of a sampler against Optuna 5's TPE, over many seeds. Nothing here is timed.

    python benchmarks/tpe_quality.py                  100 trials, against Optuna itself
    python benchmarks/tpe_quality.py 1000 --seeds 20 --replay
    python benchmarks/tpe_quality.py 300 --seeds 20 --replay --auto

`--replay` takes the baseline from `compat="optuna-5"`, which is far quicker than Optuna.
`--auto` measures `AutoSampler` in place of `TPESampler`.
"""

import argparse
import random
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import optuna
from measure import print_table
from tpe_problems import HELD_OUT, RUGGED, TUNING, Problem

import tune_core
from tune_tpe_rs import AutoSampler, TPESampler

MAX_SEEDS_FOR_REAL_TASKS = 20
STUDIES: dict[str, Callable[[int], Any]] = {
    "tune": lambda seed: tune_core.create_study(sampler=TPESampler(seed=seed)),
    "auto": lambda seed: tune_core.create_study(sampler=AutoSampler(seed=seed)),
    "replay": lambda seed: tune_core.create_study(sampler=TPESampler(seed=seed, compat="optuna-5")),
    "Optuna": lambda seed: optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed)),
}


def best_value(problem: Problem, study: Any, n_trials: int, seed: int) -> float:
    """The value, without its noise, of the trial that the study takes for its best."""
    noise, true_values = random.Random(seed), []

    def objective(trial: Any) -> float:
        true_values.append(problem.objective(trial))
        return true_values[-1] + noise.gauss(0, problem.noise)

    study.optimize(objective, n_trials)
    return true_values[study.best_trial.number]


def best_values(problem: Problem, contender: str, n_trials: int, n_seeds: int) -> list[float]:
    """One for each seed."""
    if problem.optimum is None:
        n_seeds = min(n_seeds, MAX_SEEDS_FOR_REAL_TASKS)
    return [best_value(problem, STUDIES[contender](s), n_trials, s) for s in range(n_seeds)]


def rows(
    problems: list[Problem], contenders: list[str], n_trials: int, n_seeds: int
) -> Iterator[Any]:
    """A row for each problem, then the geometric mean of the ratios."""
    ratios = []
    for problem in problems:
        if problem.optimum is None and n_trials > 100:
            continue
        theirs, ours = (best_values(problem, c, n_trials, n_seeds) for c in contenders)
        optimum = min(theirs + ours) if problem.optimum is None else problem.optimum
        regrets = [statistics.median(values) - optimum for values in (theirs, ours)]
        ratios.append(regrets[1] / regrets[0])
        yield problem.name, problem.kind, *(f"{r:.3g}" for r in regrets), f"{ratios[-1]:.2g}"
    yield "**geometric mean**", "", "", "", f"**{statistics.geometric_mean(ratios):.2g}**"


def main() -> None:
    """Print one table for each set of the problems."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=int, nargs="?", default=100)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--replay", action="store_true")
    parser.add_argument("--auto", action="store_true")
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    contenders = ["replay" if arguments.replay else "Optuna", "auto" if arguments.auto else "tune"]
    for title, problems in ("tuning half", TUNING), ("held-out half", HELD_OUT), ("rugged", RUGGED):
        header = [f"{title}, {arguments.trials} trials", "kind", *contenders, "ratio"]
        print_table(header, rows(problems, contenders, arguments.trials, arguments.seeds))


if __name__ == "__main__":
    main()

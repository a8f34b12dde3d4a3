"""Regret of tune's BoTorchSampler, optuna-integration's, and Optuna's GPSampler.

Most of the time goes to the reference. With a directory as its argument, the script keeps each
finished run there and picks up where it stopped.
"""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import botorch_problems as problems
import numpy as np
from botorch.optim import optimize_acqf
from measure import print_table
from scipy.stats import wilcoxon

N_SEEDS = 10
N_TRIALS = 50
CONTENDERS = ("tune", "reference", "GPSampler")
# Branin-Currin's customary reference point; its front dominates an area of 59.36 below it.
HYPERVOLUME_CORNER = (18.0, 6.0)


class Problem(NamedTuple):
    function: Callable
    n_dims: int
    optimum: float
    acquisition: str = "logei"
    n_objectives: int = 1
    noise: float = 0.0
    constraint: Callable | None = None


PROBLEMS = {
    "Branin": Problem(problems.branin, 2, 0.39788735772973816),
    "Hartmann6": Problem(problems.hartmann6, 6, -3.3223680114155147),
    "Noisy Branin": Problem(problems.branin, 2, 0.39788735772973816, noise=1.0),
    "Constrained Gardner": Problem(
        problems.gardner, 2, -1.8887513614505917, constraint=problems.gardner_constraint
    ),
    "Branin-Currin": Problem(problems.branin_currin, 2, 59.36011874867746, "ehvi", 2),
}


def noise_of(problem, seed):
    return problem.noise * np.random.default_rng(seed).standard_normal(N_TRIALS)


def run(problem, contender, seed):
    """The points that a contender tries."""
    study = problems.make_study(contender, problem.acquisition, problem.n_objectives, seed)
    points = []
    for noise in noise_of(problem, seed):
        trial = study.ask()
        point = problems.suggest_point(trial, problem.n_dims)
        if problem.constraint:
            trial.set_constraint("c", problem.constraint(point))
        study.tell(trial, (np.atleast_1d(problem.function(point)) + noise).tolist())
        points.append(point)
    return points


def optimize_in_one_batch(*, options, raw_samples, **rest):
    """Spares the reference a third of its time, by scoring its raw points together."""
    options = options | {"init_batch_limit": raw_samples}
    return optimize_acqf(options=options, raw_samples=raw_samples, **rest)


def cached_points(cache, name, contender, seed):
    path = cache / f"{name}-{contender}-{seed}.json"
    if not path.exists():
        with patch("optuna_integration.botorch.botorch.optimize_acqf", optimize_in_one_batch):
            path.write_text(json.dumps(run(PROBLEMS[name], contender, seed)))
    return json.loads(path.read_text())


def hypervolume(values):
    right, top = HYPERVOLUME_CORNER
    area = 0.0
    for first, second in sorted(map(tuple, values)):
        if first < right and second < top:
            area += (right - first) * (top - second)
            top = second
    return area


def regret(problem, points, seed):
    """How far the trial that looked best is, without its noise, from the optimum."""
    values = np.array([problem.function(point) for point in points])
    if problem.n_objectives > 1:
        return problem.optimum - hypervolume(values)
    if problem.constraint:
        values[[problem.constraint(point) > 0 for point in points]] = np.inf
    return values[(values + noise_of(problem, seed)).argmin()] - problem.optimum


def row(cache, name):
    ours, *peers = (
        np.array(
            [
                regret(PROBLEMS[name], cached_points(cache, name, contender, seed), seed)
                for seed in range(N_SEEDS)
            ]
        )
        for contender in CONTENDERS
    )
    spreads = (f"{np.median(r):.2g} ({r.mean():.2g})" for r in (ours, *peers))
    wins = (f"{(ours < r).sum()} (p={wilcoxon(ours, r).pvalue:.2g})" for r in peers)
    return [name, *spreads, *wins]


def main(cache):
    cache.mkdir(parents=True, exist_ok=True)
    print(f"Median (mean) regret over {N_SEEDS} seeds, and the seeds that tune wins.\n")
    header = ["problem", *CONTENDERS, *(f"wins over {peer}" for peer in CONTENDERS[1:])]
    print_table(header, (row(cache, name) for name in PROBLEMS))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))

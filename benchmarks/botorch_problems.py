"""The test functions and the contenders that the BoTorch benchmarks share."""

import math
import warnings

import numpy as np
import optuna
import torch
from optuna_integration import botorch as reference

import tune_core
from tune_botorch import BoTorchSampler

_HARTMANN_WEIGHTS = np.array([1.0, 1.2, 3.0, 3.2])
_HARTMANN_SCALES = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
_HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


# Every function takes a point of the unit cube and is minimised.
def branin(x):
    a, b = 15 * x[0] - 5, 15 * x[1]
    bowl = b - 5.1 / (4 * math.pi**2) * a**2 + 5 / math.pi * a - 6
    return bowl**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(a) + 10


def hartmann6(x):
    distances = (_HARTMANN_SCALES * (np.asarray(x) - _HARTMANN_CENTRES) ** 2).sum(axis=1)
    return float(-_HARTMANN_WEIGHTS @ np.exp(-distances))


def gardner(x):
    a, b = 6 * x[0], 6 * x[1]
    return math.cos(2 * a) * math.cos(b) + math.sin(a)


def gardner_constraint(x):
    return math.cos(6 * x[0] + 6 * x[1]) + 0.5


def branin_currin(x):
    a, b = x
    damping = 1 - math.exp(-1 / (2 * b)) if b else 1.0
    ratio = (2300 * a**3 + 1900 * a**2 + 2092 * a + 60) / (100 * a**3 + 500 * a**2 + 4 * a + 20)
    return branin(x), damping * ratio


def dtlz2(x, n_objectives):
    angles = np.asarray(x[: n_objectives - 1]) * math.pi / 2
    radius = 1 + ((np.asarray(x[n_objectives - 1 :]) - 0.5) ** 2).sum()
    cosines = np.concatenate([[1.0], np.cumprod(np.cos(angles))])
    return tuple((radius * cosines * np.append(np.sin(angles), 1.0)).tolist())


def suggest_point(trial, n_dims):
    return [trial.suggest_float(f"x{i}", 0, 1) for i in range(n_dims)]


def make_study(contender, acquisition, n_objectives, seed):
    """A study of "tune", "reference" or "GPSampler", quiet and on one thread."""
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    torch.set_num_threads(1)
    directions = ["minimize"] * n_objectives
    if contender == "GPSampler":
        sampler = optuna.samplers.GPSampler(seed=seed)
        return optuna.create_study(directions=directions, sampler=sampler)
    if contender == "reference":
        function = getattr(reference, f"{acquisition}_candidates_func")
        sampler = reference.BoTorchSampler(candidates_func=function, seed=seed)
        return optuna.create_study(directions=directions, sampler=sampler)
    # All three then start from the same ten points, so runs with one seed can be compared in pairs.
    start_up = tune_core.samplers.RandomSampler(seed, compat="optuna-5")
    sampler = BoTorchSampler(candidates_func=acquisition, seed=seed, independent_sampler=start_up)
    return tune_core.create_study(directions=directions, sampler=sampler)

"""A sampler of your own: hill climbing, which takes ever smaller steps from the best trial.

It needs tune-core alone. Because it keeps no state, and its randomness depends only on the seed,
the trial and the name, it can be pickled, resumed and run in parallel with nothing more to write.
"""

import math
import random

import tune_core as tune
from tune_core.distributions import BaseDistribution
from tune_core.samplers import BaseSampler, History, RandomSampler, Search, TrialRecord


class HillClimbingSampler(BaseSampler):
    """The settings. `start` puts them to work on one study."""

    def __init__(self, n_startup_trials: int = 10, seed: int | None = None) -> None:
        self.n_startup_trials = n_startup_trials
        self.seed = seed

    def start(self, history: History, seed: int) -> Search:
        return HillClimb(self.n_startup_trials, history, seed)


class HillClimb(Search):
    def __init__(self, n_startup_trials: int, history: History, seed: int) -> None:
        self.n_startup_trials = n_startup_trials
        self.history = history  # always current
        self.seed = seed
        self.uniform = RandomSampler().start(history, seed)

    def draw(self, trial: TrialRecord, name: str, distribution: BaseDistribution) -> object:
        """Return a code: the number itself, or the index of a choice."""
        best = self.history.best
        # None if the best trial lacks the name, or its value is outside today's range.
        centre = None if best is None else best.code_in(name, distribution)
        if centre is None or trial.number < self.n_startup_trials:
            return self.uniform.draw(trial, name, distribution)

        rng = random.Random(f"{self.seed} {trial.number} {name}")
        if isinstance(distribution, tune.Float) and distribution.step is None:
            low, high = distribution.low, distribution.high
            stride = rng.gauss(0, 2 / (trial.number + 1))
            if distribution.log:
                moved = centre * math.exp(stride * (math.log(high) - math.log(low)))
            else:
                moved = centre + stride * high - stride * low
            return min(max(moved, low), high)
        # Whatever can be counted mostly keeps its value, and now and then jumps.
        return centre if rng.random() < 0.8 else self.uniform.draw(trial, name, distribution)


def objective(trial: tune.Trial) -> float:
    x = trial.suggest_float("x", -10, 10)
    rate = trial.suggest_float("rate", 1e-6, 1, log=True)
    penalty = trial.suggest_categorical("penalty", [3, 0, 1])
    return (x - 2) ** 2 + (math.log10(rate) + 3) ** 2 + penalty


def main() -> None:
    for sampler in RandomSampler(seed=0), HillClimbingSampler(seed=0):
        study = tune.create_study(sampler=sampler)
        study.optimize(objective, n_trials=200)
        print(f"{type(sampler).__name__}: {study.best_value:.5f} at {study.best_params}")


if __name__ == "__main__":
    main()

"""A small forecasting library that tunes itself, and depends on nothing but tune-core.

The model declares its ranges where it declares its parameters. `search_space` reads them here, and
`AutoTune` would read the same ones from an estimator.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Self

from tune_core import Categorical, Float, Int, Study, Trial, search_space
from tune_core.samplers import BaseSampler


@dataclass(frozen=True)
class Smoother:
    """Exponential smoothing with a season and, if asked, a trend."""

    level_rate: Annotated[float, Float(0.01, 1, log=True)] = 0.5
    season_rate: Annotated[float, Float(0, 1)] = 0.1
    period: Annotated[int, Int(1, 12)] = 1
    trend: Annotated[bool, Categorical([False, True])] = False

    def error(self, series: Sequence[float]) -> float:
        """The mean absolute error of the forecasts one step ahead."""
        level, slope, season, total = series[0], 0.0, [0.0] * self.period, 0.0
        for time, seen in enumerate(series):
            miss = seen - (level + slope + season[time % self.period])
            total += abs(miss)
            level += slope + self.level_rate * miss
            slope += 0.1 * self.level_rate * miss * self.trend
            season[time % self.period] += self.season_rate * miss
        return total / len(series)

    def tuned(self, series: Sequence[float], sampler: BaseSampler | str = "random") -> Self:
        """The best model found, which is never worse than this one.

        Users who have installed tune-tpe-rs can pass `sampler="tpe"`.
        """
        space = search_space(self)

        def objective(trial: Trial) -> float:
            params = {name: trial.suggest(name, declared) for name, declared in space.items()}
            return replace(self, **params).error(series)

        study = Study(direction="minimize", sampler=sampler, random_state=0)
        study.enqueue_trial(asdict(self))
        study.optimize(objective, n_trials=200)
        return replace(self, **study.best_params)


def main() -> None:
    weekly = [day / 10 + 3 * math.sin(2 * math.pi * day / 7) for day in range(140)]
    for model in Smoother(), Smoother().tuned(weekly):
        print(f"error {model.error(weekly):.3f} with {model}")


if __name__ == "__main__":
    main()

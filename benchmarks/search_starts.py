"""Learns the configurations that `AutoTune` tries first, on tables that it is not reported on.

Random configurations of each built-in space are scored on one split of each table. Greedily, the
few are kept whose best is nearest to the best of all, and they are printed with the cheapest first.
"""

import sys
import warnings
from typing import Any, NamedTuple

import numpy as np
from forest_tables import HELD_OUT, Table
from search_learners import LEARNERS, learner
from search_tables import LEARNT_FROM
from sklearn.model_selection import ShuffleSplit

from tune_core.samplers import QMCSampler
from tune_sklearn import AutoTune

MAX_ROWS = 4000


class Effort(NamedTuple):
    tables: list[Table] = HELD_OUT
    n_tried: int = 32
    n_kept: int = 3
    # A configuration that takes twice as long must have this much less loss, as a share.
    price_of_time: float = 0.002


# LightGBM is quick enough to afford more.
EFFORT = {"lightgbm": Effort(LEARNT_FROM, 48, 5, 0.005)}


def trials_on(
    table: Table, name: str, n_tried: int
) -> tuple[list[dict[str, Any]], np.ndarray, np.ndarray]:
    """The configurations, and the logarithms of their losses and times over the least."""
    X, y = table.encoded()
    rows = np.random.default_rng(0).permutation(len(y))[:MAX_ROWS]
    options = {"cv": ShuffleSplit(1, test_size=0.4, random_state=0), "scoring": "auto"}
    sampler = QMCSampler(seed=0)
    tuned = AutoTune(learner(name, table), sampler=sampler, n_trials=n_tried + 1, **options)
    results = tuned.set_params(refit=False).fit(X[rows], y[rows]).cv_results_
    losses, times = -results["mean_test_score"][1:], results["mean_fit_time"][1:]
    configurations = [trial.params for trial in tuned.trials_[1:]]
    return configurations, np.log(losses / losses.min()), np.log2(times / times.min())


def portfolio(name: str) -> list[dict[str, Any]]:
    tables, n_tried, n_kept, price_of_time = EFFORT.get(name, Effort())
    configurations, losses, times = zip(*(trials_on(t, name, n_tried) for t in tables), strict=True)
    regrets = np.array(losses) + price_of_time * np.array(times)
    kept: list[int] = []
    for _ in range(n_kept):
        so_far = regrets[:, kept].min(axis=1, initial=np.inf, keepdims=True)
        kept.append(int(np.minimum(regrets, so_far).mean(axis=0).argmin()))
    kept = sorted(set(kept), key=np.mean(times, axis=0).__getitem__)
    return [
        {n: v if isinstance(v, int) else float(f"{v:.2g}") for n, v in configurations[0][k].items()}
        for k in kept
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or LEARNERS:
        print(f"{name!r}: {portfolio(name)},", flush=True)

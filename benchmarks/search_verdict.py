"""Whether `AutoTune.verdict_` is honest, on rows that it never saw and on shuffled labels."""

import warnings
from typing import Any

import numpy as np
from forest_tables import TABLES, Table
from measure import print_table
from sklearn import tree
from sklearn.base import clone

import tune_forest_rs
from tune_sklearn import AutoTune

N_ROWS, N_UNSEEN = 500, 5000
N_SEEDS = 2


def outcome(table: Table, data: Any, forest: bool, seed: int, shuffled: bool) -> list[bool]:
    """Whether a gain is claimed, is claimed and false, is real, and lies in the interval."""
    rng = np.random.default_rng(seed)
    X, y = data[0][:, :200], rng.permutation(data[1]) if shuffled else data[1]
    seen, unseen = np.split(rng.permutation(len(y))[: N_ROWS + N_UNSEEN], [N_ROWS])
    if forest:
        model = getattr(tune_forest_rs, table.estimator())(20, random_state=0)
    else:
        model = getattr(tree, table.estimator("DecisionTree"))(random_state=0)
    # The default metrics, accuracy and R2, on every other seed.
    options = {"scoring": "auto" if seed % 2 else None, "cv": "auto", "random_state": seed}
    tuned = AutoTune(model, n_trials=15, **options).fit(X[seen], y[seen])
    given = tuned.scorer_(clone(model).fit(X[seen], y[seen]), X[unseen], y[unseen])
    gain, verdict = tuned.score(X[unseen], y[unseen]) - given, tuned.verdict_
    inside = verdict.gain_low <= gain <= verdict.gain_high
    return [verdict.improved, verdict.improved and gain <= 0, gain > 0, inside]


def main() -> None:
    warnings.simplefilter("ignore")
    found: dict[bool, list[list[bool]]] = {False: [], True: []}
    for table in TABLES:
        data = table.encoded()
        for shuffled, forest, seed in np.ndindex(2, 2, N_SEEDS):
            found[bool(shuffled)].append(outcome(table, data, bool(forest), seed, bool(shuffled)))
    print_table(
        ["labels", "searches", "claim a gain", "claim one wrongly", "did gain", "gain in interval"],
        (
            ["shuffled" if shuffled else "real", len(rows), *np.sum(rows, axis=0)]
            for shuffled, rows in found.items()
        ),
    )


if __name__ == "__main__":
    main()

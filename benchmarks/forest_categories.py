"""The forests on real tables with native categories, beside scikit-learn 1.10.

Both are given the same frame, with its text columns named in `categorical_features`. Default
parameters, one thread, CPU time. Our predictions are checked to equal scikit-learn's. Its own
time and the speed-up in predict are the random forest's, or the extra trees' where it refuses that.
"""

import argparse
import warnings
from functools import partial
from statistics import geometric_mean

import numpy as np
from forest_tables import BY_NAME, HELD_OUT, TABLES
from measure import interleaved, print_table
from sklearn import ensemble
from threadpoolctl import threadpool_limits

import tune_forest_rs

FAMILIES = "RandomForest", "ExtraTrees"
HEADER = "scikit-learn, s", "forest", "`compat=None`", "extra trees", "`compat=None`", "predict"


def is_accepted(family, table, frame, y, text):
    """scikit-learn's random forests take two classes and 256 categories at most."""
    has_many_classes = table.kind == "classes" and y.max() > 1
    return family == "ExtraTrees" or not (has_many_classes or frame[text].nunique().max() > 256)


def measured(family, table, frame, y, text, trees, rounds):
    """scikit-learn's seconds, and our speed-ups in fit, in fit with compat=None and in predict."""
    options = {"n_estimators": trees, "categorical_features": text, "random_state": 0}
    name = table.estimator(family)
    theirs, ours = (getattr(module, name)(**options) for module in (ensemble, tune_forest_rs))
    forests = {"theirs": theirs, "ours": ours}
    if table.kind == "float":
        forests["order-free"] = getattr(tune_forest_rs, name)(**options, compat=None)
    fits = interleaved({key: partial(f.fit, frame, y) for key, f in forests.items()}, rounds)
    method = "predict_proba" if table.kind == "classes" else "predict"
    shuffled = frame.apply(
        lambda column: np.random.default_rng(len(column.name)).permutation(column)
    )
    for rows in frame[:2000], shuffled[:2000]:
        assert np.array_equal(getattr(ours, method)(rows), getattr(theirs, method)(rows))
    predicts = interleaved(
        {key: partial(forests[key].predict, frame) for key in ("theirs", "ours")}, 1
    )
    order_free = fits["theirs"] / fits["order-free"] if "order-free" in fits else None
    fit, predict = (times["theirs"] / times["ours"] for times in (fits, predicts))
    return fits["theirs"], fit, order_free, predict


def cells(ratios):
    return ["-" if ratio is None else f"{ratio:.1f}x" for ratio in ratios]


def rows(tables, trees, rounds):
    by_table = []
    for table in tables:
        frame, y = table.frame()
        text = list(frame.select_dtypes(exclude=["number", "bool"]))
        if not text:
            continue
        forest, extra = (
            measured(family, table, frame, y, text, trees, rounds)
            if is_accepted(family, table, frame, y, text)
            else [None] * 4
            for family in FAMILIES
        )
        by_table.append([*forest[1:3], *extra[1:3], forest[3] or extra[3]])
        shape = f"{len(frame):,} x {frame.shape[1]:,}, {len(text)} of text"
        yield table.name, shape, table.kind, f"{forest[0] or extra[0]:.3g}", *cells(by_table[-1])
    columns = [[ratio for ratio in column if ratio] for column in zip(*by_table, strict=True)]
    for label, combine in ("geometric mean", geometric_mean), ("worst", min):
        yield f"**{label}**", "", "", "", *cells(combine(c) if c else None for c in columns)


def main():
    groups = {"tuned": TABLES, "held-out": HELD_OUT}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=[*groups, *BY_NAME], default=list(groups))
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    chosen = {name: groups[name] for name in arguments.tables if name in groups}
    if named := [BY_NAME[name] for name in arguments.tables if name in BY_NAME]:
        chosen["chosen"] = named
    for label, tables in chosen.items():
        header = f"{label} tables", "shape", "y", *HEADER
        print_table(header, rows(tables, arguments.trees, arguments.rounds))


if __name__ == "__main__":
    # scikit-learn's fit says this of the array that it has made of the frame.
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    with threadpool_limits(1):
        main()

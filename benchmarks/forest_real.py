"""The forests on real tables, beside scikit-learn and scikit-learn-intelex.

Default parameters, one thread, CPU time. Our predictions are checked to equal scikit-learn's.
"""

import argparse
from functools import partial
from statistics import geometric_mean

import numpy as np
import sklearnex.ensemble
from forest_tables import BY_NAME, HELD_OUT, TABLES
from measure import interleaved, print_table
from sklearn import ensemble
from threadpoolctl import threadpool_limits

import tune_forest_rs

LIBRARIES = {"sklearn": ensemble, "ours": tune_forest_rs, "intelex": sklearnex.ensemble}
ORDER_FREE = "`compat=None`"
COMPARED = "ours", ORDER_FREE, "intelex"


def forests_for(table, family, trees):
    return {
        library: getattr(module, table.estimator(family))(trees, n_jobs=1, random_state=0)
        for library, module in LIBRARIES.items()
    }


def assert_equal(forests, X):
    method = "predict_proba" if hasattr(forests["ours"], "predict_proba") else "predict"
    for rows in X[:2000], np.random.default_rng(0).permuted(X[:2000], axis=0):
        ours, theirs = (getattr(forests[library], method)(rows) for library in ("ours", "sklearn"))
        assert np.array_equal(ours, theirs), "the forests differ"


def fit_times(family, table, X, y, trees, rounds):
    forests = forests_for(table, family, trees)
    if table.kind == "float":
        forests[ORDER_FREE] = forests_for(table, family, trees)["ours"].set_params(compat=None)
    times = interleaved({name: partial(f.fit, X, y) for name, f in forests.items()}, rounds)
    assert_equal(forests, X)
    return times


def predict_times(table, X, y, trees, rounds):
    forests = forests_for(table, "RandomForest", trees)
    forests["intelex"].fit(X, y)
    # The same trees as its own fit would give, much sooner.
    forests["sklearn"] = forests["ours"].fit(X, y).to_sklearn()
    assert np.array_equal(forests["ours"].predict(X), forests["sklearn"].predict(X))
    assert_equal(forests, X)
    return interleaved({name: partial(f.predict, X) for name, f in forests.items()}, 5 * rounds)


PARTS = {
    "forests": partial(fit_times, "RandomForest"),
    "extra-trees": partial(fit_times, "ExtraTrees"),
    "predict": predict_times,
}


def cells(ratios):
    return [f"{ratios[name]:.1f}x" if name in ratios else "-" for name in COMPARED]


def summary(label, combine, by_table):
    """Combines the ratios of each contender that ran on every table."""
    shared = set.intersection(*map(set, by_table))
    combined = {name: combine([ratios[name] for ratios in by_table]) for name in shared}
    return f"**{label}**", "", "", "", "", *cells(combined)


def rows(times_of, tables, trees, rounds):
    exact, floats = [], []
    for table in tables:
        X, y = table.encoded()
        times = times_of(table, X, y, trees, rounds)
        ratios = {name: times["sklearn"] / taken for name, taken in times.items()}
        (floats if table.kind == "float" else exact).append(ratios)
        taken = (f"{times[library]:.3g}" for library in ("sklearn", "ours"))
        yield table.name, f"{len(X):,} x {X.shape[1]:,}", table.kind, *taken, *cells(ratios)
    for label, group in ("exact sums", exact), ("float y", floats), ("all", exact + floats):
        if group:
            yield summary(f"geometric mean, {label}", geometric_mean, group)
    yield summary("worst", min, exact + floats)


def main():
    groups = {"tuned": TABLES, "held-out": HELD_OUT}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--tables", nargs="+", choices=[*groups, *BY_NAME], default=list(groups))
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=1, help="five times as many for predict")
    arguments = parser.parse_args()
    chosen = {name: groups[name] for name in arguments.tables if name in groups}
    if named := [BY_NAME[name] for name in arguments.tables if name in BY_NAME]:
        chosen["chosen"] = named
    for part in arguments.parts:
        for label, tables in chosen.items():
            header = f"{part}, {label} tables", "shape", "y", "scikit-learn, s", "ours, s"
            measured = rows(PARTS[part], tables, arguments.trees, arguments.rounds)
            print_table((*header, *COMPARED), measured)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

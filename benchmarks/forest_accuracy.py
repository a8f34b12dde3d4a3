"""Held-out error with `compat=None`, against scikit-learn's trees, on the tables with a float y.

Each seed draws its own split and forests. The default `compat` stands in for scikit-learn, whose
predictions it equals: that is checked on each table's first seed.
"""

import argparse

import numpy as np
from forest_tables import HELD_OUT, TABLES
from measure import print_table
from scipy.stats import sem
from sklearn import ensemble
from sklearn.metrics import root_mean_squared_error

import tune_forest_rs


def errors(name, X, y, seed, trees, most_rows):
    """The errors of scikit-learn's trees and of the order-free ones, on a quarter of the rows."""
    drawn = np.random.default_rng(seed).permutation(len(X))[:most_rows]
    test, train = np.split(drawn, [len(drawn) // 4])

    def predict(module, **params):
        forest = getattr(module, name)(trees, random_state=seed, **params)
        return forest.fit(X[train], y[train]).predict(X[test])

    predictions = predict(tune_forest_rs), predict(tune_forest_rs, compat=None)
    assert seed > 0 or np.array_equal(predictions[0], predict(ensemble)), "the forests differ"
    return [root_mean_squared_error(y[test], predicted) for predicted in predictions]


def change(percents):
    return f"{np.mean(percents):+.3f}% ± {1.96 * sem(percents):.3f}%"


def rows(name, seeds, trees, most_rows):
    changes = []
    for table in (table for table in TABLES + HELD_OUT if table.kind == "float"):
        X, y = table.encoded()
        by_seed = [errors(name, X, y, seed, trees, most_rows) for seed in range(seeds)]
        theirs, ours = np.transpose(by_seed)
        changes.append(100 * (ours / theirs - 1))
        yield table.name, f"{theirs.mean():.5g}", f"{ours.mean():.5g}", change(changes[-1])
    yield "**all**", "", "", change(np.concatenate(changes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--trees", type=int, default=20)
    parser.add_argument("--rows", type=int, default=4000, help="the most to draw from a table")
    arguments = parser.parse_args()
    for name in "RandomForestRegressor", "ExtraTreesRegressor":
        header = name, "RMSE, scikit-learn", "RMSE, `compat=None`", "change, 95% interval"
        print_table(header, rows(name, arguments.seeds, arguments.trees, arguments.rows))

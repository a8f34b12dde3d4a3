"""Forest searches beside optuna-integration over scikit-learn, in CPU time on one thread.

Each pair is checked for equal trials, fold scores and predictions.
"""

import warnings
from functools import partial
from types import SimpleNamespace
from unittest import mock

import numpy as np
import optuna
import optuna_integration
import sklearn.ensemble
from forest_data import table
from measure import interleaved, print_table
from optuna.samplers._tpe import parzen_estimator
from sklearn.datasets import load_diabetes
from threadpoolctl import threadpool_limits

import tune_forest_rs
import tune_sklearn

PEER = (
    optuna_integration.OptunaSearchCV,
    sklearn.ensemble.RandomForestRegressor,
    optuna.distributions.IntDistribution,
)
OURS = tune_sklearn.OptunaSearchCV, tune_forest_rs.RandomForestRegressor, tune_sklearn.Int


def search_of(library, X, n_trees, n_trials, n_folds):
    search, forest, integers = library
    space = {
        "max_depth": integers(2, 16),
        "min_samples_leaf": integers(1, 20),
        "max_features": integers(1, X.shape[1]),
    }
    model = forest(n_estimators=n_trees, random_state=0)
    return search(model, space, n_trials=n_trials, cv=n_folds, random_state=0)


def results(search, X):
    trials = [
        (t.params, {name: score for name, score in t.user_attrs.items() if name.endswith("_score")})
        for t in search.trials_
    ]
    return trials, search.best_params_, search.predict(X).tolist()


def compare(name, X, y, n_trees, n_trials, n_folds, rounds):
    peer, ours = (search_of(side, X, n_trees, n_trials, n_folds) for side in (PEER, OURS))
    taken = interleaved({"peer": partial(peer.fit, X, y), "ours": partial(ours.fit, X, y)}, rounds)
    assert results(ours, X) == results(peer, X), f"{name}: the searches differ"
    distinct = len({tuple(trial.params.values()) for trial in ours.trials_})
    timings = (
        f"{taken['peer']:.2f}",
        f"{taken['ours']:.3f}",
        f"{taken['peer'] / taken['ours']:.1f}x",
    )
    return name, f"{n_trials} ({distinct})", n_folds, n_trees, *timings


def rows():
    X, y = load_diabetes(return_X_y=True)
    yield compare("diabetes", X, y, 100, 10, 5, rounds=3)
    yield compare("diabetes, log(y)", X, np.log(y), 100, 10, 5, rounds=1)
    # Past its ten random trials, Optuna orders equal ints differently from CPU to CPU.
    stable = SimpleNamespace(**vars(np) | {"argsort": partial(np.argsort, kind="stable")})
    with mock.patch.object(parzen_estimator, "np", stable):
        yield compare("20,000 x 20, continuous", *table("continuous"), 5, 50, 3, rounds=1)


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        header = "data", "trials (distinct)", "folds", "trees", "peer, s", "tune, s", "speed-up"
        print_table(header, rows())

"""The cross-validations and searches that are captured, written for either side's classes."""

from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.linear_model import SGDRegressor
from sklearn.model_selection import KFold

SCORINGS = ("r2", "neg_mean_squared_error")
SPLITTERS = {"default": None, "shuffled": KFold(3, shuffle=True, random_state=42)}
FOREST_PARAMS = {"n_estimators": 10, "max_features": 3, "random_state": 1}


def diabetes():
    return load_diabetes(return_X_y=True)


def tied():
    """Few levels a column and float targets: the order of equal rows then shows in the sums."""
    rng = np.random.RandomState(0)
    X = np.column_stack([rng.randint(0, levels, 203) for levels in (2, 3, 5, 8, 12, 1000)])
    return X.astype(float), X[:, 0] * X[:, 2] / 3 + X[:, 3] / 7 + rng.random_sample(203)


def ramp():
    rows = np.arange(30)
    X = np.column_stack([rows / 29.0, rows % 3])
    return X, 2 * X[:, 0] + 0.2 * X[:, 1]


DATA = {"diabetes": diabetes, "tied": tied}
THREE_INTS = {"max_depth": (2, 16), "min_samples_leaf": (1, 20), "max_features": (1, 6)}


class Search(NamedTuple):
    data: object
    bounds: dict
    options: dict
    forest: dict | None
    """The forest's parameters, or None for a linear model that learns through `partial_fit`."""

    @property
    def stable_sort(self):
        """Past its ten random trials, Optuna orders equal ints differently from CPU to CPU."""
        return self.options["n_trials"] > 10

    def build(self, search_class, forest_class, int_class):
        model = forest_class(**self.forest) if self.forest else SGDRegressor(random_state=0)
        space = {name: int_class(*bounds) for name, bounds in self.bounds.items()}
        return search_class(model, space, **self.options)


SEARCHES = {
    "ramp": Search(
        ramp,
        {"max_depth": (2, 8), "min_samples_leaf": (1, 4)},
        {
            "n_trials": 10,
            "random_state": 42,
            "cv": SPLITTERS["shuffled"],
            "scoring": "neg_mean_squared_error",
            "return_train_score": True,
        },
        {"n_estimators": 20, "random_state": 42},
    ),
    "diabetes, 10 trials": Search(
        diabetes, THREE_INTS, {"n_trials": 10, "random_state": 0}, FOREST_PARAMS
    ),
    "diabetes, 40 trials": Search(
        diabetes, THREE_INTS, {"n_trials": 40, "random_state": 1, "cv": 3}, FOREST_PARAMS
    ),
    "tied, 10 trials, subsampled": Search(
        tied, THREE_INTS, {"n_trials": 10, "random_state": 2, "subsample": 0.7}, FOREST_PARAMS
    ),
    "tied, 40 trials": Search(
        tied,
        THREE_INTS,
        {"n_trials": 40, "random_state": 3, "cv": 3, "scoring": "neg_mean_squared_error"},
        FOREST_PARAMS,
    ),
    "partial_fit, 20 trials": Search(
        diabetes,
        {"eta0": (1, 3), "random_state": (0, 1000)},
        {"n_trials": 20, "random_state": 4, "cv": 2, "enable_pruning": True, "max_iter": 5},
        None,
    ),
}


def summary(search, X):
    """All of a fitted search that does not depend on the clock."""
    trials = search.trials_
    scores = [key for key in trials[0].user_attrs if key.endswith("_score")]
    return {
        "params": {name: [t.params[name] for t in trials] for name in trials[0].params},
        "states": "".join(trial.state.name[0] for trial in trials),
        "scores": {key: [float(t.user_attrs[key]) for t in trials] for key in sorted(scores)},
        "best": [search.best_index_, search.best_params_, search.best_score_],
        "sample_indices": search.sample_indices_[:20].tolist(),
        "predictions": search.predict(X[:20]).tolist(),
    }

"""The cost of a candidate when fitting is nearly free: Ridge on diabetes, five folds."""

import warnings
from functools import partial

import optuna
import optuna_integration
from measure import interleaved, print_table
from scipy.stats import loguniform
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import RandomizedSearchCV
from threadpoolctl import threadpool_limits

from tune_sklearn import OptunaSearchCV

X, y = load_diabetes(return_X_y=True)
SPACE = {"alpha": loguniform(1e-4, 100)}


def row(n):
    ours = partial(OptunaSearchCV, Ridge(), SPACE, n_trials=n, random_state=0)
    theirs = {"alpha": optuna.distributions.FloatDistribution(1e-4, 100, log=True)}
    searches = {
        "randomized": RandomizedSearchCV(Ridge(), SPACE, n_iter=n, random_state=0),
        "original": optuna_integration.OptunaSearchCV(Ridge(), theirs, n_trials=n, random_state=0),
        "default": ours(),
        "tpe": ours(sampler="tpe"),
    }
    work = {name: partial(search.fit, X, y) for name, search in searches.items()}
    taken = interleaved(work, rounds=max(3, 300 // n))
    return n, *(f"{1000 * t / n:.2f} ({t / taken['randomized']:.2f})" for t in taken.values())


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    print("CPU milliseconds for each candidate, and the ratio to RandomizedSearchCV.\n")
    with threadpool_limits(1):
        peers = "RandomizedSearchCV", "optuna-integration"
        print_table(("candidates", *peers, "tune", 'tune, sampler="tpe"'), map(row, (10, 100, 400)))

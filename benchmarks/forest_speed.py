"""Fit and predict times of the forests beside scikit-learn and scikit-learn-intelex."""

import time
from functools import partial

import numpy as np
import sklearnex.ensemble
from forest_data import table
from measure import interleaved, print_table
from sklearn import ensemble
from sklearn.datasets import load_diabetes

import tune_forest_rs

LIBRARIES = {"sklearn": ensemble, "ours": tune_forest_rs, "intelex": sklearnex.ensemble}
REGRESSOR, CLASSIFIER = "RandomForestRegressor", "RandomForestClassifier"


def classes(kind, count=2):
    X, y = table(kind)
    return X, np.searchsorted(np.quantile(y, np.arange(1, count) / count), y)


def fit_cases():
    """Each case's label, estimator, data, tree count and other parameters."""
    X, y = continuous = table("continuous")
    diabetes = load_diabetes(return_X_y=True)
    coded = table("all")
    with_nan = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)
    yield "continuous", REGRESSOR, continuous, 20, {}
    yield "half the columns low-cardinality", REGRESSOR, table("half"), 20, {}
    yield "all columns rounded", REGRESSOR, table("rounded"), 10, {}
    yield "all low-cardinality", REGRESSOR, coded, 10, {}
    yield "all low-cardinality, integer y", REGRESSOR, (coded[0], coded[1].round()), 10, {}
    yield "diabetes", REGRESSOR, diabetes, 100, {}
    yield "diabetes, log(y)", REGRESSOR, (diabetes[0], np.log(diabetes[1])), 100, {}
    yield "`max_features=4`", REGRESSOR, continuous, 10, {"max_features": 4}
    yield "`min_samples_leaf=5`", REGRESSOR, continuous, 5, {"min_samples_leaf": 5}
    yield "10% NaN", REGRESSOR, (with_nan, y), 3, {}
    yield "two outputs", REGRESSOR, (X, np.column_stack([y, X[:, 9] + X[:, 3]])), 3, {}
    yield "`poisson`", REGRESSOR, (X, np.abs(y)), 2, {"criterion": "poisson"}
    fewer = table("continuous", 5000)
    yield "`absolute_error`, 5,000 rows", REGRESSOR, fewer, 2, {"criterion": "absolute_error"}
    yield "classifier", CLASSIFIER, classes("continuous"), 20, {}
    yield "classifier, all low-cardinality", CLASSIFIER, classes("all"), 20, {}
    yield "classifier, 5 classes", CLASSIFIER, classes("continuous", 5), 10, {}
    yield "classifier, `entropy`", CLASSIFIER, classes("continuous"), 10, {"criterion": "entropy"}
    yield "extra trees regressor", "ExtraTreesRegressor", continuous, 10, {}
    yield "extra trees classifier", "ExtraTreesClassifier", classes("continuous"), 20, {}


def fit_row(label, name, data, trees, params):
    X, y = data
    forests = {
        library: getattr(module, name)(trees, n_jobs=1, random_state=0, **params)
        for library, module in LIBRARIES.items()
    }
    # For these, intelex only calls scikit-learn.
    if "criterion" in params or y.ndim > 1 or np.isnan(X).any():
        del forests["intelex"]
    times = interleaved({library: partial(f.fit, X, y) for library, f in forests.items()})
    unseen = X[::-1] / 2
    assert np.array_equal(forests["ours"].predict(unseen), forests["sklearn"].predict(unseen))
    per_tree = [f"{1000 * times[library] / trees:.3g}" for library in ("sklearn", "ours")]
    return label, trees, *per_tree, *speed_ups(times)


def speed_ups(times):
    return [
        f"{times['sklearn'] / times[library]:.1f}x" if library in times else "-"
        for library in ("ours", "intelex")
    ]


def repeat(calls, work, *arguments):
    for _ in range(calls):
        work(*arguments)


def predict_rows():
    X, y = table("continuous")
    unseen = np.random.default_rng(1).normal(size=X.shape)
    forests = {
        library: getattr(module, REGRESSOR)(20, n_jobs=1, random_state=0).fit(X, y)
        for library, module in LIBRARIES.items()
    }
    for rows, calls in ((20_000, 2), (100, 50), (1, 100)):
        work = {
            name: partial(repeat, calls, f.predict, unseen[:rows]) for name, f in forests.items()
        }
        times = interleaved(work, rounds=9)
        per_call = [f"{1000 * times[library] / calls:.3g}" for library in ("sklearn", "ours")]
        yield f"{rows:,}", *per_call, *speed_ups(times)


def thread_rows():
    """scikit-learn's own gain shows what the machine's second core is worth."""
    X, y = table("continuous")
    for label, module, trees in ("ours", tune_forest_rs, 60), ("scikit-learn", ensemble, 6):
        forest = partial(getattr(module, REGRESSOR), trees, random_state=0)
        work = {jobs: partial(forest(n_jobs=jobs).fit, X, y) for jobs in (1, 2)}
        times = interleaved(work, rounds=7, clock=time.perf_counter)
        yield label, trees, f"{times[1]:.2f}", f"{times[2]:.2f}", f"{times[1] / times[2]:.2f}x"


if __name__ == "__main__":
    ratios = ["speed-up", "intelex's speed-up"]
    header = ["fit", "trees", "scikit-learn, ms per tree", "ours, ms per tree", *ratios]
    print_table(header, (fit_row(*case) for case in fit_cases()))
    print_table(["rows predicted", "scikit-learn, ms", "ours, ms", *ratios], predict_rows())
    print_table(["fit", "trees", "one thread, s", "two threads, s", "speed-up"], thread_rows())

"""Runs one action of a forest with ever more memory to spare, and prints how each try ends.

Each try has a forked process to itself, so that an abort shows as an exit code.
"""

import contextlib
import json
import os
import pickle
import resource
import sys
from pathlib import Path

import numpy as np

from tune_forest_rs import ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor

OUT_OF_MEMORY = 3
MOST_SPARE = 2**26
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(6000, 12)).astype(np.float32)
X[:, 4:] = X[:, 4:] > 1
Y = X[:, 0] + X[:, 5] + RANDOM.normal(size=len(X))


def fit(forest_type, y, X=X, **params):
    return lambda: forest_type(2, random_state=0, **params).fit(X, y).predict(X[:9]).tobytes()


def sparse_fit():
    from scipy.sparse import csr_array

    wide = csr_array(X)
    wide.resize(len(X), 20_000)  # Its dense form would take 480 MB.
    return fit(RandomForestClassifier, Y > 0, wide)


def use(action):
    forest = RandomForestRegressor(2, random_state=0).fit(X, Y)
    stored, rows = pickle.dumps(forest), np.tile(X, (4, 1))
    return lambda: action(forest, stored, rows)


ACTIONS = {
    "fit float y": lambda: fit(RandomForestRegressor, Y),
    "fit order-free": lambda: fit(RandomForestRegressor, Y, compat=None, max_leaf_nodes=999),
    "fit classes": lambda: fit(RandomForestClassifier, Y.round() % 5, criterion="entropy"),
    "fit extra trees": lambda: fit(ExtraTreesClassifier, Y > 0, ccp_alpha=1e-5),
    "fit medians": lambda: fit(RandomForestRegressor, Y, criterion="absolute_error", max_depth=2),
    "fit categories": lambda: fit(RandomForestRegressor, Y, categorical_features=[4, 5]),
    "fit sparse": sparse_fit,
    "dumps": lambda: use(lambda forest, stored, rows: pickle.dumps(forest)),
    "loads": lambda: use(lambda forest, stored, rows: len(pickle.loads(stored))),
    "predict": lambda: use(lambda forest, stored, rows: forest.predict(rows).sum()),
    "apply": lambda: use(lambda forest, stored, rows: forest.apply(rows).sum()),
    "fit on threads": lambda: fit(RandomForestRegressor, Y.round(), n_jobs=2),
    "decision_path": lambda: use(lambda forest, stored, rows: forest.decision_path(X)[0].nnz),
}


def attempt(action, expected, spare):
    """0 if the action gives its result, and OUT_OF_MEMORY if it raises and works afterwards."""
    _, hard = resource.getrlimit(resource.RLIMIT_AS)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used, hard))
    # Otherwise the allocator would serve the action from what earlier ones have freed.
    ballast = None
    for size in 2**20, 2**16, 2**12:
        with contextlib.suppress(MemoryError):
            while True:
                ballast = ballast, np.empty(size, np.uint8)
    resource.setrlimit(resource.RLIMIT_AS, (used + spare, hard))
    try:
        result = action()
    except MemoryError:
        result = MemoryError
    resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
    if result is MemoryError:
        return OUT_OF_MEMORY if action() == expected else 1
    return int(result != expected)


def endings(action):
    """The exit codes, up to the first try that has enough."""
    expected, spare, codes = action(), 0, []
    while set(codes) <= {OUT_OF_MEMORY} and spare < MOST_SPARE:
        if (child := os.fork()) == 0:
            code = 1
            try:
                code = attempt(action, expected, spare)
            finally:
                os._exit(code)
        codes.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        spare += 2**17 + spare // 4
    return codes


if __name__ == "__main__":
    print(json.dumps({name: endings(ACTIONS[name]()) for name in sys.argv[1:]}))

"""The tables that the forest benchmarks fit. Running this file does nothing."""

import numpy as np

LEVELS = (2, 3, 5, 8, 12)


def table(kind: str, rows: int = 20_000, features: int = 20) -> tuple[np.ndarray, np.ndarray]:
    """Standard normal columns and a noisy, nonlinear float target.

    `kind` is "continuous", "rounded" (to two decimals), or "half" or "all" for how many of the
    columns are replaced by integers with 2 to 12 levels.
    """
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features))
    if kind == "rounded":
        X = X.round(2)
    coded = {"half": range(1, features, 2), "all": range(features)}.get(kind, ())
    for turn, column in enumerate(coded):
        X[:, column] = random.integers(LEVELS[turn % len(LEVELS)], size=rows)
    z = ((X[:, :7] - X[:, :7].mean(axis=0)) / X[:, :7].std(axis=0)).T
    y = 3 * np.sin(z[0] * z[1]) + 2 * z[2] ** 2 + 2 * z[3] + z[4] + 0.5 * z[5] * z[6]
    return X, y + random.normal(size=rows)

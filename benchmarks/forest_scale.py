"""Time and peak memory on long and on wide data. Each fit runs in a process of its own (Linux)."""

from forest_data import table
from measure import in_new_process, print_table, seconds_and_memory
from sklearn import ensemble

import tune_forest_rs

CASES = [
    ("RandomForestRegressor", 200_000, 20, 5),
    ("RandomForestClassifier", 200_000, 20, 10),
    ("RandomForestRegressor", 2000, 2000, 5),
    ("RandomForestClassifier", 2000, 2000, 100),
]


def fit(ours, name, rows, features, trees):
    """The fit's CPU seconds, the process's peak memory during it, and how much of that it added."""
    X, y = table("continuous", rows, features)
    y = y > y.mean() if name.endswith("Classifier") else y
    forest = getattr(tune_forest_rs if ours else ensemble, name)(trees, random_state=0)
    return seconds_and_memory(lambda: forest.fit(X, y)), forest.predict(X[:500] / 2).tolist()


def row(name, rows, features, trees):
    (theirs, expected), (ours, predicted) = (
        in_new_process(fit, is_ours, name, rows, features, trees) for is_ours in (False, True)
    )
    assert predicted == expected
    return (
        f"{name.removeprefix('RandomForest').lower()}, {rows:,} x {features:,}, {trees} trees",
        f"{theirs[0]:.1f} / {ours[0]:.2f} = {theirs[0] / ours[0]:.1f}x",
        *(f"{ours[at]:.0f} / {theirs[at]:.0f} = {ours[at] / theirs[at]:.2f}x" for at in (1, 2)),
    )


if __name__ == "__main__":
    header = [
        "fit",
        "seconds, scikit-learn / ours",
        "peak MiB, ours / scikit-learn",
        "MiB added by the fit, ours / scikit-learn",
    ]
    print_table(header, (row(*case) for case in CASES))

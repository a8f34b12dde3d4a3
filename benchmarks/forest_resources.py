"""What a second thread gains on real tables, and the peak memory of a fit on them (Linux)."""

import argparse
import time
from functools import partial

import numpy as np
from forest_tables import BY_NAME
from measure import in_new_process, interleaved, print_table, seconds_and_memory
from sklearn import ensemble

import tune_forest_rs


def thread_row(table, trees, rounds):
    """scikit-learn's own gain, on a tenth of the trees, shows what the second core is worth."""
    X, y = table.encoded()
    cells = []
    for module, count in (tune_forest_rs, trees), (ensemble, 2 * max(1, trees // 20)):
        forest = partial(getattr(module, table.estimator()), count, random_state=0)
        work = {jobs: partial(forest(n_jobs=jobs).fit, X, y) for jobs in (1, 2)}
        times = interleaved(work, rounds, clock=time.perf_counter)
        cells.append(f"{times[1]:.2f} / {times[2]:.2f} = {times[1] / times[2]:.2f}x")
    return table.name, *cells


def fit(ours, name, X, y, trees):
    forest = getattr(tune_forest_rs if ours else ensemble, name)(trees, random_state=0)
    _, *memory = seconds_and_memory(partial(forest.fit, X, y))
    return memory, forest.predict(X[:2000])


def memory_row(table, trees):
    X, y = table.encoded()
    (theirs, expected), (ours, predicted) = (
        in_new_process(fit, is_ours, table.estimator(), X, y, trees) for is_ours in (False, True)
    )
    assert np.array_equal(predicted, expected), "the forests differ"
    pairs = zip(ours, theirs, strict=True)
    return table.name, *(f"{our:.0f} / {their:.0f} = {our / their:.2f}x" for our, their in pairs)


if __name__ == "__main__":
    usual = ["diamonds", "grants_other", "hotel_rates"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=BY_NAME, default=usual)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    tables = [BY_NAME[name] for name in arguments.tables]
    header = "fit", "ours, s, one thread / two", "scikit-learn, s, one thread / two"
    print_table(header, (thread_row(table, arguments.trees, arguments.rounds) for table in tables))
    header = "fit", "peak MiB, ours / scikit-learn", "MiB added by the fit, ours / scikit-learn"
    print_table(header, (memory_row(table, arguments.trees) for table in tables))

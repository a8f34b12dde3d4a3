"""Interrupts, threads and forks."""

import multiprocessing
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tune_forest_rs import ExtraTreesRegressor, RandomForestRegressor

X = np.random.default_rng(0).normal(size=(300, 4))
Y = X[:, 0] * X[:, 1]


def predictions(n_jobs=2):
    return RandomForestRegressor(80, n_jobs=n_jobs, random_state=0).fit(X, Y).predict(X)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    "forest",
    [
        RandomForestRegressor(2, bootstrap=False, criterion="absolute_error"),
        ExtraTreesRegressor(1_000_000, max_depth=1),
    ],
    ids=["within one tree", "among many trees"],
)
def test_ctrl_c_stops_a_long_fit_and_keeps_the_old_trees(forest, n_jobs):
    trees = forest.n_estimators
    before = forest.set_params(n_estimators=2, n_jobs=n_jobs).fit(X, Y).predict(X)
    # Alternating targets make every split take off one row, so a fit would run for minutes.
    rows = np.arange(200_000)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    started = time.process_time()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            forest.set_params(n_estimators=trees).fit(rows[:, np.newaxis], rows % 2)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    # Python raises after a fit that ignored the signal, too.
    assert time.process_time() - started < 10
    np.testing.assert_array_equal(forest.predict(X), before)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_fits_after_its_parent_has_used_threads():
    expected = predictions()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(predictions).get(timeout=60), expected)


def test_python_threads_can_fit_at_once():
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(predictions, [1, 2, 1]))
    np.testing.assert_array_equal(results, [predictions()] * 3)


def test_fitting_a_very_deep_tree_needs_no_stack():
    rows = np.arange(5000)
    forest = RandomForestRegressor(1, bootstrap=False, ccp_alpha=1e-12)
    previous = threading.stack_size(128 * 1024)
    try:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(forest.fit, rows[:, np.newaxis], rows % 2).result()
    finally:
        threading.stack_size(previous)
    assert forest._trees.depth(0) == len(rows) - 1
    np.testing.assert_array_equal(forest.predict(rows[:, np.newaxis]), rows % 2)

"""compat=None, whose sums do not depend on the order of the rows."""

import math
import pickle

import numpy as np
import pytest

from tune_forest_rs import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

each_regressor = pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
RANDOM = np.random.default_rng(0)
X = np.column_stack(
    [RANDOM.normal(size=600), RANDOM.integers(5, size=(600, 3)), RANDOM.random((600, 6)) < 0.1]
)
Y = X[:, 0] + X[:, 1] / 3 + 2 * X[:, 5] + RANDOM.normal(size=600) / 3
TARGETS = {
    "plain": Y,
    "far from zero": Y + 1e9,
    "tiny": Y * 1e-5,
    "huge": Y * 1e40,
    "one outlier": np.where(np.arange(600) == 7, 1e9, Y),
}


@each_regressor
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("limit", [{}, {"min_samples_leaf": 7}, {"max_leaf_nodes": 20}], ids=str)
def test_a_leaf_holds_the_mean_of_its_rows(kind, target, limit):
    y = TARGETS[target]
    forest = kind(1, bootstrap=True, random_state=0, compat=None, **limit).fit(X, y)
    (drawn,) = forest.estimators_samples_
    leaves, predicted = forest.apply(X[drawn])[:, 0], forest.predict(X[drawn])
    assert len(set(leaves)) >= 20
    for leaf in set(leaves):
        targets = y[drawn][leaves == leaf]
        error = predicted[leaves == leaf][0] - math.fsum(targets) / len(targets)
        assert abs(error) <= 1e-14 * np.abs(targets).max() + 1e-22 * np.abs(y).max()


@each_regressor
def test_the_order_of_the_rows_changes_nothing(kind):
    weights, order = np.arange(600) % 3, RANDOM.permutation(600)
    forest = kind(5, bootstrap=False, random_state=0, compat=None)
    unseen = RANDOM.permuted(X, axis=0)
    expected = forest.fit(X, Y, weights).predict(unseen)
    shuffled = forest.fit(X[order], Y[order], weights[order]).predict(unseen)
    np.testing.assert_array_equal(shuffled, expected)


@each_regressor
def test_held_out_error_is_level_with_the_defaults(kind):
    def error(compat):
        forest = kind(200, random_state=0, compat=compat).fit(X[:400], Y[:400])
        return np.std(forest.predict(X[400:]) - Y[400:])

    assert error(None) == pytest.approx(error("sklearn-1.9"), rel=0.02)


@pytest.mark.parametrize(
    "kind",
    [RandomForestRegressor, ExtraTreesRegressor, RandomForestClassifier, ExtraTreesClassifier],
)
def test_exact_sums_give_the_default_trees(kind):
    ours, default = (
        kind(3, random_state=0, **compat).fit(X, Y.round()) for compat in ({"compat": None}, {})
    )
    assert pickle.dumps(ours._trees) == pickle.dumps(default._trees)


@pytest.mark.parametrize(
    ("params", "y", "weights"),
    [
        ({"criterion": "poisson"}, np.abs(Y), None),
        ({"criterion": "absolute_error"}, Y, None),
        ({}, np.column_stack([Y, Y**2]), None),
        ({"bootstrap": False}, Y, RANDOM.random(600)),
        ({}, Y * 1e120, None),
    ],
)
def test_what_has_no_order_free_sums_gives_the_default_trees(params, y, weights):
    ours, default = (
        RandomForestRegressor(2, random_state=0, **params, **compat).fit(X, y, weights)
        for compat in ({"compat": None}, {})
    )
    assert pickle.dumps(ours._trees) == pickle.dumps(default._trees)


def test_it_survives_a_pickle_a_warm_start_and_threads():
    forest = RandomForestRegressor(2, warm_start=True, random_state=0, compat=None).fit(X, Y)
    loaded = pickle.loads(pickle.dumps(forest))
    assert loaded.get_params()["compat"] is None
    assert "compat=None" in repr(loaded)
    loaded.set_params(n_estimators=6, n_jobs=2).fit(X, Y)
    expected = RandomForestRegressor(6, random_state=0, compat=None).fit(X, Y)
    np.testing.assert_array_equal(loaded.predict(X / 2), expected.predict(X / 2))

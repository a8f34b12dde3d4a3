"""Rows reach the leaves that a plain walk finds, however many of them come together."""

import numpy as np
import pytest

from tune_forest_rs import ExtraTreesClassifier, RandomForestRegressor


def table(random, rows, missing):
    """Mostly small whole numbers, which prediction packs, and columns that only look so."""
    counts = [random.integers(levels, size=rows) for levels in (1, 2, 3, 5, 17, 128, 256, 257)]
    columns = [
        *(random.random((19, rows)) < 0.2),
        *counts,
        *(count % 4 for count in counts),
        random.integers(-1, 3, size=rows),
        random.integers(4, size=rows) / 2,
        random.choice([0.0, -0.0, 1.0], rows),
        random.choice([0, 1, 2**23, 2**24, 3e38, -3e38], rows),
        random.normal(size=rows),
    ]
    X = np.column_stack(columns)
    X[:, [3, 22, -1]] += np.where(random.random((rows, 3)) < missing, np.nan, 0)
    return X


def walked(forest, index, X):
    tree, nodes = forest._trees.arrays(index), np.zeros(len(X), dtype=int)
    while (moving := np.flatnonzero(tree["children_left"][nodes] >= 0)).size:
        at = nodes[moving]
        values = X[moving, tree["feature"][at]].astype(np.float32)
        nan_goes_left = tree["missing_go_to_left"][at] == 1
        left = np.where(np.isnan(values), nan_goes_left, values <= tree["threshold"][at])
        nodes[moving] = np.where(left, tree["children_left"][at], tree["children_right"][at])
    return nodes


@pytest.mark.parametrize("forest_type", [RandomForestRegressor, ExtraTreesClassifier])
@pytest.mark.parametrize("missing", [0, 0.1])
# The trees' thresholds may lie below or above all that a packed column holds.
@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (1, -2), (0.5, 0), (1, 300)])
def test_any_number_of_rows_reaches_the_leaves_of_a_plain_walk(forest_type, missing, factor, shift):
    random = np.random.default_rng(0)
    X = table(random, 700, missing) * factor
    X[::2] += shift
    y = random.integers(3, size=len(X))
    forest = forest_type(5, random_state=0).fit(X, y)
    for rows in 1, 63, 300, 513, 1500:
        unseen = table(random, rows, random.choice([0, 0.1]))
        expected = np.column_stack([walked(forest, index, unseen) for index in range(5)])
        np.testing.assert_array_equal(forest.apply(unseen), expected)


def test_rows_in_several_batches_keep_their_places():
    random = np.random.default_rng(0)
    X = table(random, 100, 0.1)
    forest = RandomForestRegressor(5, random_state=0).fit(X, random.normal(size=100))
    order = random.integers(100, size=70_000)
    np.testing.assert_array_equal(forest.predict(X[order]), forest.predict(X)[order])

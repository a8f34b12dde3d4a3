"""Data in the forms that users hold, and errors that name what is wrong."""

from decimal import Decimal

import numpy as np
import pytest

from tune_forest_rs import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor

X = np.random.default_rng(0).integers(9, size=(40, 3)).astype(float)
Y = X[:, 0] + np.arange(40) % 3
LABELS = np.arange(40) % 3


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


def with_cell(array, value):
    array = array.astype(object if isinstance(value, str) else float)
    array.flat[5] = value
    return array


@pytest.mark.parametrize("forest_type", [RandomForestRegressor, ExtraTreesRegressor])
@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        read_only,
        unaligned,
        lambda array: np.repeat(array, 2, axis=0)[::2],
        lambda array: array[::-1].copy()[::-1],
        *(lambda array, t=t: array.astype(t) for t in ("f2", "f4", ">f8", "g", "i1", "u8", "O")),
    ],
)
def test_any_form_of_the_same_numbers_gives_the_same_forest(forest_type, form):
    expected = forest_type(3, random_state=0).fit(X, Y).predict(X)
    forest = forest_type(3, random_state=0).fit(form(X), form(Y))
    np.testing.assert_array_equal(forest.predict(form(X)), expected)


@pytest.mark.parametrize(
    "classes", [["a", "b", "c"], [-5, 0, 2**40], [1.0, 2.0, 7.0], np.array([1, 2, 3], dtype=object)]
)
def test_labels_come_back_as_they_were_given(classes):
    y = np.asarray(classes)[LABELS]
    forest = RandomForestClassifier(3, bootstrap=False).fit(np.arange(40)[:, np.newaxis], y)
    assert forest.classes_.tolist() == list(classes)
    assert forest.predict(np.arange(40)[:, np.newaxis]).tolist() == y.tolist()


def test_numpy_scalars_and_limits_beyond_any_data_are_accepted():
    expected = RandomForestRegressor(3, min_samples_leaf=2, random_state=0).fit(X, Y).predict(X)
    forest = RandomForestRegressor(
        np.int8(3),
        min_samples_leaf=np.uint8(2),
        max_features=np.float32(1),
        max_depth=10**30,
        bootstrap=np.True_,
        n_jobs=10**9,
        random_state=np.int64(0),
    )
    np.testing.assert_array_equal(forest.fit(X, Y).predict(X), expected)


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "n_estimators": [0, 2.0, "3", None, 10**12],
        "criterion": ["gini", None, ["squared_error"]],
        "max_depth": [0, 2.5],
        "min_samples_split": [1, 1.5, np.nan],
        "min_samples_leaf": [0, 1.0],
        "min_weight_fraction_leaf": [-0.1, 0.6],
        "max_features": [0, 0.0, 1.1, "auto", np.ones(2)],
        "max_leaf_nodes": [1, 4.0],
        "min_impurity_decrease": [-1, np.nan, 10**400],
        "bootstrap": ["yes", 1],
        "oob_score": ["r2"],
        "n_jobs": [0, 1.5],
        "random_state": [-1, 2**32, "0", np.random.default_rng(0)],
        "verbose": [-1],
        "warm_start": [None],
        "ccp_alpha": [-1.0, np.inf],
        "max_samples": [0, -0.5, np.inf, 2**40, 1e300],
        "monotonic_cst": [[1, 0], [2, 0, 0], "abc", [[1], [0], [0]], {"a": 1}],
        "compat": ["sklearn-1.7", "None", False, ["sklearn-1.9"]],
    }.items(),
)
def test_a_bad_parameter_is_named(name, values):
    for value in values:
        with pytest.raises(ValueError, match=name):
            RandomForestRegressor(**{name: value}).fit(X, Y)


@pytest.mark.parametrize(
    ("params", "arguments", "message"),
    [
        ({}, (with_cell(X, np.inf), Y), "X contains infinity"),
        ({}, (with_cell(X, -1e39), Y), "too large for dtype"),
        ({}, (with_cell(X, "text"), Y), "X must hold numbers"),
        ({}, (X.astype("M8[D]"), Y), "X must hold numbers"),
        ({}, (np.ma.masked_less(X, 1), Y), "X has masked cells"),
        ({}, (X, Y, np.resize([1, -1], 40)), "non-zero sum"),
        ({}, (X * 1j, Y), "Complex data"),
        ({}, (X[:0], Y[:0]), r"0 sample\(s\)"),
        ({}, (X[:, :0], Y), r"0 feature\(s\)"),
        ({}, (X[:, 0], Y), "X must be 2D"),
        ({}, (None, Y), "X must be 2D"),
        ({}, ([[1, 2], [3]], [1, 2]), "X is not rectangular"),
        ({}, (X, None), "requires y"),
        ({}, (X, Y[:-1]), r"y must have shape \(40,\)"),
        ({}, (X, np.zeros((40, 0))), "y must have shape"),
        ({}, (X, with_cell(Y, np.nan)), "y contains NaN"),
        ({}, (X, Y, np.ones(3)), "sample_weight must be a number or have shape"),
        ({}, (X, Y, np.zeros(40)), "non-zero"),
        ({}, (X, Y, with_cell(Y, np.nan)), "sample_weight contains NaN"),
        ({}, (X, Y, with_cell(Y, -1)), "cannot be negative"),
        ({}, (X, Y, np.full(40, 1e308)), "positive, finite total"),
        ({"criterion": "poisson"}, (X, Y - 3), "never negative"),
        ({"bootstrap": False, "max_samples": 5}, (X, Y), "max_samples needs bootstrap"),
        ({"bootstrap": False, "oob_score": True}, (X, Y), "oob_score needs bootstrap"),
        ({"monotonic_cst": [1, 0, 0]}, (X, X), "several outputs"),
        ({"compat": "sklearn-1.8"}, (with_cell(X, np.nan), Y), "NaN.*sklearn-1.8"),
        ({"compat": "sklearn-1.8", "criterion": "friedman_mse"}, (X, Y), "friedman_mse"),
        ({"compat": "sklearn-1.8", "max_samples": 41}, (X, Y), "max_samples cannot exceed"),
    ],
)
def test_a_bad_fit_is_explained_and_loses_nothing(params, arguments, message):
    forest = RandomForestRegressor(2, random_state=0).fit(X, Y)
    before = forest.predict(X)
    with pytest.raises(ValueError, match=message):
        forest.set_params(**params).fit(*arguments)
    np.testing.assert_array_equal(forest.predict(X), before)


@pytest.mark.parametrize(
    ("params", "y", "message"),
    [
        ({}, Y + 0.5, "Unknown label type: continuous"),
        ({}, np.array(["a", 1] * 20, dtype=object), "only strings or only numbers"),
        ({}, [Decimal("0.5")] * 40, "Unknown label type: continuous"),
        ({"class_weight": "even"}, LABELS, "class_weight"),
        ({"class_weight": {0: 1, 7: 2}}, LABELS, r"\[1, 2\], are not in class_weight"),
        ({"class_weight": {0: "heavy"}}, LABELS, "class_weight must give each class a number"),
        ({"class_weight": {0: np.nan}}, LABELS, "class_weight"),
        ({"class_weight": {0: 2}}, X, "one dict for each of the 3 outputs"),
        ({"monotonic_cst": [1, 0, 0]}, LABELS, "more than two classes"),
        ({"oob_score": True}, X, "two classes"),
    ],
)
def test_a_bad_classifier_fit_is_explained(params, y, message):
    with pytest.raises(ValueError, match=message):
        RandomForestClassifier(2, **params).fit(X, y)


def test_bad_input_after_the_fit_is_explained():
    with pytest.raises(ValueError, match="not fitted"):
        RandomForestClassifier().predict(X)
    forest = RandomForestClassifier(2).fit(X, LABELS)
    with pytest.raises(ValueError, match="X has 2 features, but RandomForestClassifier is expec"):
        forest.predict(X[:, :2])
    with pytest.raises(ValueError, match="infinity"):
        forest.predict(with_cell(X, np.inf))
    with pytest.raises(ValueError, match="y has 3 outputs"):
        forest.score(X, X)
    with pytest.raises(ValueError, match="another type"):
        forest.score(X, LABELS.astype(str))
    with pytest.raises(ValueError, match="must keep the classes"):
        forest.set_params(n_estimators=3, warm_start=True).fit(X, LABELS + 1)


def test_a_tree_whose_rows_all_weigh_nothing_is_refused():
    forest = RandomForestRegressor(20, compat="sklearn-1.8", random_state=0)
    with pytest.raises(ValueError, match="only rows whose sample_weight is 0"):
        forest.fit(X, Y, np.arange(40) == 0)


def test_friedman_mse_is_squared_error_with_a_warning():
    with pytest.warns(FutureWarning, match="friedman_mse"):
        forest = RandomForestRegressor(2, criterion="friedman_mse", random_state=0).fit(X, Y)
    expected = RandomForestRegressor(2, random_state=0).fit(X, Y).predict(X)
    np.testing.assert_array_equal(forest.predict(X), expected)

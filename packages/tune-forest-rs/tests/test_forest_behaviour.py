"""What the forests compute, with NumPy alone."""

import numpy as np
import pytest

import tune_forest_rs
from tune_forest_rs import ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor

each_forest = pytest.mark.parametrize(
    "forest_type", [getattr(tune_forest_rs, name) for name in tune_forest_rs.__all__]
)
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 5)).round(1)
Y = 2 * X[:, 0] + RANDOM.normal(size=400) / 4


def target(forest_type):
    return Y > 0 if "Classifier" in forest_type.__name__ else Y


@pytest.mark.parametrize(
    ("criterion", "expected"), [("squared_error", [2, 22]), ("absolute_error", [1, 20])]
)
def test_a_stump_predicts_each_sides_mean_or_median(criterion, expected):
    forest = RandomForestRegressor(1, criterion=criterion, max_depth=1, bootstrap=False)
    forest.fit([[0], [1], [2], [3], [4], [5]], [1, 1, 4, 20, 20, 26])
    assert forest.predict([[2.5], [2.5001]]).tolist() == expected


def test_missing_values_go_to_the_side_that_suits_them():
    forest = RandomForestRegressor(1, max_depth=1, bootstrap=False)
    forest.fit([[0], [np.nan], [5], [6], [7]], [1, 1, 9, 9, 9])
    assert forest.predict([[np.nan], [6]]).tolist() == [1, 9]


@each_forest
def test_learns_the_feature_that_matters(forest_type):
    y = target(forest_type)
    forest = forest_type(30, bootstrap=True, oob_score=True, random_state=0).fit(X[:300], y[:300])
    assert min(forest.score(X[300:], y[300:]), forest.oob_score_) > 0.85
    assert forest.feature_importances_[0] > 0.6
    assert forest.feature_importances_.sum() == pytest.approx(1)
    assert forest.apply(X).shape == (400, len(forest))


@each_forest
@pytest.mark.parametrize("n_jobs", [2, 5, -1])
def test_every_thread_count_gives_the_same_bits(forest_type, n_jobs):
    params = {"n_estimators": 60, "bootstrap": True, "oob_score": True, "random_state": 0}
    one = forest_type(**params).fit(X, target(forest_type))
    many = forest_type(**params, n_jobs=n_jobs).fit(X, target(forest_type))
    rows = np.random.default_rng(1).normal(size=(1001, 5))
    predict = "predict_proba" if hasattr(one, "classes_") else "predict"
    np.testing.assert_array_equal(getattr(many, predict)(rows), getattr(one, predict)(rows))
    np.testing.assert_array_equal(many.apply(rows), one.apply(rows))
    assert many.oob_score_ == one.oob_score_


def test_a_seed_a_random_state_and_the_global_generator_agree():
    expected = RandomForestRegressor(3, random_state=5).fit(X, Y).predict(X)
    np.random.seed(5)
    for random_state in (None, np.random.RandomState(5), np.uint8(5)):
        forest = RandomForestRegressor(3, random_state=random_state).fit(X, Y)
        np.testing.assert_array_equal(forest.predict(X), expected)


def test_a_warm_start_equals_one_fit():
    forest = RandomForestRegressor(3, warm_start=True, random_state=0).fit(X, Y)
    forest.set_params(n_estimators=8).fit(X, Y)
    expected = RandomForestRegressor(8, random_state=0).fit(X, Y).predict(X)
    np.testing.assert_array_equal(forest.predict(X), expected)
    with pytest.warns(UserWarning, match="no new trees"):
        forest.fit(X, Y)
    with pytest.raises(ValueError, match="n_estimators=2 cannot be below the 8 trees"):
        forest.set_params(n_estimators=2).fit(X, Y)
    with pytest.raises(ValueError, match="as many features"):
        forest.set_params(n_estimators=9).fit(X[:, :2], Y)


def test_verbose_reports_progress_and_changes_nothing(capsys):
    forest = RandomForestRegressor(25, verbose=1, random_state=0).fit(X, Y)
    assert capsys.readouterr().err.splitlines()[-1] == "[RandomForestRegressor] 25 of 25 trees"
    expected = RandomForestRegressor(25, random_state=0).fit(X, Y).predict(X)
    np.testing.assert_array_equal(forest.predict(X), expected)


def test_a_monotonic_constraint_holds_against_the_data():
    forest = RandomForestRegressor(10, monotonic_cst=[0, -1, 0, 0, 0], random_state=0)
    forest.fit(X, Y + np.sin(3 * X[:, 1]))
    line = np.zeros((50, 5))
    line[:, 1] = np.linspace(-3, 3, 50)
    assert (np.diff(forest.predict(line)) <= 0).all()


def test_several_outputs_keep_their_own_classes():
    y = np.column_stack([np.where(Y > 0, "up", "down"), np.array(list("abc"))[np.arange(400) % 3]])
    forest = ExtraTreesClassifier(5, random_state=0).fit(X, y)
    assert [shares.shape for shares in forest.predict_proba(X)] == [(400, 2), (400, 3)]
    assert forest.n_classes_ == [2, 3]
    np.testing.assert_array_equal(forest.predict(X), y)
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(
            np.exp(forest.predict_log_proba(X)[1]), forest.predict_proba(X)[1]
        )


def test_class_weight_may_name_labels_that_look_like_numbers():
    forest = RandomForestClassifier(1, class_weight={"1": 3, "2": 1}, bootstrap=False)
    assert forest.fit([[0], [0]], ["1", "2"]).predict_proba([[0]]).tolist() == [[0.75, 0.25]]


def test_oob_score_may_be_a_function():
    forest = RandomForestRegressor(30, oob_score=lambda y, p: p.max(), random_state=0).fit(X, Y)
    assert forest.oob_score_ == forest.oob_prediction_.max()
    assert not hasattr(forest.set_params(oob_score=False).fit(X, Y), "oob_score_")


def test_parameters_can_be_read_shown_and_set():
    forest = RandomForestRegressor(7).set_params(max_depth=3)
    assert repr(forest) == "RandomForestRegressor(max_depth=3, n_estimators=7)"
    assert RandomForestRegressor(**forest.get_params()).get_params() == forest.get_params()
    with pytest.raises(ValueError, match="Invalid parameter 'depth'"):
        forest.set_params(depth=3)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize("scale", [1e-320, 1e-160, 1e160, 1e307])
@pytest.mark.parametrize("limit", [{}, {"ccp_alpha": 0.1}, {"max_leaf_nodes": 9}])
def test_extreme_targets_and_weights_still_give_a_forest(criterion, scale, limit):
    forest = RandomForestRegressor(2, criterion=criterion, bootstrap=False, **limit)
    assert forest.fit(X, np.abs(Y) * scale).predict(X).shape == (400,)
    weights = np.resize([-1, 3, 0, -2, 1], 400) * (scale / 1000)
    assert forest.fit(X, np.abs(Y), weights).predict(X).shape == (400,)

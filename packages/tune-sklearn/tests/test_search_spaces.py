import numpy as np
import pytest
from scipy import stats
from search_fakes import ROWS, TARGETS, Peak
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from tune_sklearn import Categorical, Float, Int, OptunaSearchCV

ONE_FOLD = [(range(20), range(20, 30))]


def searched(space, n_trials=25):
    search = OptunaSearchCV(
        Peak(), space, n_trials=n_trials, cv=ONE_FOLD, random_state=0, sampler="random"
    )
    return search.fit(ROWS, TARGETS)


def drawn(values, n_trials=25):
    return [p["other"] for p in searched({"other": values}, n_trials).cv_results_["params"]]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (Int(1, 3), Int(1, 3)),
        (range(2, 11, 4), Int(2, 10, step=4)),
        (range(9, 0, -2), Int(1, 9, step=2)),
        (range(10**15), Int(0, 10**15 - 1)),
        (["a", None, 1], Categorical(["a", None, 1])),
        ((1, 10), Categorical([1, 10])),
        (np.array([0.5, 2.0]), Categorical([0.5, 2.0])),
        ([(5,), (5, 5)], Categorical([(5,), (5, 5)])),
        ([{0: 1}, {0: 2}], Categorical([{0: 1}, {0: 2}])),
        (stats.uniform(1, 2), Float(1, 3)),
        (stats.loguniform(0.01, 10), Float(0.01, 10, log=True)),
        (stats.randint(2, 6), Int(2, 5)),
    ],
)
def test_each_form_becomes_its_distribution(values, expected):
    search = searched({"other": values}, 3)
    assert search.best_trial_.distributions == {"other": expected}
    assert expected.contains(search.best_estimator_.other)
    assert list(search.cv_results_["param_other"]) == [t.params["other"] for t in search.trials_]


@pytest.mark.parametrize(
    "distribution", [stats.expon(scale=3), stats.norm(5, 2), stats.loguniform(1, 10, loc=5)]
)
def test_any_continuous_scipy_distribution_keeps_its_shape(distribution):
    assert stats.kstest(drawn(distribution, 150), distribution.cdf).pvalue > 0.01


def test_a_discrete_scipy_distribution_gives_ints():
    assert {type(value) for value in drawn(stats.poisson(3))} == {int}


def test_anything_with_rvs_is_sampled_and_refitted_alike():
    class Layers:
        def rvs(self, random_state):
            return tuple(random_state.randint(1, 1000, 2).tolist())

    search = searched({"other": Layers()})
    assert len({params["other"] for params in search.cv_results_["params"]}) == 25
    assert search.best_estimator_.other == search.best_params_["other"]


def test_each_trial_takes_one_branch():
    search = searched([{"x": Float(0, 0.1)}, {"x": [0.3, 0.4], "other": ["b"]}, {}])
    params, column = search.cv_results_["params"], search.cv_results_["param_other"]
    assert {tuple(p) for p in params} == {("x",), ("x", "other"), ()}
    assert all(p["x"] <= 0.1 for p in params if len(p) == 1)
    assert column.mask.tolist() == ["other" not in p for p in params]
    assert search.best_params_ == {"x": 0.3, "other": "b"}


def test_the_choices_one_and_one_point_zero_stay_apart():
    X, y = load_diabetes(return_X_y=True)
    tree = DecisionTreeRegressor(max_depth=2, random_state=0)
    search = OptunaSearchCV(tree, {"max_features": [1.0, 1]}, n_trials=6, random_state=0).fit(X, y)
    assert {type(value) for value in search.cv_results_["param_max_features"]} == {int, float}
    assert search.best_score_ == cross_val_score(search.best_estimator_, X, y).mean()


def test_estimators_as_choices_are_never_altered():
    steps = [SVC(), LogisticRegression(max_iter=500)]
    before = [dict(vars(step)) for step in steps]
    space = {"model__C": Float(2, 3), "model": steps}
    search = OptunaSearchCV(Pipeline([("model", SVC())]), space, n_trials=4, cv=2, random_state=0)
    search.fit(*load_iris(return_X_y=True))
    assert [vars(step) for step in steps] == before
    assert search.best_params_["model"] in steps
    assert search.best_params_["model__C"] == search.best_estimator_["model"].C


def test_functions_that_look_alike_stay_apart():
    choices = [lambda: 0, lambda: 1]
    search = OptunaSearchCV(
        Peak(), {"other": choices}, scoring=lambda model, X, y: model.other(), random_state=0
    )
    assert search.fit(ROWS, TARGETS).best_estimator_.other is choices[1]


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (None, "param_distributions must be a dict"),
        ([], "param_distributions must be a dict"),
        ([{"x": [1]}, "x"], "param_distributions must be a dict"),
        ({1: [1]}, "parameter names"),
        ({"x": 0.5}, r"\['x'\].*Put a single value in a list"),
        ({"x": "abc"}, r"\['x'\].*Put a single value in a list"),
        ({"x": iter([1])}, r"\['x'\].*expected"),
        ({"x": []}, r"\['x'\].*at least one"),
        ({"x": range(0)}, r"\['x'\].*at least one"),
        ({"x": {1, 2}}, r"\['x'\].*fixed order"),
        ({"x": stats.loguniform}, r"\['x'\].*with its parameters"),
        ({"x": stats.loguniform(0, 1)}, r"\['x'\].*invalid parameters"),
        ({"x": stats.norm(0, -1)}, r"\['x'\].*invalid parameters"),
    ],
)
def test_a_bad_space_is_named(space, message):
    with pytest.raises((TypeError, ValueError), match=message):
        searched(space)

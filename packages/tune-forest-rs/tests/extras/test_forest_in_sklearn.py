"""The forests as scikit-learn estimators, and their export."""

import copy
import inspect
import operator
import pickle
import subprocess
import sys

import numpy as np
import pytest
import sklearn
from forest_cases import INSTALLED
from sklearn import ensemble
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import export_text
from sklearn.utils import estimator_checks, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

import tune_forest_rs
from tune_forest_rs import RandomForestClassifier, RandomForestRegressor

each_forest = pytest.mark.parametrize("name", tune_forest_rs.__all__)
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 4))
Y = (X[:, 0] + RANDOM.normal(size=80) > 0).astype(int)


def checks_with_status(forest, status):
    results = estimator_checks.check_estimator(forest, on_fail=None, on_skip=None)
    return {r["check_name"]: r["exception"] for r in results if r["status"] == status}


@each_forest
@pytest.mark.filterwarnings("ignore")
def test_passes_the_estimator_checks_that_scikit_learns_forest_passes(name):
    failed = checks_with_status(getattr(tune_forest_rs, name)(5), "failed")
    # A bootstrap cannot treat a weight of two as a repeated row, in scikit-learn's forests either.
    expected = {f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")}
    assert set(failed) == (expected if name.startswith("RandomForest") else set()), failed
    estimator_checks.check_dataframe_column_names_consistency(
        name, getattr(tune_forest_rs, name)(5)
    )


@each_forest
def test_has_scikit_learns_parameters_and_tags(name):
    ours, theirs = getattr(tune_forest_rs, name), getattr(ensemble, name)
    our_parameters, their_parameters = (
        [(p.name, p.kind, p.default) for p in inspect.signature(forest).parameters.values()]
        for forest in (ours, theirs)
    )
    # Before scikit-learn 1.10, categorical_features is ours alone, as compat is.
    assert our_parameters[: -1 if INSTALLED == "sklearn-1.10" else -2] == their_parameters
    assert ours(**theirs().get_params()).get_params() == ours().get_params()
    assert get_tags(ours()) == get_tags(theirs())


@each_forest
@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
def test_to_sklearn_is_an_equal_forest_with_the_same_attributes(name):
    params = {"n_estimators": 4, "bootstrap": True, "oob_score": True, "random_state": 0}
    weights = np.arange(len(X)) % 3 + 1
    ours = getattr(tune_forest_rs, name)(**params, compat=INSTALLED).fit(X, Y, weights)
    exported = pickle.loads(pickle.dumps(ours.to_sklearn()))
    theirs = getattr(ensemble, name)(**params).fit(X, Y, weights)

    assert type(exported) is type(theirs)
    assert exported.get_params() == theirs.get_params()
    assert vars(exported).keys() >= vars(theirs).keys()
    assert vars(exported[0]).keys() == vars(theirs[0]).keys()
    assert exported[3].get_params() == theirs[3].get_params()
    our_nodes, their_nodes = (f[2].tree_.__getstate__()["nodes"] for f in (exported, theirs))
    for field in set(their_nodes.dtype.names) - {
        "missing_go_to_left",
        "left_cat_bitset",
    }:  # unset in its leaves
        np.testing.assert_array_equal(our_nodes[field], their_nodes[field], field)
    assert export_text(exported[1]) == export_text(ours[1]) == export_text(theirs[1])
    np.testing.assert_array_equal(exported.predict(X / 2), ours.predict(X / 2))
    np.testing.assert_array_equal(exported.estimators_samples_, theirs.estimators_samples_)


def test_a_subclass_with_parameters_of_its_own_exports():
    class Stumps(RandomForestRegressor):
        def __init__(self, count=3):
            super().__init__(count, max_depth=1)
            self.count = count

    assert Stumps().fit(X, Y).to_sklearn().get_params()["max_depth"] == 1


def test_estimators_follow_a_refit_and_stay_out_of_pickles():
    forest = RandomForestRegressor(2, random_state=0).fit(X, Y)
    size = len(pickle.dumps(forest))
    assert forest.estimators_ is forest.estimators_
    assert len(pickle.dumps(forest)) == size
    forest.set_params(n_estimators=3, max_depth=1, warm_start=True).fit(X, Y)
    assert [tree.max_depth for tree in forest] == [None, None, 1]


def test_estimators_refuse_a_change_that_the_forest_could_not_follow():
    forest, other = (RandomForestRegressor(2, random_state=seed).fit(X, Y) for seed in (0, 1))
    changes = [
        lambda trees: trees.extend(other.estimators_),
        lambda trees: trees.append(other[0]),
        lambda trees: trees.insert(0, other[0]),
        lambda trees: trees.remove(trees[0]),
        lambda trees: trees.sort(key=id),
        lambda trees: operator.iadd(trees, other.estimators_),
        lambda trees: operator.imul(trees, 2),
        lambda trees: operator.setitem(trees, 0, other[0]),
        lambda trees: operator.delitem(trees, slice(1)),
        *map(operator.methodcaller, ["pop", "clear", "reverse"]),
    ]
    for change in changes:
        with pytest.raises(TypeError, match="estimators_ cannot be changed"):
            change(forest.estimators_)
    with pytest.raises(AttributeError, match="estimators_ cannot be changed"):
        forest.estimators_ = other.estimators_
    assert len(forest.estimators_) == 2


def test_estimators_can_be_copied_and_merged_in_an_export():
    forest, other = (RandomForestRegressor(2, random_state=seed).fit(X, Y) for seed in (0, 1))
    trees = forest.estimators_
    for copied in trees[:], trees.copy(), copy.deepcopy(trees), pickle.loads(pickle.dumps(trees)):
        copied.append(other[0])
        assert (len(copied), len(trees)) == (3, 2)
    merged = forest.to_sklearn()
    merged.estimators_.extend(other.estimators_)
    merged.n_estimators = 4
    np.testing.assert_allclose(merged.predict(X), (forest.predict(X) + other.predict(X)) / 2)


@each_forest
def test_estimator_is_scikit_learns_template(name):
    ours, theirs = (getattr(module, name)(2) for module in (tune_forest_rs, ensemble))
    assert repr(ours.estimator) == repr(theirs.estimator)
    assert set(ours.estimator_params) == set(theirs.estimator_params)
    assert not hasattr(ours, "estimator_")
    assert clone(ours).get_params() == ours.get_params()
    assert repr(ours.fit(X, Y).estimator_) == repr(theirs.fit(X, Y).estimator_)


def test_a_changed_template_is_refused():
    forest = RandomForestRegressor(2)
    forest.estimator.splitter = "random"
    with pytest.raises(ValueError, match="changed estimator"):
        forest.fit(X, Y)
    forest = RandomForestRegressor(2)
    forest.estimator_params = ("criterion",)
    with pytest.raises(ValueError, match="changed estimator_params"):
        forest.fit(X, Y)


def test_an_unfitted_forest_raises_scikit_learns_error():
    for use in (lambda f: f.predict(X), lambda f: f.to_sklearn(), lambda f: f.estimators_):
        with pytest.raises(NotFittedError):
            use(RandomForestClassifier())


def test_metadata_routing_carries_weights_through_a_pipeline():
    weights = RANDOM.random(len(X))
    scores = []
    with sklearn.config_context(enable_metadata_routing=True):
        for forest in (
            RandomForestRegressor(5, compat=INSTALLED),
            ensemble.RandomForestRegressor(5),
        ):
            forest.set_params(random_state=0)
            forest.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
            scaler = StandardScaler().set_fit_request(sample_weight=False)
            pipeline = clone(make_pipeline(scaler, forest))
            result = cross_validate(pipeline, X, Y, params={"sample_weight": weights})
            scores.append(result["test_score"])
    np.testing.assert_allclose(*scores, rtol=1e-12)


@each_forest
def test_weights_are_routed_unasked_where_scikit_learn_routes_them(name):
    with sklearn.config_context(enable_metadata_routing=True):
        ours, theirs = (
            get_routing_for_object(getattr(module, name)()) for module in (tune_forest_rs, ensemble)
        )
        for method in "fit", "score":
            consumed = ours.consumes(method, ["sample_weight"])
            assert consumed == theirs.consumes(method, ["sample_weight"])
            assert bool(consumed) == (INSTALLED == "sklearn-1.10")


def test_a_node_field_of_a_later_scikit_learn_is_named(monkeypatch):
    later = np.dtype([("feature", np.intp), ("slope", np.float64)])
    monkeypatch.setattr("tune_forest_rs._export.NODE_DTYPE", later)
    with pytest.raises(NotImplementedError, match=r"node field 'slope'.*Upgrade tune-forest-rs"):
        RandomForestRegressor(2).fit(X, Y).to_sklearn()


def test_a_pickle_made_beside_scikit_learn_loads_without_it(tmp_path):
    forest = RandomForestClassifier(3, random_state=0).fit(X, Y)
    assert type(forest.estimators_[2]) is type(forest.estimator)
    (tmp_path / "forest.pkl").write_bytes(pickle.dumps((forest, X, forest.predict_proba(X))))
    script = """
import pickle, sys
sys.modules["sklearn"] = None
forest, X, expected = pickle.load(open("forest.pkl", "rb"))
assert (forest.predict_proba(X) == expected).all()
assert not hasattr(forest, "estimator")
forest.to_sklearn()
"""
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert "ImportError: to_sklearn() and estimators_ need scikit-learn" in run.stderr

"""Categorical features in frames, and beside scikit-learn."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from forest_cases import INSTALLED
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone

import tune_forest_rs
from tune_forest_rs import ExtraTreesRegressor, RandomForestRegressor

needs_categories = pytest.mark.skipif(INSTALLED != "sklearn-1.10", reason="needs scikit-learn 1.10")
WORDS = ["oak", "ash", "fir", "elm", "yew"]


def columns(words, seed):
    random = np.random.default_rng(seed)

    def drawn(values):
        return [values[at] for at in random.integers(len(values), size=150)]

    return {
        "size": drawn([*random.normal(size=40).tolist(), None]),
        "tree": drawn([*words, None]),
        "plot": drawn([30, 10, 20, len(words), None]),
        "wet": drawn([True, False]),
    }


FRAMES = {
    "pandas text": pd.DataFrame,
    "pandas objects": lambda data: pd.DataFrame(data, dtype=object),
    "pandas categories": lambda data: pd.DataFrame(data).astype(
        {"tree": pd.CategoricalDtype(WORDS, ordered=True), "plot": "category", "wet": "category"}
    ),
    "pandas nullable": lambda data: pd.DataFrame(data).astype({"plot": "Int64", "wet": "boolean"}),
    "polars text": pl.DataFrame,
    "polars categories": lambda data: pl.DataFrame(data).cast({"tree": pl.Categorical}),
    "polars enum": lambda data: pl.DataFrame(data).cast({"tree": pl.Enum(WORDS)}),
}
SEEN, UNSEEN = columns(WORDS[:4], 0), columns(WORDS, 1)
Y = np.random.default_rng(2).normal(size=150) + [len(str(tree)) for tree in SEEN["tree"]]
NAMED = ["wet", "tree", "plot"]


@needs_categories
@pytest.mark.exact
@pytest.mark.parametrize("name", ["RandomForestRegressor", "ExtraTreesRegressor"])
@pytest.mark.parametrize("choice", [NAMED, [1, 2], [1]], ids=str)
@pytest.mark.parametrize("kind", FRAMES)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")  # in their fit
def test_a_frame_gives_scikit_learns_forest_and_exports_to_it(kind, choice, name):
    seen, unseen = FRAMES[kind](SEEN), FRAMES[kind](UNSEEN)
    theirs = getattr(ensemble, name)(3, categorical_features=choice, random_state=0).fit(seen, Y)
    ours = getattr(tune_forest_rs, name)(**theirs.get_params()).fit(seen, Y)
    exported = pickle.loads(pickle.dumps(ours.to_sklearn()))
    with warnings.catch_warnings(action="error"):
        for forest in ours, exported:
            np.testing.assert_array_equal(forest.apply(unseen), theirs.apply(unseen))
            np.testing.assert_array_equal(forest.predict(unseen), theirs.predict(unseen))
            np.testing.assert_array_equal(forest.is_categorical_, theirs.is_categorical_)
    assert vars(exported).keys() >= vars(theirs).keys()
    np.testing.assert_equal(exported.get_params(), theirs.get_params())
    np.testing.assert_equal(exported[0].get_params(), theirs[0].get_params())
    assert vars(exported[0]).keys() == vars(theirs[0]).keys()


@pytest.mark.parametrize(
    ("kind", "chosen"),
    [("pandas categories", [1, 2, 3]), ("polars categories", [1]), ("polars enum", [1])],
)
def test_from_dtype_takes_the_columns_of_a_categorical_type(kind, chosen):
    forest = RandomForestRegressor(2, categorical_features="from_dtype").fit(FRAMES[kind](SEEN), Y)
    assert np.flatnonzero(forest.is_categorical_).tolist() == chosen
    assert clone(forest).categorical_features == "from_dtype"


def test_from_dtype_does_not_take_text():
    with pytest.raises(ValueError, match=r"column 'tree' of X must hold numbers.*categorical_feat"):
        RandomForestRegressor(2, categorical_features="from_dtype").fit(
            pd.DataFrame(SEEN).astype({"plot": "category"}), Y
        )


@pytest.mark.parametrize("dtype", ["string", "category", pd.CategoricalDtype(WORDS[::-1])], ids=str)
def test_a_columns_type_may_change_between_fit_and_predict(dtype):
    forest = ExtraTreesRegressor(3, categorical_features=NAMED, random_state=0)
    seen, unseen = (pd.DataFrame(data).fillna({"tree": np.nan}) for data in (SEEN, UNSEEN))
    expected = forest.fit(seen, Y).predict(unseen)
    np.testing.assert_array_equal(forest.predict(unseen.astype({"tree": dtype})), expected)
    np.testing.assert_array_equal(
        forest.fit(seen.astype({"tree": dtype}), Y).predict(unseen), expected
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda days: pd.cut(days, [-1, 0, 1, 2, 3]),
        lambda days: pd.to_datetime(days, unit="D"),
        lambda days: pd.to_datetime(days, unit="D", utc=True),
    ],
)
def test_intervals_and_dates_are_categories_too(make):
    days = pd.Series([0, 1, 2, 3, None] * 4)
    forest = RandomForestRegressor(1, bootstrap=False, categorical_features=["day"])
    frame, y = pd.DataFrame({"day": make(days)}), np.arange(20) % 5
    assert forest.fit(frame, y).predict(frame[::-1]).tolist() == y[::-1].tolist()


def test_an_arrow_table_equals_a_polars_frame():
    arrow = pytest.importorskip("pyarrow")
    table = arrow.table(SEEN | {"tree": arrow.array(SEEN["tree"]).dictionary_encode()})
    forest = ExtraTreesRegressor(3, categorical_features="from_dtype", random_state=0)
    frame = FRAMES["polars categories"](SEEN)
    expected = forest.fit(frame, Y).apply(frame)
    np.testing.assert_array_equal(forest.fit(table, Y).apply(table), expected)
    assert forest.feature_names_in_.tolist() == list(SEEN)


def test_the_nulls_of_an_arrow_dictionary_of_numbers_are_missing():
    arrow = pytest.importorskip("pyarrow")
    values, y = [1.0, 2.0, None, 3.0, None], [1, 2, 9, 3, 9]
    table = arrow.table({"a": arrow.array(values).dictionary_encode()})
    forest, array = ExtraTreesRegressor(3, random_state=0), np.array(values, float)[:, None]
    expected = forest.fit(array, y).predict(array)
    np.testing.assert_array_equal(forest.fit(table, y).predict(table), expected)


def test_a_name_that_the_frame_lacks_is_refused():
    with pytest.raises(ValueError, match=r"'shrub' which is not a valid feature name.*'tree'"):
        RandomForestRegressor(2, categorical_features=["shrub"]).fit(pl.DataFrame(SEEN), Y)


def test_sparse_input_is_refused_if_any_feature_is_categorical():
    X = sparse.csr_array(np.arange(300.0).reshape(150, 2) % 3)
    forest = RandomForestRegressor(2, categorical_features=[0])
    for use in lambda: forest.fit(X, Y), lambda: forest.fit(X.toarray(), Y).predict(X):
        with pytest.raises(NotImplementedError, match="sparse"):
            use()
    assert forest.set_params(categorical_features="from_dtype").fit(X, Y).is_categorical_ is None


@pytest.mark.skipif(INSTALLED == "sklearn-1.10", reason="needs an older scikit-learn")
def test_an_older_scikit_learn_cannot_take_the_export():
    forest = RandomForestRegressor(2, categorical_features=NAMED).fit(pd.DataFrame(SEEN), Y)
    with pytest.raises(ImportError, match=r"need scikit-learn 1\.10"):
        forest.to_sklearn()

"""Finds the categorical columns of X, and numbers their values as scikit-learn 1.10 does.

Some messages keep a phrase of scikit-learn's, because programs may look for it.
"""

import warnings
from collections.abc import Iterator
from itertools import repeat
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._data import as_array, as_floats, column_names, is_sparse
from ._features import MAX_DENSE_FEATURES, checked_shape
from ._native import MAX_HASHED, MAX_IN_SET
from ._parameters import TreeSettings

# For each categorical feature, its values in the order of their numbers: ascending, and then
# None, which is a category of its own. A missing value has no number.
Categories = dict[int, NDArray[Any]]
_NAME_IT = "Add it to categorical_features, or encode it first."


class NotCategoriesError(ValueError, TypeError):
    """A column's values have no order. scikit-learn raises a TypeError for that."""


def as_table(X: Any) -> Any:
    """A frame as it is, and anything else as a matrix whose numbers have not become text."""
    if not (is_sparse(X) or _is_frame(X)):
        matrix = as_array(X, "X")
        is_coerced = matrix.dtype.kind in "US" and not hasattr(X, "dtype")
        X = np.array(X, dtype=object) if is_coerced else matrix
    checked_shape(X.shape, MAX_DENSE_FEATURES)
    return X


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(X, "shape")


def _columns(table: Any) -> Iterator[Any]:
    if hasattr(table, "iloc"):
        return (column for _, column in table.items())
    return (table[name] for name in column_names(table)) if _is_frame(table) else iter(table.T)


def _has_category_dtype(column: Any) -> bool:
    dtype = column.dtype if hasattr(column, "dtype") else column.type
    kind = type(getattr(dtype, "pyarrow_dtype", dtype)).__name__
    return kind in ("CategoricalDtype", "Categorical", "Enum", "DictionaryType")


def chosen_features(table: Any, choice: Any) -> list[int]:
    """The ascending indices of the features that `categorical_features` names."""
    if isinstance(choice, str):
        columns = _columns(table) if _is_frame(table) else ()
        return [index for index, column in enumerate(columns) if _has_category_dtype(column)]
    items, features = np.asarray(choice, dtype=object), table.shape[1]
    if items.size == 0:
        return []
    kinds = {np.asarray(item).dtype.kind for item in items.flat} if items.ndim == 1 else set()
    if kinds == {"U"}:
        return _named_features(column_names(table), items.tolist())
    if kinds == {"b"}:
        if len(items) != features:
            raise ValueError(
                "categorical_features set as a boolean mask must have shape (n_features,), "
                f"which is ({features},). Got shape {items.shape}."
            )
        return [index for index, is_chosen in enumerate(items) if is_chosen]
    if not kinds or kinds - {"i", "u"}:
        raise ValueError(
            f"categorical_features must be an array-like of bool, int or str, got: {choice!r}."
        )
    if not 0 <= items.min() <= items.max() < features:
        raise ValueError(
            "categorical_features set as integer indices must be in [0, n_features - 1], "
            f"which is [0, {features - 1}]. Got {choice!r}."
        )
    return sorted(set(map(int, items)))


def _named_features(names: list[Any], chosen: list[str]) -> list[int]:
    if not names:
        raise ValueError(
            "categorical_features should be passed as an array of integers or as a boolean mask "
            "when X has no feature names."
        )
    for name in chosen:
        if name not in names:
            raise ValueError(
                f"categorical_features has an item value {name!r} which is not a valid feature "
                f"name of X. The names are {names}."
            )
    return sorted({names.index(name) for name in chosen})


class _Factors(NamedTuple):
    """A column as its distinct values, none of them missing, and each row's index among them."""

    values: NDArray[Any]
    # -1 where a row has no value.
    indices: NDArray[np.intp]


def _factors(column: Any, label: str) -> _Factors:
    if hasattr(column, "factorize") and column.dtype != object:
        indices, distinct = column.factorize()
        return _Factors(as_array(distinct, label), indices)
    cells = as_array(column, label, keeps_none=True)
    if cells.dtype.kind != "O":
        values, indices = np.unique(cells, return_inverse=True)
        # NaN and NaT sort last.
        known = np.count_nonzero(values == values)
        return _Factors(values[:known], np.where(indices < known, indices, -1))
    listed = cells.tolist()
    try:
        found = [value for value in dict.fromkeys(listed) if not _is_missing(value)]
    except TypeError as error:
        raise NotCategoriesError(f"{label} cannot be categories: {error}.") from None
    return _Factors(np.fromiter(found, object), _positions(listed, found))


def _is_missing(value: Any) -> bool:
    # pandas.NA equals nothing, and says so with another NA.
    return not isinstance(equal := value == value, bool | np.bool_) or not equal


def _positions(values: list[Any], among: list[Any]) -> NDArray[np.intp]:
    """-1 for a value that is not there."""
    position = dict(zip(among, range(len(among)), strict=True))
    return np.fromiter(map(position.get, values, repeat(-1)), np.intp, len(values))


def _ascending(values: NDArray[Any], label: str) -> NDArray[Any]:
    if values.dtype.kind != "O":
        return np.sort(values)
    others = [value for value in values if value is not None]
    try:
        return np.fromiter([*sorted(others), *[None] * (len(values) - len(others))], object)
    except TypeError:
        types = sorted({type(value).__name__ for value in others})
        raise NotCategoriesError(
            f"{label} must be uniformly strings or numbers to be categories. Got {types}."
        ) from None


def _codes(factors: _Factors, categories: NDArray[Any], label: str) -> NDArray[np.float32]:
    """Each row's number, or NaN if its value is missing or is none of `categories`."""
    values = factors.values
    if values.dtype.kind == "f" and np.isinf(values).any():
        raise ValueError(f"{label} contains infinity.")
    if values.dtype.kind == categories.dtype.kind and values.dtype.kind in "mM":
        values = values.astype(np.result_type(values, categories))
        categories = categories.astype(values.dtype)
    positions = _positions(values.tolist(), categories.tolist())
    if positions.max(initial=-1) < 0 and {_sort_of(values), _sort_of(categories)} == {str, Number}:
        warnings.warn(
            f"{label} has values such as {values.tolist()[0]!r}, but its categories are such as "
            f"{categories.tolist()[0]!r}. All of them count as missing.",
            stacklevel=7,
        )
    codes = np.append(np.where(positions < 0, np.nan, positions), np.nan)
    return codes.astype(np.float32)[factors.indices]


def _sort_of(values: NDArray[Any]) -> type | None:
    return next((sort for sort in (str, Number) for v in values[:1] if isinstance(v, sort)), None)


def _label(names: list[Any], feature: int) -> str:
    return f"The column {names[feature] if names else feature!r} of X"


def mask_of(categories: Categories | None, features: int) -> NDArray[np.bool_] | None:
    """Which features are categorical, if any is."""
    return np.isin(np.arange(features), list(categories)) if categories else None


def check_support(
    table: Any, categories: Categories, settings: TreeSettings, class_counts: list[int]
) -> None:
    """Refuse what trees cannot do with categories."""
    if settings.criterion == "absolute_error":
        raise ValueError("Categorical features are not supported with criterion='absolute_error'.")
    if settings.monotonic is not None and settings.monotonic[list(categories)].any():
        raise ValueError(
            "Categorical features cannot have monotonic constraints. Give them 0 in monotonic_cst."
        )
    most, remedy = (MAX_HASHED, "") if settings.random_cuts else (MAX_IN_SET, " Use extra trees.")
    for feature, values in categories.items():
        if len(values) > most:
            raise ValueError(
                f"{_label(column_names(table), feature)} has {len(values):,} categories, and this "
                f"forest takes at most {most:,}, numbered in [0, {most - 1}].{remedy}"
            )
    if not settings.random_cuts and len(class_counts) > 1:
        raise ValueError(
            "In a random forest, categorical features are not supported with multi-output "
            f"targets.{remedy}"
        )
    if not settings.random_cuts and class_counts[0] > 2:
        raise ValueError(
            "In a random forest, categorical features are only supported for binary "
            f"classification. Found {class_counts[0]} classes.{remedy}"
        )


def encode(table: Any, features: list[int]) -> tuple[NDArray[np.float32], Categories]:
    """Numbers the values of some features. Returns the table as numbers, and those categories."""
    categories: Categories = {}
    return _as_numbers(table, set(features), categories), categories


def encode_as(table: Any, categories: Categories) -> NDArray[np.float32]:
    """The table as numbers, given the categories of a fit."""
    return _as_numbers(table, set(categories), categories)


def _as_numbers(table: Any, features: set[int], categories: Categories) -> NDArray[np.float32]:
    """Adds the categories of those of `features` that have none yet."""
    if is_sparse(table):
        raise NotImplementedError(
            "Categorical features not supported with sparse inputs. Pass X.toarray()."
        )
    cells, names = np.empty(table.shape, np.float32, order="F"), column_names(table)
    for feature, column in enumerate(_columns(table)):
        label = _label(names, feature)
        if feature in features:
            factors = _factors(column, label)
            if feature not in categories:
                categories[feature] = _ascending(factors.values, label)
            cells[:, feature] = _codes(factors, categories[feature], label)
        else:
            with np.errstate(over="ignore"):
                cells[:, feature] = as_floats(column, label, np.float32, _NAME_IT)
    return cells

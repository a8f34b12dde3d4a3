"""Turns targets, weights and column names, as users hold them, into checked arrays.

Some messages keep a phrase of scikit-learn's, because its estimator checks look for it.
"""

import warnings
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._bases import DataConversionWarning

Floats = NDArray[np.floating[Any]]


class NotNumbersError(ValueError, TypeError):
    """Input holds other things than numbers. scikit-learn's checks expect a TypeError for some."""


def is_sparse(data: object) -> bool:
    """Whether `data` is a SciPy sparse matrix or array. Asking does not import SciPy."""
    return hasattr(type(data), "tocsr")


def as_array(data: Any, name: str, *, keeps_none: bool = False) -> NDArray[Any]:
    """A dense array of real numbers or other things, with the nulls of pandas as NaN."""
    if is_sparse(data):
        raise ValueError(f"{name} cannot be a sparse matrix. Pass {name}.toarray().")
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise ValueError(f"{name} has masked cells. Pass {name}.filled(np.nan) or drop them.")
    try:
        array = np.asarray(_spelt_out(data))
    except ValueError as error:
        raise ValueError(f"{name} is not rectangular: {error}") from None
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, but {name} has dtype {array.dtype}.")
    if array.dtype.kind == "O" and hasattr(data, "isna") and not keeps_none:
        # pandas.NA converts to no number.
        return np.where(np.asarray(data.isna()), np.nan, array)
    return array


def _spelt_out(data: Any) -> Any:
    """NumPy would read the nulls of an Arrow dictionary column as one of its values."""
    if hasattr(type(data), "num_rows") and hasattr(data, "from_arrays"):
        return data.from_arrays([_spelt_out(each) for each in data.columns], data.column_names)
    is_dictionary = type(getattr(data, "type", None)).__name__ == "DictionaryType"
    return data.cast(data.type.value_type) if is_dictionary else data


def as_floats(
    data: Any, name: str, otherwise: type[np.floating[Any]], remedy: str = "Encode it first."
) -> Floats:
    """Keeps single and double precision as they are, and converts the rest."""
    array = as_array(data, name)
    if array.dtype in (np.float32, np.float64):
        return array
    if array.dtype.kind in "mMV":
        raise ValueError(f"{name} must hold numbers, but has dtype {array.dtype}. {remedy}")
    try:
        with np.errstate(over="ignore"):
            return array.astype(otherwise)
    except (OverflowError, TypeError, ValueError) as error:
        raise NotNumbersError(f"{name} must hold numbers: {error}. {remedy}") from None


def _require_finite(array: Floats, name: str) -> None:
    if not np.isfinite(array).all():
        raise ValueError(f"Input {name} contains {'NaN' if np.isnan(array).any() else 'infinity'}.")


def column_names(table: Any) -> list[Any]:
    """What a frame calls its columns. Arrow's `columns` are the data."""
    return list(
        getattr(table, "column_names" if hasattr(type(table), "num_rows") else "columns", ())
    )


def feature_names(X: Any) -> NDArray[np.object_] | None:
    """The column names of a frame, if they are strings."""
    names = column_names(X)
    strings = sum(isinstance(name, str) for name in names)
    if 0 < strings < len(names):
        raise ValueError(
            "The column names of X mix strings with other types. "
            "Convert them with X.columns = X.columns.astype(str)."
        )
    return np.array(names, dtype=object) if strings else None


def check_feature_names(owner: str, X: Any, fitted: NDArray[np.object_] | None) -> None:
    """Refuse columns other than those of the fit, and warn if only one side has names."""
    given = feature_names(X)
    if given is None and fitted is None:
        return
    if given is None or fitted is None:
        warnings.warn(
            f"X has feature names, but {owner} was fitted without feature names"
            if fitted is None
            else f"X does not have valid feature names, but {owner} was fitted with feature names",
            stacklevel=4,
        )
    elif not np.array_equal(given, fitted):
        details = _listed("unseen at fit time", set(given) - set(fitted))
        details += _listed("seen at fit time, yet now missing", set(fitted) - set(given))
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            + (details or "Feature names must be in the same order as they were in fit.\n")
        )


def _listed(title: str, names: set[str]) -> str:
    shown = sorted(names)[:5] + ["..."] * (len(names) > 5)
    return f"Feature names {title}:\n" + "".join(f"- {name}\n" for name in shown) if names else ""


def _as_columns(y: NDArray[Any], rows: int) -> NDArray[Any]:
    if y.ndim not in (1, 2) or len(y) != rows or y.size == 0:
        raise ValueError(
            f"y must have shape ({rows},) or ({rows}, n_outputs) to match X, "
            f"but has shape {y.shape}."
        )
    return y.reshape(rows, -1)


def check_fit_target(owner: str, y: Any) -> NDArray[Any]:
    """`y` as an array, with the complaints that only `fit` makes."""
    if y is None:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
    array = as_array(y, "y")
    if array.shape[1:] == (1,):
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. Pass y.ravel() instead.",
            DataConversionWarning,
            stacklevel=3,
        )
    return array


def as_targets(y: Any, rows: int) -> NDArray[np.float64]:
    """Finite numbers, with one column per output."""
    targets = _as_columns(as_floats(y, "y", np.float64), rows)
    _require_finite(targets, "y")
    return targets.astype(np.float64, copy=False)


def as_labels(y: Any, rows: int) -> NDArray[Any]:
    """Strings, booleans or whole numbers, with one column per output."""
    labels = _as_columns(as_array(y, "y"), rows)
    if labels.dtype.kind == "O" and not all(isinstance(label, str) for label in labels.flat):
        if not all(isinstance(label, Number | np.bool_) for label in labels.flat):
            raise ValueError(
                "Unknown label type: y must hold only strings or only numbers, with none missing."
            )
        labels = as_array(labels.tolist(), "y")
        if labels.dtype.kind == "O":
            labels = as_floats(labels, "y", np.float64)
    if labels.dtype.kind == "f":
        _require_finite(labels, "y")
        if (labels != np.floor(labels)).any():
            raise ValueError("Unknown label type: continuous. Use a regressor for such a y.")
    return labels


def as_weights(sample_weight: Any, rows: int) -> Floats | None:
    """One finite weight per row. Single precision stays, since scikit-learn computes in it."""
    if sample_weight is None:
        return None
    weights = as_floats(sample_weight, "sample_weight", np.float64)
    if weights.shape not in ((), (rows,)):
        raise ValueError(
            f"sample_weight must be a number or have shape ({rows},). Got shape {weights.shape}."
        )
    _require_finite(weights, "sample_weight")
    with np.errstate(over="ignore"):
        if weights.sum() == 0:
            raise ValueError("The weights in sample_weight must have a non-zero sum.")
    return np.full(rows, weights)

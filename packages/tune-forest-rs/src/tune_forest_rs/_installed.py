"""Tells users when the scikit-learn that they have would grow other trees than the default does."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._bases import SKLEARN_RELEASE
from ._compat import BEHAVIOURS, DEFAULT, RELEASES, Behaviour
from ._data import Floats
from ._features import Features, SparseRows
from ._parameters import TreeSettings, is_int

# The `compat` of the installed release. One that is too new for the table counts as its newest.
_INSTALLED = next(
    (name for release, name in reversed(RELEASES.items()) if release <= SKLEARN_RELEASE), DEFAULT
)
_warned: set[str] = set()


def warn_of_other_trees(
    params: Mapping[str, Any],
    settings: TreeSettings,
    matrix: Features,
    targets: NDArray[np.float64],
    weights: Floats | None,
) -> None:
    """Warn, unless the user has chosen a behaviour or the input cannot tell the two apart."""
    is_chosen = params["compat"] != DEFAULT or params.get("categorical_features") is not None
    if is_chosen or _INSTALLED == DEFAULT or (_INSTALLED in _warned and not _repeats_warnings()):
        return
    theirs = BEHAVIOURS[_INSTALLED]
    cause = _cause_in_features(theirs, settings, matrix, weights)
    cause = cause or _cause_in_sampling(theirs, params, matrix.shape[0], weights)
    if not theirs.stable_when_short and not settings.random_cuts:
        cause = cause or _cause_in_sums(matrix, targets, weights)
    if cause:
        remedy = f"Pass compat={_INSTALLED!r} to get its trees"
        if matrix.has_missing and not theirs.fits_nan:
            remedy = f"compat={_INSTALLED!r} gives its trees only without NaN"
        warnings.warn(
            f"The installed scikit-learn {'.'.join(map(str, SKLEARN_RELEASE))} grows other trees "
            f"on this input than the default compat={DEFAULT!r}, because of {cause}. {remedy}.",
            stacklevel=3,
        )
        _warned.add(_INSTALLED)


def _repeats_warnings() -> bool:
    """Whether the user has asked to see every warning.

    Python would show each once by itself, but forgets it whenever scikit-learn validates an array.
    """
    return any(
        action in ("always", "error") and issubclass(UserWarning, category)
        for action, _, category, _, _ in warnings.filters
    )


def _cause_in_features(
    theirs: Behaviour, settings: TreeSettings, matrix: Features, weights: Floats | None
) -> str | None:
    # scikit-learn refuses NaN in sparse X.
    if not matrix.has_missing or isinstance(matrix.cells, SparseRows):
        return None
    if theirs.fits_nan and not (settings.random_cuts and theirs.draws_side_first):
        return None
    is_missing = np.isnan(matrix.cells)
    # The extra trees of scikit-learn 1.8 are swayed even by NaN in rows of no weight.
    if weights is not None and (theirs.fits_nan or not settings.random_cuts):
        is_missing = is_missing[weights != 0]
    return "the NaN in X" if (is_missing.any(axis=0) & ~is_missing.all(axis=0)).any() else None


def _cause_in_sampling(
    theirs: Behaviour, params: Mapping[str, Any], rows: int, weights: Floats | None
) -> str | None:
    if theirs.draws_by_weight or not params["bootstrap"]:
        return None
    if weights is not None:
        return "the weights in a bootstrap"
    share = params["max_samples"]
    is_rounded = share is not None and not is_int(share) and round(share * rows) > share * rows
    return "the fraction in max_samples" if is_rounded else None


def _cause_in_sums(
    matrix: Features, targets: NDArray[np.float64], weights: Floats | None
) -> str | None:
    """The order of tied rows bears on sums that are rounded."""
    terms = [targets] if weights is None else [targets, weights]
    if not any((array % 2.0**-10).any() for array in terms):
        return None
    columns = () if isinstance(matrix.cells, SparseRows) else matrix.cells.T
    has_ties = not len(columns) or any((np.diff(np.sort(c)) == 0).any() for c in columns)
    return "the tied values in X" if has_ties else None

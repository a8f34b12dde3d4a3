"""Turns X, dense or sparse, into what the trees read.

Some messages keep a phrase of scikit-learn's, because its estimator checks look for it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._data import Floats, as_floats, is_sparse
from ._native import MAX_ROWS, survey

MAX_DENSE_FEATURES = 2**31 - 1
# A fit takes memory for each feature, even for one that stores nothing.
MAX_SPARSE_FEATURES = 2**28
MAX_SPARSE_ENTRIES = 2**31 - 1


class SparseRows(NamedTuple):
    """Compressed sparse rows. Each row's columns ascend."""

    starts: NDArray[np.uintp]
    columns: NDArray[np.uint32]
    values: NDArray[np.float32]


class Features(NamedTuple):
    """X with no infinity. Dense cells are contiguous, in either order and precision."""

    cells: Floats | SparseRows
    shape: tuple[int, int]
    has_missing: bool

    def for_prediction(self) -> "Features":
        """The same, with dense cells row after row in single precision."""
        if isinstance(self.cells, SparseRows):
            return self
        cells = np.ascontiguousarray(self.cells, dtype=np.float32)
        return Features(cells, self.shape, self.has_missing)


def as_features(X: Any) -> Features:
    """Check X. A contiguous float array is not copied, and nothing of the caller's changes."""
    cells, shape = _sparse_cells(X) if is_sparse(X) else _dense_cells(X)
    has_missing, has_infinity = survey(cells)
    if has_infinity:
        raise ValueError("Input X contains infinity or a value too large for dtype('float32').")
    return Features(cells, shape, has_missing)


def checked_shape(shape: tuple[int, ...], max_features: int) -> tuple[int, int]:
    """The rows and features of X, unless a forest cannot take that shape."""
    if len(shape) != 2:
        raise ValueError(
            f"X must be 2D, with one row per sample, but has shape {shape}. Reshape your "
            "data with X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one sample."
        )
    rows, features = map(int, shape)
    if 0 in shape:
        lacking = "feature" if rows else "sample"
        raise ValueError(f"X has 0 {lacking}(s) (shape={shape}) while a minimum of 1 is required.")
    _check_count(rows, "rows", MAX_ROWS)
    _check_count(features, "features", max_features)
    return rows, features


def _check_count(count: int, things: str, most: int) -> None:
    if count > most:
        raise ValueError(f"X has {count:,} {things}, and a forest takes at most {most:,}.")


def _dense_cells(X: Any) -> tuple[Floats, tuple[int, int]]:
    matrix = as_floats(
        X, "X", np.float32, "Name such columns in categorical_features, or encode them first."
    )
    shape = checked_shape(matrix.shape, MAX_DENSE_FEATURES)
    return matrix if matrix.flags.forc and matrix.flags.aligned else matrix.copy(), shape


def _sparse_cells(X: Any) -> tuple[SparseRows, tuple[int, int]]:
    shape = checked_shape(X.shape, MAX_SPARSE_FEATURES)
    _check_count(X.nnz, "stored entries", MAX_SPARSE_ENTRIES)
    if X.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, but X has dtype {X.dtype}.")
    with np.errstate(over="ignore", invalid="ignore"):
        matrix = X if X.format == "csr" and _is_canonical(X) else _canonical(X)
        values = np.require(matrix.data[: matrix.nnz], np.float32, ["C", "A"])
    columns = np.require(matrix.indices[: matrix.nnz], np.int32, ["C", "A"]).view(np.uint32)
    return SparseRows(matrix.indptr.astype(np.uintp), columns, values), shape


def _is_canonical(matrix: Any) -> bool:
    # SciPy remembers the answer, even after the arrays are edited, so a new matrix is asked.
    return bool(type(matrix)(matrix).has_canonical_format)


def _canonical(X: Any) -> Any:
    """From coordinates, SciPy makes new arrays, with sorted columns and duplicates added up."""
    entries = X.astype(np.float32, copy=False).tocoo()
    matrix = entries.tocsr()
    if matrix.nnz < entries.nnz:
        matrix.data = _sums_in_stored_order(entries)
    return matrix


def _sums_in_stored_order(entries: Any) -> NDArray[np.float32]:
    """Each cell's duplicates, added as `toarray` adds them. Another order rounds differently."""
    places = entries.row.astype(np.int64) * entries.shape[1] + entries.col
    cells, cell_of_entry = np.unique(places, return_inverse=True)
    sums = np.zeros(len(cells), dtype=np.float32)
    np.add.at(sums, cell_of_entry, entries.data)
    return sums

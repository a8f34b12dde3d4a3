"""A digest of what scores depend on, equal in every process that builds the same things.

A pickle will not do: it names a function without its code, so any two lambdas would pass for one
metric, and it records the layout and caches of frames and sparse matrices.
"""

import hashlib
import inspect
import types
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from tune_core._checks import plain
from tune_core._identity import describe

_ATOMS = (type(None), bool, int, float, complex, str, bytes)
_BYTES_AT_ONCE = 2**24


def fingerprint(*values: Any) -> str:
    """Twenty hexadecimal digits that differ if any of `values` does."""
    digest = hashlib.sha256()
    _feed(digest, values, [])
    return digest.hexdigest()[:20]


def _feed(digest: Any, value: Any, path: list[int]) -> None:
    value = plain(value)
    if type(value) in _ATOMS:
        digest.update(f"{value!r},".encode(errors="surrogatepass"))
    elif type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject:
        digest.update(f"{value.dtype}{value.shape}".encode())
        rows = np.atleast_1d(value)
        step = max(1, _BYTES_AT_ONCE * len(rows) // max(1, rows.nbytes))
        for start in range(0, len(rows), step):
            digest.update(rows[start : start + step].tobytes())
    elif id(value) not in path:
        path.append(id(value))
        digest.update(b"(")
        for part in _parts(value):
            _feed(digest, part, path)
        digest.update(b")")
        path.pop()


def _parts(value: Any) -> Iterator[Any]:
    if type(value) in (list, tuple):
        yield type(value).__name__
        yield from value
    elif type(value) in (set, frozenset):
        yield sorted(fingerprint(item) for item in value)
    elif type(value) is dict:
        yield from value.items()
    elif inspect.isclass(value) or inspect.isbuiltin(value) or inspect.ismodule(value):
        yield describe(value)
    elif inspect.isfunction(value):
        yield from _function_parts(value)
    elif isinstance(value, types.CodeType):
        yield value.co_code, value.co_consts, value.co_names
    elif sparse.issparse(value):
        matrix = value.tocsr(copy=True)
        matrix.sum_duplicates()
        yield matrix.shape, matrix.data, np.int64(matrix.indices), np.int64(matrix.indptr)
    elif hasattr(value, "columns") and hasattr(value, "__array__"):
        columns = value.items() if hasattr(value, "items") else zip(value.columns, value)  # noqa: B905
        yield from columns
    elif hasattr(value, "__array__") and not isinstance(value, np.ma.MaskedArray):
        array = np.asarray(value)
        yield str(getattr(value, "dtype", ""))
        yield array.tolist() if array.dtype.hasobject else array
    else:
        yield from _object_parts(value)


def _function_parts(function: types.FunctionType) -> Iterator[Any]:
    """Its code, what it closes over, and the constants and helpers of its module that it uses."""
    yield describe(function)
    if function.__module__ and function.__module__.startswith(("sklearn.", "scipy.", "numpy")):
        return
    yield function.__code__, function.__defaults__, function.__kwdefaults__
    used = inspect.getclosurevars(function)
    yield dict(used.nonlocals)
    for name, value in sorted(used.globals.items()):
        helper = inspect.isfunction(value) and value.__module__ == function.__module__
        if helper or isinstance(value, (*_ATOMS, np.generic, np.ndarray, tuple, dict)):
            yield name, value


def _object_parts(value: Any) -> Iterator[Any]:
    """What pickle would keep of the object, or its repr if it has no such state."""
    if type(value).__module__.startswith("scipy.stats") and hasattr(value, "dist"):
        yield value.dist.name, value.args, value.kwds  # its state includes the global generator
        return
    try:
        recipe = value.__reduce_ex__(4)
    except TypeError:
        yield describe(value)
        return
    for part in [recipe] if isinstance(recipe, str) else recipe:
        yield list(part) if isinstance(part, Iterator) else part

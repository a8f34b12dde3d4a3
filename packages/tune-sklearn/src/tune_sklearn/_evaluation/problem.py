"""What is searched over: an estimator, its data, its folds and its metrics."""

import copy
import inspect
import pickle
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.model_selection import PredefinedSplit, check_cv
from sklearn.utils import _safe_indexing, indexable  # public, despite the underscore
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from .scoring import Scoring, routing_enabled

Rows = NDArray[np.intp]
WHOLE = "estimator"
"""Where a search chooses among several estimators, the parameter that holds the one chosen."""
BEGIN, END = "on_fit_task_begin", "on_fit_task_end"


class Problem:
    """All that a candidate's score depends on, apart from the candidate. Folds are drawn once.

    Attributes:
        rows: The rows that the search uses: all of them, unless it subsamples.
        folds: Training and test rows, as positions in the whole of `X`.
        prefix: What the search's parameter names have before the estimator's own.
        groups, metadata: The rows' groups, and the names of all the arguments of `fit`.
        hook_params: The metadata for each hook of scikit-learn's fit callbacks.
    """

    # Set only where they differ: a backend's pickle, and its stored name, hold a problem's state.
    prefix = ""
    groups: Any = None
    metadata: tuple[str, ...] = ()
    hook_params: Mapping[str, Mapping[str, Any]] = {}

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        params: Mapping[str, Any],
        *,
        cv: Any,
        scoring: Any,
        error_score: Any,
        subsample: Any = 1.0,
        rng: Any = None,
        owner: Any,
        is_replaceable: bool = False,
    ) -> None:
        if is_replaceable:
            self.prefix = f"{WHOLE}__"
        if not hasattr(estimator, "fit"):
            raise TypeError(f"estimator must have a fit method, got {estimator!r}.")
        self.estimator = clone(estimator)
        target = inspect.signature(estimator.fit).parameters.get("y")
        if X is not None and y is None and target and target.default is target.empty:
            name = type(estimator).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        self.scoring = Scoring(self.estimator, scoring, error_score)
        self.X, self.y = indexable(X, y)
        n_rows = count_rows(self.X)
        if n_rows is None:
            raise TypeError(f"X must be an array, a frame or a list of samples, got {X!r}.")
        self.n_rows = n_rows
        params = {k: indexable(v)[0] if count_rows(v) == n_rows else v for k, v in params.items()}
        if params:
            self.metadata = tuple(params)
        if (weights := params.get("sample_weight")) is not None:
            self.hook_params = {hook: {"sample_weight": weights} for hook in (BEGIN, END)}
        if routing_enabled():
            routed = process_routing(router(owner, estimator, self.scoring, cv), "fit", **params)
            self.fit_params = dict(routed["estimator"]["fit"])
            self.score_params = dict(routed["scorer"]["score"])
            split_params = dict(routed["splitter"]["split"])
            if params and _routes_to_callbacks(owner):
                self.hook_params = {hook: dict(routed["callback"][hook]) for hook in (BEGIN, END)}
        else:
            split_params = {"groups": params.pop("groups", None)}
            self.fit_params = params
            self.score_params = {} if weights is None else self.scoring.weigh(weights)
        self.rows = _subsample(n_rows, subsample, rng)
        if (groups := split_params.get("groups")) is not None:
            self.groups = groups
        self.folds = self._draw_folds(cv, split_params)

    def configure(self, params: Mapping[str, Any]) -> Any:
        """A new, unfitted estimator. Values are cloned too, as they may be the caller's models."""
        return configured(self.estimator, params, self.prefix)

    def _draw_folds(self, cv: Any, params: dict[str, Any]) -> list[tuple[Rows, Rows]]:
        X, y, rows = self.X, self.y, self.rows
        subsampled = len(rows) < self.n_rows
        by_position = isinstance(cv, Iterable | PredefinedSplit)
        if subsampled and not by_position:
            X, y, params = take(X, rows), take(y, rows), take_params(params, rows, self.n_rows)
        splitter = check_cv(cv, y, classifier=is_classifier(self.estimator))
        folds = []
        for fold in splitter.split(X, y, **params):
            train, test = (self._positions(part) for part in fold)
            if subsampled and by_position:
                train, test = train[np.isin(train, rows)], test[np.isin(test, rows)]
            elif subsampled:
                train, test = rows[train], rows[test]
            folds.append((train, test))
        if not folds:
            raise ValueError(f"cv={cv!r} gave no folds. A generator is empty after its first use.")
        return folds

    def _positions(self, part: Any) -> Rows:
        positions = np.asarray(part)
        if positions.dtype == bool and positions.shape == (self.n_rows,):
            return np.flatnonzero(positions)
        if positions.ndim != 1 or (positions.size and positions.dtype.kind not in "iu"):
            raise ValueError(f"cv must give pairs of lists of row numbers, got {part!r}.")
        if positions.size and not -self.n_rows <= positions.min() <= positions.max() < self.n_rows:
            raise ValueError(f"cv gave row numbers beyond the {self.n_rows} rows of X: {part!r}.")
        return positions.astype(np.intp) % self.n_rows


def configured(estimator: Any, params: Mapping[str, Any], prefix: str) -> Any:
    """A clone with `params`. If their names have a prefix, one of them may replace `estimator`."""
    own = clone(
        {
            name.removeprefix(prefix): value
            for name, value in params.items()
            if not (prefix and name == WHOLE)
        },
        safe=False,
    )
    model = clone(params.get(WHOLE, estimator) if prefix else estimator)
    model.set_params(**own)
    return model


def router(owner: Any, estimator: Any, scoring: Scoring, cv: Any) -> Any:
    """Where the metadata of a search's `fit` and `score` goes."""
    to_scorer = MethodMapping().add(caller="fit", callee="score")
    routes = (
        MetadataRouter(owner=owner)
        .add(estimator=estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
        .add(scorer=scoring.scorer, method_mapping=to_scorer.add(caller="score", callee="score"))
        .add(splitter=cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
    )
    return owner._add_callback_routing(routes) if _routes_to_callbacks(owner) else routes


def _routes_to_callbacks(owner: Any) -> bool:
    """scikit-learn's searches do from 1.10, with a method that has no public name."""
    return hasattr(owner, "_add_callback_routing")


def count_rows(data: Any) -> int | None:
    """How many samples `data` holds, or None if it is no collection of samples."""
    if hasattr(data, "shape"):
        return int(data.shape[0]) if len(data.shape) else None
    if isinstance(data, str | bytes | Mapping) or hasattr(data, "fit"):
        return None
    if hasattr(data, "__len__"):
        return len(data)
    return count_rows(np.asarray(data)) if hasattr(data, "__array__") else None


def take(data: Any, rows: Rows) -> Any:
    """Some rows of an array, frame, list or sparse matrix."""
    if type(data) is np.ndarray:
        return data[rows]
    return None if data is None else _safe_indexing(data, rows)


def take_params(params: Mapping[str, Any], rows: Rows, n_rows: int) -> dict[str, Any]:
    """`params`, with those that have a value for each sample cut to `rows`."""
    return {k: take(v, rows) if count_rows(v) == n_rows else v for k, v in params.items()}


def own_copy(value: Any) -> Any:
    """Fit arguments with a copy of each object that is not data, as a callback may keep state."""
    if type(value) is dict:
        return {key: own_copy(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return value if value and np.isscalar(value[0]) else type(value)(map(own_copy, value))
    if count_rows(value) is not None or not hasattr(value, "__dict__") or hasattr(value, "predict"):
        return value
    try:
        return copy.deepcopy(value)
    except (TypeError, RuntimeError, ValueError, pickle.PicklingError):  # it holds a file or a lock
        return value


def take_kernel(X: Any, rows: Rows, columns: Rows) -> Any:
    """The precomputed similarities between two sets of samples."""
    if len(getattr(X, "shape", ())) != 2 or X.shape[0] != X.shape[1]:
        got = f"the shape {X.shape}" if hasattr(X, "shape") else f"a {type(X).__name__}"
        raise ValueError(
            "X should be a square kernel matrix. Precomputed kernels or affinity matrices have "
            f"to be passed as arrays or sparse matrices; got {got}."
        )
    if isinstance(X, np.ndarray) or sparse.issparse(X):
        return X[np.ix_(rows, columns)]
    return np.asarray(X)[np.ix_(rows, columns)]


def _subsample(n_rows: int, subsample: Any, rng: Any) -> Rows:
    whole = isinstance(subsample, Integral)
    if isinstance(subsample, bool) or not isinstance(subsample, Real):
        raise TypeError(f"subsample must be a fraction or a number of rows, got {subsample!r}.")
    if not (float(subsample) >= 1 if whole else 0 < float(subsample) <= 1):
        raise ValueError(f"subsample must be in (0, 1] or a number of rows, got {subsample!r}.")
    size = int(float(subsample) if whole else float(subsample) * n_rows)
    if size >= n_rows:
        return np.arange(n_rows)
    if size < 2:
        raise ValueError(f"subsample={subsample!r} leaves {size} of {n_rows} rows. Raise it.")
    return np.sort(rng.choice(n_rows, size, replace=False))

"""`scoring="auto"` and `cv="auto"`, and warnings where the plain defaults mislead."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn import model_selection
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import get_scorer, log_loss, make_scorer
from sklearn.utils.multiclass import type_of_target

from .problem import Problem, take
from .scoring import routing_enabled

_LONG_TABLE = 20_000
# Of the share that a class would have if all were even.
_RARE = 0.3
# A column is taken for sorted when a row's fold explains this much of its rank, beyond chance.
_EXPLAINED = 0.1
_BEYOND_CHANCE = 60
_MAX_ROWS_LOOKED_AT, _MAX_COLUMNS_LOOKED_AT = 5_000, 200


def is_auto(setting: Any) -> bool:
    """Whether the user has left the choice to us."""
    return isinstance(setting, str) and setting == "auto"


def _classes(estimator: Any, y: Any) -> tuple[Any, Any] | None:
    """A classifier's classes and their counts, if each row has one label."""
    if y is None or not is_classifier(estimator):
        return None
    if type_of_target(y) not in ("binary", "multiclass"):
        return None
    classes, counts = np.unique(np.ravel(y), return_counts=True)
    return classes, counts


def automatic_scoring(models: Sequence[Any], y: Any) -> Any:
    """Log loss where all the models give probabilities, and squared error for regressors."""
    found = _classes(models[0], y)
    if is_regressor(models[0]):
        scorer = get_scorer("neg_root_mean_squared_error")
    elif not is_classifier(models[0]) or (found is None and y is not None):
        return None
    elif all(hasattr(model, "predict_proba") for model in models):
        # Named, the classes need not all occur in each scored fold.
        labels = {} if found is None else {"labels": found[0].tolist()}
        scorer = make_scorer(
            log_loss, greater_is_better=False, response_method="predict_proba", **labels
        )
    else:
        ranks = all(hasattr(m, "decision_function") or hasattr(m, "predict_proba") for m in models)
        binary = found is not None and len(found[0]) == 2
        scorer = get_scorer("roc_auc" if binary and ranks else "balanced_accuracy")
    return scorer.set_score_request(sample_weight=True) if routing_enabled() else scorer


def automatic_cv(estimator: Any, n_rows: int, y: Any, groups: Any, seed: int) -> Any:
    """Shuffled folds, which keep the classes' shares and keep each group together."""
    n_splits = min(5 if n_rows <= _LONG_TABLE else 3, n_rows)
    if groups is not None:
        n_splits = min(n_splits, len(np.unique(groups)))
    found = _classes(estimator, y)
    stratified = found is not None and found[1].max() >= n_splits
    name = f"{'Stratified' * bool(stratified)}{'Group' * (groups is not None)}KFold"
    return getattr(model_selection, name)(n_splits, shuffle=True, random_state=seed)


def warn_of_rare_classes(problem: Problem) -> None:
    """For a search by accuracy."""
    if (found := _classes(problem.estimator, problem.y)) is None:
        return
    classes, shares = found[0], found[1] / found[1].sum()
    if len(classes) > 1 and shares.min() < _RARE / len(classes):
        warnings.warn(
            f"The class {classes.tolist()[shares.argmin()]!r} has {shares.min():.1%} of the rows, "
            'and the default metric, accuracy, rewards ignoring it. Pass scoring="auto", or name '
            "the metric that you care for.",
            stacklevel=2,
        )


def warn_of_sorted_rows(problem: Problem, cv: Any) -> None:
    """For folds that are cut in the order of the rows."""
    if not (cv is None or isinstance(cv, Integral)):
        return
    rows = np.concatenate([test for _, test in problem.folds])
    folds = np.repeat(np.arange(len(problem.folds)), [len(test) for _, test in problem.folds])
    stride = -(-len(rows) // _MAX_ROWS_LOOKED_AT)
    rows, folds = rows[::stride], folds[::stride]
    columns = {} if is_classifier(problem.estimator) else _numeric_columns(problem.y, rows, "y")
    for name, values in (columns | _numeric_columns(problem.X, rows, "X")).items():
        if _differs_by_fold(values, folds):
            warnings.warn(
                f"The rows seem sorted by {name}, and the default folds are not shuffled, so each "
                'is scored on values that it was not trained on. Pass cv="auto", or a '
                "TimeSeriesSplit if the order is that of time.",
                stacklevel=2,
            )
            return


def _numeric_columns(data: Any, rows: Any, name: str) -> dict[str, Any]:
    if data is None or sparse.issparse(data):
        return {}
    if hasattr(data, "columns"):
        part = take(data, rows)
        labels = list(getattr(data, "column_names", data.columns))[:_MAX_COLUMNS_LOOKED_AT]
        columns = {f"{name}[{label!r}]": _numbers(part[label]) for label in labels}
    else:
        table = _numbers(take(data, rows))
        if table.ndim != 2:
            columns = {name: table}
        else:
            columns = {f"{name}[:, {i}]": c for i, c in enumerate(table.T[:_MAX_COLUMNS_LOOKED_AT])}
    return {n: c for n, c in columns.items() if c.ndim == 1 and c.dtype.kind in "biufM"}


def _numbers(values: Any) -> Any:
    """As an array, or an empty one. Text would make an array as wide as its longest entry."""
    try:
        first = np.asarray(values[:1])
        return np.asarray(values) if first.dtype.kind in "biufM" else np.empty((0, 0))
    except (TypeError, ValueError, LookupError):  # samples may be objects of any shape
        return np.empty((0, 0))


def _differs_by_fold(values: Any, folds: Any) -> bool:
    """The Kruskal-Wallis statistic, as a share of the ranks' variance."""
    known = values == values
    if not known.any():
        return False
    ranks = stats.rankdata(values[known].astype(float))
    ranks -= ranks.mean()
    sizes = np.maximum(np.bincount(folds[known]), 1)
    between = (np.bincount(folds[known], ranks) ** 2 / sizes).sum()
    explained = between / max((ranks**2).sum(), 1e-12)
    return bool(explained > _EXPLAINED and explained * len(ranks) > _BEYOND_CHANCE + 3 * len(sizes))

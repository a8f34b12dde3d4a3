"""Which models can be stopped early, and which of a fold's training rows decide when."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.multiclass import type_of_target

from .._spaces.boosters import booster_ranges, is_tree_booster, names_of_rounds
from .problem import Problem, Rows

_SHARE = 0.15
_MAX_ROWS = 20_000
_MIN_TRAINING_ROWS = 40
_HISTOGRAM = HistGradientBoostingClassifier, HistGradientBoostingRegressor
_HISTOGRAM_STOPPING = {
    "early_stopping": "auto",
    "n_iter_no_change": 10,
    "validation_fraction": 0.1,
    "scoring": "loss",
}
_NO_METRIC = "none", "null", "custom", "na"
_OWN_STOPPING = (
    *("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change"),
    *("od_type", "od_wait", "od_pval", "callbacks"),
)
_HARMLESS_FIT_ARGUMENTS = {
    *("sample_weight", "verbose", "categorical_feature", "feature_name", "cat_features"),
    *("text_features", "eval_metric", "feature_weights"),
}


@dataclass
class Stopping:
    """How a search stops its boosters.

    Attributes:
        masks: For each fold, which of its training rows are held back.
        fit_params: The names of the search's fit arguments.
        max_rounds: If given, it raises the estimator's own number of rounds, and a candidate that
            is given a number, or whose number is `frozen`, is not stopped.
    """

    masks: list[Any]
    fit_params: Collection[str]
    max_rounds: int | None = None
    frozen: Collection[str] = ()

    def applies(self, model: Any, searched: Iterable[str]) -> bool:
        """Whether to stop a candidate, for which the search has set those parameters."""
        if obstacle(model, self.fit_params) is not None:
            return False
        return self.max_rounds is None or not sets_rounds(model, [*searched, *self.frozen])

    def with_room(self, model: Any) -> Any:
        """`model`, changed so that it may run long enough."""
        if self.max_rounds is not None:
            name = rounds_name(model)
            model.set_params(**{name: max(self.max_rounds, model.get_params().get(name) or 0)})
        return model


def booster_of(model: Any) -> tuple[str, Any]:
    """The last step of any pipelines, with the prefix of its parameters."""
    if type(model) is not Pipeline:
        return "", model
    prefix, last = booster_of(model.steps[-1][1])
    return f"{model.steps[-1][0]}__{prefix}", last


def rounds_name(model: Any) -> str:
    """The name under which `model.set_params` takes the number of rounds."""
    prefix, booster = booster_of(model)
    own = "max_iter" if isinstance(booster, _HISTOGRAM) else next(iter(booster_ranges(booster)))
    return prefix + own


def sets_rounds(model: Any, names: Iterable[str]) -> bool:
    """Whether one of these parameters is the booster's number of rounds."""
    prefix, booster = booster_of(model)
    own = ["max_iter"] if isinstance(booster, _HISTOGRAM) else names_of_rounds(booster)
    return not {prefix + name for name in own}.isdisjoint(names)


def with_rounds(model: Any, n_rounds: int) -> dict[str, Any]:
    """The parameters under which `model` fits just so many rounds."""
    prefix, booster = booster_of(model)
    unstopped = {f"{prefix}early_stopping": False} if isinstance(booster, _HISTOGRAM) else {}
    return {rounds_name(model): n_rounds, **unstopped}


def obstacle(model: Any, fit_params: Iterable[str]) -> str | None:
    """Why the search cannot stop `model` early, if it cannot."""
    prefix, booster = booster_of(model)
    if not (isinstance(booster, _HISTOGRAM) or is_tree_booster(booster)):
        return (
            f"{type(booster).__name__} is no tree booster of LightGBM, XGBoost or CatBoost, and no "
            "HistGradientBoosting, alone or at the end of a Pipeline"
        )
    params = booster.get_params(deep=False)
    if "dart" in (params.get(name) for name in ("booster", "boosting_type", "boosting")):
        return "dart changes its earlier trees"
    if isinstance(booster, _HISTOGRAM):
        own = [name for name, usual in _HISTOGRAM_STOPPING.items() if params[name] != usual]
    else:
        own = [name for name in _OWN_STOPPING if params.get(name)]
        own += [n for n in ("metric", "metrics") if str(params.get(n, "")).lower() in _NO_METRIC]
    arguments = (
        name.removeprefix(prefix)
        for name in fit_params
        if name.startswith(prefix) or "__" not in name
    )
    own += [name for name in arguments if name not in _HARMLESS_FIT_ARGUMENTS]
    return f"you have set {own[0]}" if own else None


def stopping_masks(problem: Problem) -> list[Any] | str:
    """For each fold, which of its training rows are to be held back. Or else why none can be."""
    labels = None
    if problem.y is None or (np.ndim(problem.y) > 1 and np.shape(problem.y)[1] > 1):
        return "y must have one column"
    if is_classifier(problem.estimator) and type_of_target(problem.y) in ("binary", "multiclass"):
        labels = np.unique(np.ravel(problem.y), return_inverse=True)[1]
    groups = None if problem.groups is None else np.unique(problem.groups, return_inverse=True)[1]
    in_order = all(
        len(train) and len(test) and train.max() < test.min() for train, test in problem.folds
    )
    masks = [_mask(train, labels, groups, in_order) for train, _ in problem.folds]
    if any(len(mask) < _MIN_TRAINING_ROWS or not mask.any() for mask in masks):
        return f"each fold needs {_MIN_TRAINING_ROWS} training rows, in two groups or more"
    return masks


def _mask(train: Rows, labels: Any, groups: Any, in_order: bool) -> Any:
    """Whole groups are held back: the latest if folds follow time, else some of each class."""
    rng = np.random.RandomState(0)
    share = min(_SHARE, _MAX_ROWS / max(len(train), 1))
    _, unit, sizes = np.unique(
        train if groups is None else groups[train], return_inverse=True, return_counts=True
    )
    if in_order:
        latest = np.zeros(len(sizes), int)
        np.maximum.at(latest, unit, train)
        queues = [np.argsort(-latest)]
    elif labels is not None and groups is None:
        of_unit = np.zeros(len(sizes), int)
        of_unit[unit] = labels[train]
        queues = [rng.permutation(np.flatnonzero(of_unit == c)) for c in np.unique(of_unit)]
    else:
        queues = [rng.permutation(len(sizes))]
    held = np.zeros(len(sizes), bool)
    for queue in queues:
        count = np.searchsorted(sizes[queue].cumsum(), share * sizes[queue].sum()) + 1
        held[queue[: min(int(count), len(queue) - 1)]] = True
    if labels is not None:  # the model must learn every class
        unlearnt = ~np.isin(labels[train], labels[train][~held[unit]])
        held[unit[unlearnt]] = False
    return held[unit]

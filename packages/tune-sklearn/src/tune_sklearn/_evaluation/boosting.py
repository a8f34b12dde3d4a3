"""Fits a booster until its held-back rows stop improving, in each library's own way."""

import inspect
import time
import warnings
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.class_weight import compute_sample_weight

from .._spaces.boosters import library_of

_PATIENCE = 25
# A long run gains slowly, so noise can hide its gains for longer.
_PATIENCE_AS_A_SHARE = 0.25
# It keeps the trees that come after its best round.
_HISTOGRAM_PATIENCE = 10


class HeldBack(NamedTuple):
    """The rows that decide when to stop, and the reading of the clock at which to stop anyway."""

    X: Any
    y: Any
    weights: Any
    deadline: float

    def is_late(self) -> bool:
        """Whether the time is up."""
        return time.perf_counter() > self.deadline


def fit_until_stale(booster: Any, X: Any, y: Any, params: Mapping[str, Any], held: HeldBack) -> int:
    """Returns how many rounds count. HistGradientBoosting has no way to heed the deadline."""
    fit = _FITS.get(library_of(booster) or "", _fit_histogram_boosting)
    if isinstance(held.X, list | tuple) and library_of(booster) == "lightgbm":
        held = held._replace(X=np.asarray(held.X))  # it converts only the rows that it learns
    return int(fit(booster, X, y, params, held))


def derived_rate(booster: Any) -> float | None:
    """CatBoost derives a learning rate from the rounds allowed, unless it is given one."""
    is_derived = library_of(booster) == "catboost" and not {"learning_rate", "eta"} & set(
        booster.get_params()
    )
    return float(booster.learning_rate_) if is_derived else None


def _patience(n_rounds: int) -> int:
    return max(_PATIENCE, int(_PATIENCE_AS_A_SHARE * n_rounds))


def _fit_lightgbm(booster: Any, X: Any, y: Any, params: Mapping[str, Any], held: HeldBack) -> Any:
    callback = import_module("lightgbm.callback")
    stale = callback.early_stopping(_PATIENCE, first_metric_only=True, verbose=False)

    def stop(state: Any) -> None:
        stale.stopping_rounds = _patience(state.iteration)
        # Told that this is the last round, the library's callback settles on the best one.
        stale(replace(state, end_iteration=state.iteration + 1) if held.is_late() else state)

    rows: dict[str, Any] = {"eval_set": [(held.X, held.y)]}
    # From 4.7 eval_set is deprecated, but its successor takes labels for the classes' indexes.
    classes: Any = np.unique(y) if is_classifier(booster) else []
    if "eval_X" in inspect.signature(booster.fit).parameters and list(classes) == list(
        range(len(classes))
    ):
        rows = {"eval_X": held.X, "eval_y": held.y}
    weights = held.weights
    if (by_class := getattr(booster, "class_weight", None)) is not None:
        if isinstance(by_class, dict):  # the rows may lack a class
            by_class = {label: by_class.get(label, 1) for label in set(held.y)}
        weights = compute_sample_weight(by_class, held.y) * (1 if weights is None else weights)
    listed = None if weights is None else [weights]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The argument 'eval_set' is deprecated")
        booster.fit(X, y, **params, **rows, eval_sample_weight=listed, callbacks=[stop])
    return booster.best_iteration_ or booster.n_iter_


def _fit_xgboost(booster: Any, X: Any, y: Any, params: Mapping[str, Any], held: HeldBack) -> Any:
    class Stale(import_module("xgboost.callback").EarlyStopping):  # type: ignore[misc]
        def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            self.rounds = _patience(epoch)
            return bool(super().after_iteration(model, epoch, evals_log)) or held.is_late()

    booster.set_params(callbacks=[Stale(rounds=_PATIENCE)])
    listed = None if held.weights is None else [held.weights]
    rows = {"eval_set": [(held.X, held.y)], "sample_weight_eval_set": listed}
    booster.fit(X, y, **{"verbose": False, **params}, **rows)
    return booster.best_iteration + 1


def _fit_catboost(booster: Any, X: Any, y: Any, params: Mapping[str, Any], held: HeldBack) -> Any:
    class Clock:
        def after_iteration(self, info: Any) -> bool:
            return not held.is_late()

    settings = {**booster.get_params(), **params}
    kinds = {f"{k}_features": settings.get(f"{k}_features") for k in ("cat", "text", "embedding")}
    pool = import_module("catboost").Pool(held.X, held.y, weight=held.weights, **kinds)
    stopping: dict[str, Any] = {"early_stopping_rounds": _PATIENCE, "use_best_model": True}
    if held.deadline < float("inf") and settings.get("task_type") != "GPU":
        stopping["callbacks"] = [Clock()]
    booster.fit(X, y, **params, eval_set=pool, **stopping)
    return booster.tree_count_


def _fit_histogram_boosting(
    booster: Any, X: Any, y: Any, params: Mapping[str, Any], held: HeldBack
) -> Any:
    booster.set_params(early_stopping=True, n_iter_no_change=_HISTOGRAM_PATIENCE)
    booster.fit(X, y, **params, X_val=held.X, y_val=held.y, sample_weight_val=held.weights)
    return booster.n_iter_


_FITS = {"lightgbm": _fit_lightgbm, "xgboost": _fit_xgboost, "catboost": _fit_catboost}

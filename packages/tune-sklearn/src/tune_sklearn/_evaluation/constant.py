"""The scores of a model that has learnt nothing, which a useful one must beat."""

import copy
import warnings
from dataclasses import replace

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor

from .fit_callbacks import FitCallbacks
from .folds import fit_and_score, folds_of, last_step
from .problem import Problem

# The modules whose `score` methods measure what a dummy's does.
_ACCURACY_OR_R2 = "sklearn.base", "tune_forest_rs.", "catboost."


def constant_scores(problem: Problem, metric: str) -> list[float] | None:
    """On each fold. None if the metric may need the real model, or is undefined for it."""
    model, scoring = last_step(problem.estimator), copy.copy(problem.scoring)
    scorer = (scoring.named or {}).get(metric, scoring.scorer)
    if type(scorer).__name__ == "_PassthroughScorer":
        is_plain = getattr(type(model).score, "__module__", "").startswith(_ACCURACY_OR_R2)
    else:
        is_plain = all(
            type(each).__module__.startswith("sklearn.")
            for each in (scoring.named or {"": scorer}).values()
        )
    if not (is_plain and (is_classifier(model) or is_regressor(model))):
        return None
    dummy = DummyClassifier() if is_classifier(model) else DummyRegressor()
    scoring.raises, scoring.error_score = False, np.nan
    weights = {n: value for n, value in problem.score_params.items() if n == "sample_weight"}
    X = np.zeros((problem.n_rows, 1))
    with warnings.catch_warnings(action="ignore"):  # as of a precision that is undefined
        folds = (
            replace(fold, scoring=scoring, fit_params=weights) for fold in folds_of(problem, False)
        )
        measured = [fit_and_score(dummy, X, problem.y, fold, FitCallbacks()) for fold in folds]
    scores = [each.test.get(metric, np.nan) for each in measured]
    return scores if np.isfinite(scores).all() else None

"""Hyperparameter search for scikit-learn estimators."""

from tune_core import Categorical, Float, Int, search_space

from ._autotune import AutoTune
from ._backend import CrossValidationBackend, FoldResult, SklearnBackend
from ._search_cv import OptunaSearchCV

__all__ = [
    "AutoTune",
    "Categorical",
    "CrossValidationBackend",
    "Float",
    "FoldResult",
    "Int",
    "OptunaSearchCV",
    "SklearnBackend",
    "search_space",
]

"""Hyperparameter search for scikit-learn estimators."""

from tune_core import Categorical, Float, Int, search_space

from . import _legacy
from ._estimators.autotune import AutoTune
from ._estimators.search_cv import OptunaSearchCV
from ._evaluation.backend import CrossValidationBackend, FoldResult, SklearnBackend
from ._results.verdict import Verdict

__all__ = [
    "AutoTune",
    "Categorical",
    "CrossValidationBackend",
    "Float",
    "FoldResult",
    "Int",
    "OptunaSearchCV",
    "SklearnBackend",
    "Verdict",
    "search_space",
]


_legacy.keep_released_paths()
# Pickles name a class by its module, and only this one is sure to stay.
for _kind in AutoTune, CrossValidationBackend, FoldResult, OptunaSearchCV, SklearnBackend, Verdict:
    _kind.__module__ = __name__

"""scikit-learn's base classes and exceptions, or stand-ins where it is not installed."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

# scikit-learn has no annotations, so types are checked against the stand-ins.
if TYPE_CHECKING or find_spec("sklearn") is None:
    from ._standalone import (
        BaseEstimator,
        ClassifierMixin,
        DataConversionWarning,
        NotFittedError,
        RegressorMixin,
        UndefinedMetricWarning,
    )
else:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.exceptions import DataConversionWarning, NotFittedError, UndefinedMetricWarning

__all__ = [
    "BaseEstimator",
    "ClassifierMixin",
    "DataConversionWarning",
    "NotFittedError",
    "RegressorMixin",
    "UndefinedMetricWarning",
]

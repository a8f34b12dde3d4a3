"""scikit-learn's base classes and exceptions, or stand-ins where it is not installed."""

import re
from importlib.util import find_spec
from typing import TYPE_CHECKING

# scikit-learn has no annotations, so types are checked against the stand-ins.
if TYPE_CHECKING or find_spec("sklearn") is None:
    from ._standalone import (
        AutoRequestMixin,
        BaseEstimator,
        ClassifierMixin,
        DataConversionWarning,
        NotFittedError,
        RegressorMixin,
        UndefinedMetricWarning,
    )

    SKLEARN_RELEASE: tuple[int, ...] = ()
else:
    import sklearn
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.exceptions import DataConversionWarning, NotFittedError, UndefinedMetricWarning

    SKLEARN_RELEASE = tuple(map(int, re.findall(r"\d+", sklearn.__version__)[:2]))
    if SKLEARN_RELEASE >= (1, 10):
        from sklearn.utils.metadata_routing import AutoRequestMixin
    else:
        from ._standalone import AutoRequestMixin

__all__ = [
    "SKLEARN_RELEASE",
    "AutoRequestMixin",
    "BaseEstimator",
    "ClassifierMixin",
    "DataConversionWarning",
    "NotFittedError",
    "RegressorMixin",
    "UndefinedMetricWarning",
]

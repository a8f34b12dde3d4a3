"""scikit-learn's random forests and extra trees, bit for bit, built in Rust."""

from ._classifiers import ExtraTreesClassifier, RandomForestClassifier
from ._regressors import ExtraTreesRegressor, RandomForestRegressor

__all__ = [
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]

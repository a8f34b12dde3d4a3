"""scikit-learn's random forests and extra trees, bit for bit, built in Rust."""

from ._classifiers import ExtraTreesClassifier, RandomForestClassifier
from ._regressors import ExtraTreesRegressor, RandomForestRegressor

__all__ = [
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]


# Pickles name a class by its module, and only this one is sure to stay.
for _name in __all__:
    globals()[_name].__module__ = __name__

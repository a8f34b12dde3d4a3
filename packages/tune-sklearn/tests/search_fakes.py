"""Estimators and backends whose scores are known in advance."""

from typing import Annotated, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from tune_sklearn import Float, FoldResult

ROWS = np.arange(30.0).reshape(-1, 1)
TARGETS = ROWS.ravel()


class Peak(RegressorMixin, BaseEstimator):
    """Scores -(x - 0.3)^2. Above `fails_above`, it cannot be fitted without row 0."""

    fits: ClassVar[list] = []

    def __init__(self, x: Annotated[float, Float(0, 1)] = 0.9, fails_above=np.inf, other=None):
        self.x = x
        self.fails_above = fails_above
        self.other = other

    def fit(self, X, y=None):
        self.fits.append(self.x)
        if self.x > self.fails_above and X[0, 0] != 0:
            raise RuntimeError("the hard fold")
        self.n_rows_ = len(X)
        return self

    def predict(self, X):
        return np.full(len(X), self.x)

    def score(self, X, y=None):
        return -((self.x - 0.3) ** 2)


class Bowl:
    """A backend with three folds."""

    def get_n_splits(self):
        return 3

    def cross_validate(self, params, return_train_score):
        train = 1.0 if return_train_score else None
        return [FoldResult(fold - params["x"] ** 2, train, 0.5, 0.25) for fold in range(3)]

    def refit(self, params):
        self.params_ = params


def outcome(search):
    return search.cv_results_["params"], search.cv_results_["mean_test_score"].tolist()

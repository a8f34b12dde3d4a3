"""Fits a pipeline's transformers once for each fold, where every trial would get the same."""

import pickle
import time
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.compose import make_column_selector
from sklearn.pipeline import Pipeline

from .fit_callbacks import FitCallbacks
from .folds import Fold, fit_and_score
from .problem import WHOLE, Problem, Rows, take
from .rounds import Job
from .scoring import routing_enabled

MAX_BYTES = 2**28
# These draw no random numbers, and keep nothing from one call of `transform` to the next.
_REPEATABLE = {
    *("ColumnTransformer", "FeatureUnion", "Pipeline"),
    *("OneHotEncoder", "OrdinalEncoder", "SimpleImputer"),
    *("MaxAbsScaler", "MinMaxScaler", "RobustScaler", "StandardScaler"),
    *("CountVectorizer", "TfidfTransformer", "TfidfVectorizer"),
}


class _Inputs(NamedTuple):
    """What the last step is given on one fold. Pickled, since it may write to its input."""

    to_fit: bytes
    to_score_test: bytes
    to_score_train: bytes
    to_stop_on: bytes


class _PreprocessedFold(Fold):
    """A fold that is scored with its `_Inputs` in the place of `X`."""

    def training(self, model: Any, X: _Inputs, y: Any) -> tuple[Any, Any]:
        return pickle.loads(X.to_fit), take(y, self.train)

    def cut(self, model: Any, X: _Inputs, y: Any, rows: Rows) -> tuple[Any, Any]:
        stored = X.to_score_test if rows is self.test else X.to_score_train
        return pickle.loads(X.to_stop_on if rows is self.held_back else stored), take(y, rows)


class Preprocessing:
    """The folds of one search, as they come out of its pipeline's transformers.

    Args:
        any_transformer: Share also what a transformer might give otherwise if it were fitted again.
    """

    def __init__(self, problem: Problem, any_transformer: bool = False) -> None:
        self._problem = problem
        self._any_transformer = any_transformer
        self._can_share: dict[int, bool] = {}
        self.seconds = 0.0
        """The longest that the transformers have taken on a fold."""
        self._inputs: dict[Hashable, _Inputs | None] = {}
        self._bytes_left = MAX_BYTES

    def job(self, model: Any, params: Mapping[str, Any], fold: Fold, key: Hashable) -> Job | None:
        """What is left to do on the fold with that key, or None if it is the whole of `model`."""
        problem = self._problem
        pipeline = params[WHOLE] if problem.prefix else problem.estimator
        names = [
            n.removeprefix(problem.prefix) for n in params if not (problem.prefix and n == WHOLE)
        ]
        if id(pipeline) not in self._can_share:
            self._can_share[id(pipeline)] = _can_share(pipeline, problem, self._any_transformer)
        if not (self._can_share[id(pipeline)] and _are_for_last_step(names, pipeline)):
            return None
        if (key := (id(pipeline), key)) not in self._inputs:
            start = time.perf_counter()
            self._inputs[key] = self._transform(pipeline, fold) if self._bytes_left > 0 else None
            self.seconds = max(self.seconds, time.perf_counter() - start)
        if (inputs := self._inputs[key]) is None:
            return None
        data = inputs, self._problem.y, _PreprocessedFold(**vars(fold))
        return partial(fit_and_score, model[-1:], *data, FitCallbacks())

    def _transform(self, pipeline: Any, fold: Fold) -> _Inputs | None:
        head, X, y = clone(pipeline[:-1]), self._problem.X, self._problem.y
        others = fold.test, fold.train if fold.score_train else None, fold.held_back
        try:
            inputs = _Inputs(
                pickle.dumps(head.fit_transform(take(X, fold.train), take(y, fold.train))),
                *(pickle.dumps(None if r is None else head.transform(take(X, r))) for r in others),
            )
        except Exception:
            # Each trial then meets the error itself, and `error_score` decides what follows.
            return None
        self._bytes_left -= sum(map(len, inputs))
        return inputs if self._bytes_left >= 0 else None


def _can_share(pipeline: Any, problem: Problem, any_transformer: bool) -> bool:
    scoring = problem.scoring
    return (
        type(pipeline) is Pipeline
        and len(pipeline) > 1
        and (pipeline.transform_input or None) in (None, Pipeline([]).transform_input)
        and not (_is_watched(pipeline) or routing_enabled())
        and (any_transformer or _is_repeatable(pipeline.steps[:-1]))
        and _are_for_last_step(problem.fit_params, pipeline)
        # Any other scorer might look at the transformers, or at X as it came.
        and all(map(_is_from_sklearn, (scoring.named or {"": scoring.scorer}).values()))
    )


def _are_for_last_step(names: Iterable[str], pipeline: Any) -> bool:
    return all(name.partition("__")[0] == pipeline.steps[-1][0] for name in names)


def _is_from_sklearn(value: object) -> bool:
    return type(value).__module__.startswith("sklearn.")


def _is_watched(step: object) -> bool:
    """Whether the user would notice that it is fitted less often."""
    return any(getattr(step, name, None) for name in ("verbose", "memory", "_skl_callbacks"))


def _is_repeatable(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_repeatable, value))
    if not hasattr(value, "get_params"):
        return not callable(value) or type(value) in (type, make_column_selector)
    return (
        _is_from_sklearn(value)
        and type(value).__name__ in _REPEATABLE
        and not _is_watched(value)
        and _is_repeatable(list(value.get_params(deep=False).values()))
    )

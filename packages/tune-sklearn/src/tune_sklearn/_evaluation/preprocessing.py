"""Fits a pipeline's transformers once for each fold, where every trial would get the same."""

import pickle
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.compose import make_column_selector
from sklearn.pipeline import Pipeline

from .folds import Fold, Measurement, call
from .problem import Problem, Rows, take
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


class _PreprocessedFold(Fold):
    """A fold that is scored with its `_Inputs` in the place of `X`."""

    def cut(self, model: Any, X: _Inputs, y: Any, rows: Rows) -> tuple[Any, Any]:
        stored = X.to_score_test if rows is self.test else X.to_score_train
        return pickle.loads(stored), take(y, rows)


def _fit_last_step(pipeline: Any, inputs: _Inputs, y: Any, fold: Fold) -> Measurement:
    model = clone(pipeline[-1:])
    training = pickle.loads(inputs.to_fit), take(y, fold.train), fold.training_params()
    return fold.measure(model, inputs, y, partial(call, model.fit, *training))


class Preprocessing:
    """The folds of one search, as they come out of its pipeline's transformers."""

    def __init__(self, problem: Problem, folds: list[Fold]) -> None:
        self._problem = problem
        self._folds = folds
        self._can_share = _can_share(problem)
        self._inputs: dict[int, _Inputs | None] = {}
        self._bytes_left = MAX_BYTES

    def job(self, model: Any, params: Iterable[str], index: int) -> Job | None:
        """The work that is left on a fold, or None if the whole of `model` must be fitted."""
        if not (self._can_share and _are_for_last_step(params, self._problem.estimator)):
            return None
        fold = self._folds[index]
        if index not in self._inputs:
            self._inputs[index] = self._transform(fold) if self._bytes_left > 0 else None
        if (inputs := self._inputs[index]) is None:
            return None
        return partial(
            _fit_last_step, model, inputs, self._problem.y, _PreprocessedFold(**vars(fold))
        )

    def _transform(self, fold: Fold) -> _Inputs | None:
        head, X, y = clone(self._problem.estimator[:-1]), self._problem.X, self._problem.y
        try:
            inputs = _Inputs(
                pickle.dumps(head.fit_transform(take(X, fold.train), take(y, fold.train))),
                pickle.dumps(head.transform(take(X, fold.test))),
                pickle.dumps(head.transform(take(X, fold.train)) if fold.score_train else None),
            )
        except Exception:
            # Each trial then meets the error itself, and `error_score` decides what follows.
            return None
        self._bytes_left -= sum(map(len, inputs))
        return inputs if self._bytes_left >= 0 else None


def _can_share(problem: Problem) -> bool:
    pipeline, scoring = problem.estimator, problem.scoring
    return (
        type(pipeline) is Pipeline
        and len(pipeline) > 1
        and not (pipeline.transform_input or _is_watched(pipeline) or routing_enabled())
        and _is_repeatable(pipeline.steps[:-1])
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

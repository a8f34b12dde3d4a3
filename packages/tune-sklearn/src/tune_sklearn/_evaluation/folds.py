"""The work on one fold. It may run in another process."""

import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import process_routing

from .fit_callbacks import FitCallbacks
from .problem import Problem, Rows, take, take_kernel, take_params
from .scoring import Scores, Scoring, routing_enabled


class Measurement(NamedTuple):
    """How one candidate did on one fold. The errors are tracebacks."""

    test: Scores
    train: Scores | None
    fit_time: float
    score_time: float
    fit_error: str | None = None
    score_error: str | None = None


@dataclass(frozen=True)
class Fold:
    """One split, with all that fitting and scoring on it needs but `X` and `y`.

    Those two travel as arguments of their own, where joblib's backends know to share them.
    """

    train: Rows
    test: Rows
    n_rows: int
    scoring: Scoring
    fit_params: Mapping[str, Any]
    score_params: Mapping[str, Any]
    score_train: bool

    def cut(self, model: Any, X: Any, y: Any, rows: Rows) -> tuple[Any, Any]:
        """Some rows of the data, as `model` needs them."""
        if get_tags(model).input_tags.pairwise:
            return take_kernel(X, rows, self.train), take(y, rows)
        return take(X, rows), take(y, rows)

    def measure(self, model: Any, X: Any, y: Any, fit: Callable[[], object]) -> Measurement:
        """Time `fit`, which trains `model`, and score the result."""
        start = time.perf_counter()
        try:
            fit()
        except Exception:
            if self.scoring.raises:
                raise
            seconds, failed = time.perf_counter() - start, self.scoring.failed()
            train = failed if self.score_train else None
            return Measurement(failed, train, seconds, 0.0, traceback.format_exc())
        fitted = time.perf_counter()
        test, error = self._score(model, X, y, self.test)
        scored = time.perf_counter()
        train, train_error = None, None
        if self.score_train:
            train, train_error = self._score(model, X, y, self.train)
        return Measurement(test, train, fitted - start, scored - fitted, None, error or train_error)

    def _score(self, model: Any, X: Any, y: Any, rows: Rows) -> tuple[Scores, str | None]:
        params = take_params(self.score_params, rows, self.n_rows)
        return self.scoring(model, *self.cut(model, X, y, rows), params)

    def training_params(self) -> dict[str, Any]:
        """The arguments of `fit`, for the training rows."""
        return take_params(self.fit_params, self.train, self.n_rows)


def folds_of(problem: Problem, score_train: bool) -> list[Fold]:
    """The problem's splits, ready to be sent to workers."""
    shared = problem.n_rows, problem.scoring, problem.fit_params, problem.score_params, score_train
    return [Fold(train, test, *shared) for train, test in problem.folds]


def call(method: Callable[..., Any], X: Any, y: Any, params: Mapping[str, Any]) -> Any:
    """Call a fitting method. One that is meant for unlabelled data need not accept `y`."""
    return method(X, **params) if y is None else method(X, y, **params)


def fit_and_score(
    model: Any, X: Any, y: Any, fold: Fold, fit_callbacks: FitCallbacks
) -> Measurement:
    """Fit a copy of `model` on the fold and score it."""
    model = clone(model)
    X_train, y_train = fold.cut(model, X, y, fold.train)
    params = fold.training_params()
    with fit_callbacks.task(X_train, y_train, params, model):
        return fold.measure(model, X, y, partial(call, model.fit, X_train, y_train, params))


def last_step(model: Any) -> Any:
    """The estimator at the end of a pipeline, or `model` itself."""
    return last_step(model[-1]) if isinstance(model, Pipeline) else model


class Learner:
    """A model that learns one fold through `partial_fit`, after its transformers are fitted."""

    def __init__(self, model: Any, fold: Fold, classes: Any) -> None:
        self.model = clone(model)
        self.fold = fold
        self.classes = classes
        self.measured: Measurement | None = None
        self._training: tuple[Any, Any, dict[str, Any]] | None = None

    def advance(self, X: Any, y: Any) -> "Learner":
        """Make one pass over the training rows. Returns itself, as a worker has only a copy."""
        before = self.measured
        if before is not None and before.fit_error is not None:
            return self
        now = self.fold.measure(self.model, X, y, partial(self._learn, X, y))
        if before is not None:
            now = now._replace(
                fit_time=before.fit_time + now.fit_time,
                score_time=before.score_time + now.score_time,
            )
        self.measured = now
        return self

    def _learn(self, X: Any, y: Any) -> None:
        if self._training is None:
            X, y = self.fold.cut(self.model, X, y, self.fold.train)
            X, params = _fit_transformers(self.model, X, y, self.fold.training_params())
            if self.classes is not None:
                params["classes"] = self.fold.fit_params.get("classes", self.classes)
            self._training = X, y, params
        call(last_step(self.model).partial_fit, *self._training)


def _fit_transformers(model: Any, X: Any, y: Any, params: dict[str, Any]) -> tuple[Any, Any]:
    """Fit all of a pipeline but its last step. Returns that step's input and fit arguments."""
    if not isinstance(model, Pipeline):
        return X, params
    head, (name, last) = model[:-1], model.steps[-1]
    if routing_enabled():
        own = dict(process_routing(model, "fit", **params)[name]["fit"])
        wanted = head.get_metadata_routing().consumes("fit_transform", params) if len(head) else ()
        earlier = {key: params[key] for key in wanted}
    else:
        prefix = f"{name}__"
        own = {k.removeprefix(prefix): v for k, v in params.items() if k.startswith(prefix)}
        earlier = {k: v for k, v in params.items() if not k.startswith(prefix) and k != "classes"}
    if len(head):
        X = head.fit_transform(X, y, **earlier)
        model.steps = [*head.steps, (name, last)]  # with `memory`, the fitted steps are copies
    return _fit_transformers(last, X, y, own)

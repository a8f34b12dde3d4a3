"""The work on one fold. It may run in another process."""

import math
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

from .boosting import HeldBack, derived_rate, fit_until_stale
from .fit_callbacks import FitCallbacks
from .problem import Problem, Rows, own_copy, take, take_kernel, take_params
from .scoring import Scores, Scoring, routing_enabled


class Measurement(NamedTuple):
    """How one candidate did on one fold. The errors are tracebacks."""

    test: Scores
    train: Scores | None
    fit_time: float
    score_time: float
    fit_error: str | None = None
    score_error: str | None = None
    n_rounds: int | None = None
    learning_rate: float | None = None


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
    held_back: Rows | None = None
    """Further training rows, which are not learnt but decide when a booster stops."""
    seconds: float = math.inf
    """How long such a booster may go on."""

    def training(self, model: Any, X: Any, y: Any) -> tuple[Any, Any]:
        """The rows to fit on."""
        return self.cut(model, X, y, self.train)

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
        return dict(own_copy(take_params(self.fit_params, self.train, self.n_rows)))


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
    model, n_rounds, rate = clone(model), None, None
    X_train, y_train = fold.training(model, X, y)
    params = fold.training_params()

    def fit() -> None:
        nonlocal n_rounds, rate
        if fold.held_back is None:
            call(model.fit, X_train, y_train, params)
            return
        deadline = time.perf_counter() + fold.seconds
        inputs, own = _fit_transformers(model, X_train, y_train, params)
        held_X, held_y = fold.cut(model, X, y, fold.held_back)
        held_params = take_params(fold.fit_params, fold.held_back, fold.n_rows)
        held_X, held_params = _transform(model, held_X, held_params)
        held = HeldBack(held_X, held_y, held_params.get("sample_weight"), deadline)
        n_rounds = fit_until_stale(last_step(model), inputs, y_train, own, held)
        rate = derived_rate(last_step(model))

    with fit_callbacks.on_rows(fold.train, fold.n_rows).task(X_train, y_train, model):
        return fold.measure(model, X, y, fit)._replace(n_rounds=n_rounds, learning_rate=rate)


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
            self._training = _for_partial_fit(
                self.model, X, y, self.fold.training_params(), self.classes
            )
        call(last_step(self.model).partial_fit, *self._training)


def fit_in_passes(
    model: Any, X: Any, y: Any, params: Mapping[str, Any], classes: Any, n_passes: int
) -> None:
    """Train `model` on all the rows as a `Learner` trains it on a fold."""
    training = _for_partial_fit(model, X, y, dict(params), classes)
    for _ in range(n_passes):
        call(last_step(model).partial_fit, *training)


def _for_partial_fit(
    model: Any, X: Any, y: Any, params: dict[str, Any], classes: Any
) -> tuple[Any, Any, dict[str, Any]]:
    X, own = _fit_transformers(model, X, y, params)
    if classes is not None:
        own["classes"] = params.get("classes", classes)
    return X, y, own


def _fit_transformers(model: Any, X: Any, y: Any, params: dict[str, Any]) -> tuple[Any, Any]:
    """Fit all of a pipeline but its last step. Returns that step's input and fit arguments."""
    if not isinstance(model, Pipeline):
        return X, params
    head, (name, last) = model[:-1], model.steps[-1]
    earlier, own = _share_out(model, params)
    if len(head):
        X = head.fit_transform(X, y, **earlier)
        model.steps = [*head.steps, (name, last)]  # with `memory`, the fitted steps are copies
    return _fit_transformers(last, X, y, own)


def _transform(model: Any, X: Any, params: dict[str, Any]) -> tuple[Any, Any]:
    """The same for other rows, once the transformers are fitted."""
    if not isinstance(model, Pipeline):
        return X, params
    for _, step in model.steps[:-1]:
        X = X if step is None or step == "passthrough" else step.transform(X)
    return _transform(model.steps[-1][1], X, _share_out(model, params)[1])


def _share_out(model: Any, params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A pipeline's fit arguments, as those of its transformers and those of its last step."""
    head, name = model[:-1], model.steps[-1][0]
    if routing_enabled():
        wanted = head.get_metadata_routing().consumes("fit_transform", params) if len(head) else ()
        own = dict(process_routing(model, "fit", **params)[name]["fit"])
        return {key: params[key] for key in wanted}, own
    prefix = f"{name}__"
    own = {k.removeprefix(prefix): v for k, v in params.items() if k.startswith(prefix)}
    return {k: v for k, v in params.items() if not k.startswith(prefix) and k != "classes"}, own

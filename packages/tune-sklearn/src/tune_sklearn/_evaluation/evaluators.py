"""The ways to evaluate one candidate, each as rounds of jobs that can run side by side."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.multioutput import MultiOutputClassifier

from tune_core.samplers.toolkit import check_float, check_int

from .._spaces.space import AsGiven, Params
from .backend import CrossValidationBackend
from .early_stopping import Stopping, booster_of, with_rounds
from .fit_callbacks import FitCallbacks
from .folds import (
    Fold,
    Learner,
    Measurement,
    call,
    fit_and_score,
    fit_in_passes,
    folds_of,
    last_step,
)
from .preprocessing import Preprocessing
from .problem import Problem
from .rounds import Job, Rounds
from .scoring import SCORE

# More rows bear more rounds, and too few rounds cost more than too many.
_MORE_ROUNDS_ON_ALL_ROWS = 1.3

Checkpoint = Callable[[int, list[Measurement]], float]
"""Takes a step and the results so far. Gives their mean, or raises `TrialPruned` to end there."""


class Evaluator(ABC):
    """How a search evaluates its candidates.

    Attributes:
        n_splits: How many folds there are.
        jobs_in_a_round: How many jobs a candidate has in each round.
        joblib_options: What the jobs need of `Parallel`.
    """

    n_splits: int
    jobs_in_a_round: int
    joblib_options: ClassVar[Mapping[str, Any]] = {}

    @abstractmethod
    def evaluate(
        self, params: Params, checkpoint: Checkpoint, fit_callbacks: FitCallbacks
    ) -> Rounds[list[Measurement]]:
        """Give one measurement for each fold."""

    def most_fits(self, n_trials: int | None) -> int | None:
        """How many fits so many trials can take, if that is known."""
        return n_trials and n_trials * self.n_splits

    def found_params(self, params: Params, measured: list[Measurement]) -> Params:
        """What the evaluation has itself settled about a candidate."""
        return {}

    def refit(self, model: Any, method: str, problem: Problem) -> Any:
        """Train the winner on all the rows, as it was trained on each fold."""
        return call(getattr(model, method), problem.X, problem.y, problem.fit_params)


class AllFolds(Evaluator):
    """Every fold at once."""

    def __init__(self, problem: Problem, score_train: bool) -> None:
        self.problem = problem
        self.folds = folds_of(problem, score_train)
        self.n_splits = self.jobs_in_a_round = len(self.folds)
        self.preprocessing = Preprocessing(problem)
        self.stopping: Stopping | None = None

    def found_params(self, params: Params, measured: list[Measurement]) -> Params:
        if all(m.n_rounds is None for m in measured):
            return {}
        found = found_by(self.problem.configure(params), measured)
        return {self.problem.prefix + name: value for name, value in found.items()}

    def evaluate(
        self, params: Params, checkpoint: Checkpoint, fit_callbacks: FitCallbacks
    ) -> Rounds[list[Measurement]]:
        model, folds = self._candidate(params)
        return (yield [self._job(model, params, *each, fit_callbacks) for each in enumerate(folds)])

    def _candidate(self, params: Params) -> tuple[Any, list[Fold]]:
        """The model, and the folds as it is to use them."""
        model, stopping = self.problem.configure(params), self.stopping
        names = [name.removeprefix(self.problem.prefix) for name in params]
        if stopping is None or isinstance(params, AsGiven) or not stopping.applies(model, names):
            return model, self.folds
        folds = [
            replace(fold, train=fold.train[~mask], held_back=fold.train[mask])
            for fold, mask in zip(self.folds, stopping.masks, strict=False)
        ]
        return stopping.with_room(model), folds

    def _job(
        self, model: Any, params: Params, index: int, fold: Fold, fit_callbacks: FitCallbacks
    ) -> Job:
        # Fit callbacks are told of every transformer's fit.
        if fit_callbacks.context is None:
            key = index, len(fold.train), fold.held_back is None
            if job := self.preprocessing.job(model, params, fold, key):
                return job
        subtask = fit_callbacks.subtask("candidate-split-evaluation")
        return partial(fit_and_score, model, self.problem.X, self.problem.y, fold, subtask)


def found_by(model: Any, measured: list[Measurement]) -> Params:
    """The parameters that early stopping has settled on some folds."""
    rounds = [m.n_rounds for m in measured if m.n_rounds is not None]
    wanted = round(_MORE_ROUNDS_ON_ALL_ROWS * sum(rounds) / len(rounds))
    found = with_rounds(model, min(wanted, max(rounds)))
    if rates := [m.learning_rate for m in measured if m.learning_rate is not None]:
        found[f"{booster_of(model)[0]}learning_rate"] = sum(rates) / len(rates)
    return found


class FoldByFold(AllFolds):
    """One fold after another, with a chance to prune between them."""

    def __init__(self, problem: Problem, score_train: bool) -> None:
        super().__init__(problem, score_train)
        self.jobs_in_a_round = 1

    def evaluate(
        self, params: Params, checkpoint: Checkpoint, fit_callbacks: FitCallbacks
    ) -> Rounds[list[Measurement]]:
        model, folds = self._candidate(params)
        measured: list[Measurement] = []
        for index, fold in enumerate(folds):
            measured += yield [self._job(model, params, index, fold, fit_callbacks)]
            checkpoint(index, measured)
        return measured


class PassByPass(AllFolds):
    """`max_iter` calls of `partial_fit` on every fold, with a chance to prune after each."""

    # joblib would hand a large model to its worker as read-only memory.
    joblib_options: ClassVar[Mapping[str, Any]] = {"max_nbytes": None}

    def __init__(self, problem: Problem, score_train: bool, max_iter: int) -> None:
        super().__init__(problem, score_train)
        self.max_iter = max_iter
        self.classes = _classes(last_step(problem.estimator), problem.y)

    def evaluate(
        self, params: Params, checkpoint: Checkpoint, fit_callbacks: FitCallbacks
    ) -> Rounds[list[Measurement]]:
        model, X, y = self.problem.configure(params), self.problem.X, self.problem.y
        if not hasattr(last_step(model), "partial_fit"):
            raise ValueError(
                f"With {params}, the estimator has no partial_fit. Use enable_pruning='folds'."
            )
        learners = [Learner(model, fold, self.classes) for fold in self.folds]
        for step in range(self.max_iter):
            learners = yield [partial(Learner.advance, learner, X, y) for learner in learners]
            measured = [learner.measured for learner in learners if learner.measured]
            if all(m.fit_error for m in measured):
                break
            checkpoint(step, measured)
        return measured

    def refit(self, model: Any, method: str, problem: Problem) -> Any:
        fit_in_passes(model, problem.X, problem.y, problem.fit_params, self.classes, self.max_iter)
        return model if method == "fit" else getattr(model, method.removeprefix("fit_"))(problem.X)


class ThroughBackend(Evaluator):
    """All folds in one call of a user's backend."""

    # A backend may hold what cannot be pickled.
    joblib_options: ClassVar[Mapping[str, Any]] = {"prefer": "threads"}

    def __init__(self, backend: CrossValidationBackend, score_train: bool) -> None:
        self.backend = backend
        self.score_train = score_train
        self.n_splits = check_int("The backend's get_n_splits()", backend.get_n_splits(), 1)
        self.jobs_in_a_round = 1

    def evaluate(
        self, params: Params, checkpoint: Checkpoint, fit_callbacks: FitCallbacks
    ) -> Rounds[list[Measurement]]:
        [results] = yield [partial(self.backend.cross_validate, dict(params), self.score_train)]
        folds = list(results) if np.iterable(results) else []
        if len(folds) != self.n_splits or not all(hasattr(f, "test_score") for f in folds):
            raise ValueError(
                f"{type(self.backend).__name__}.cross_validate must return one FoldResult for "
                f"each of its {self.n_splits} folds, got {results!r}."
            )
        return [
            Measurement(
                {SCORE: check_float("test_score", fold.test_score)},
                {SCORE: check_float("train_score", fold.train_score)} if self.score_train else None,
                check_float("fit_time", fold.fit_time),
                check_float("score_time", fold.score_time),
            )
            for fold in folds
        ]


def _classes(model: Any, y: Any) -> Any:
    """What a classifier's `partial_fit` must be told, since a fold may lack a class."""
    if y is None or not is_classifier(model):
        return None
    labels = np.asarray(y)
    if isinstance(model, MultiOutputClassifier):
        return [np.unique(column) for column in labels.T]
    multilabel = labels.ndim == 2 and labels.shape[1] > 1
    return np.arange(labels.shape[1]) if multilabel else np.unique(labels)


def evaluator_for(
    problem: Problem, score_train: bool, enable_pruning: Any, max_iter: int
) -> Evaluator:
    """The evaluator that `enable_pruning` asks for."""
    if enable_pruning not in (False, True, "folds"):
        raise ValueError(f"enable_pruning must be False, True or 'folds', got {enable_pruning!r}.")
    if not enable_pruning:
        return AllFolds(problem, score_train)
    if enable_pruning != "folds" and hasattr(last_step(problem.estimator), "partial_fit"):
        return PassByPass(problem, score_train, max_iter)
    return FoldByFold(problem, score_train)

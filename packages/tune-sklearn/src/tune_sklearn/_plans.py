"""The ways to evaluate one candidate, each as rounds of tasks that can run side by side."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.multioutput import MultiOutputClassifier

from tune_core._checks import check_float, check_int

from ._backend import CrossValidationBackend
from ._folds import Learner, Measurement, fit_and_score, folds_of, last_step
from ._lockstep import Rounds, Task
from ._monitor import Monitor
from ._preprocessing import Preprocessing
from ._problem import Problem
from ._scoring import SCORE
from ._space import Params

Checkpoint = Callable[[int, list[Measurement]], None]
"""Takes a step and the results so far, and raises `TrialPruned` to end the candidate."""


class Plan(ABC):
    """How a search evaluates its candidates.

    Attributes:
        n_splits: How many folds there are.
        n_tasks: How many tasks a candidate has in each round.
        joblib_options: What the tasks need of `Parallel`.
    """

    n_splits: int
    n_tasks: int
    joblib_options: ClassVar[Mapping[str, Any]] = {}

    @abstractmethod
    def evaluate(
        self, params: Params, checkpoint: Checkpoint, monitor: Monitor
    ) -> Rounds[list[Measurement]]:
        """Give one measurement for each fold."""


class AllFolds(Plan):
    """Every fold at once."""

    def __init__(self, problem: Problem, score_train: bool) -> None:
        self.problem = problem
        self.folds = folds_of(problem, score_train)
        self.n_splits = self.n_tasks = len(self.folds)
        self.preprocessing = Preprocessing(problem, self.folds)

    def evaluate(
        self, params: Params, checkpoint: Checkpoint, monitor: Monitor
    ) -> Rounds[list[Measurement]]:
        model = self.problem.configure(params)
        return (yield [self._task(model, params, index, monitor) for index in range(self.n_splits)])

    def _task(self, model: Any, params: Params, index: int, monitor: Monitor) -> Task:
        # Fit callbacks are told of every transformer's fit.
        if monitor.context is None and (task := self.preprocessing.task(model, params, index)):
            return task
        subtask = monitor.subtask("candidate-split-evaluation")
        X, y = self.problem.X, self.problem.y
        return partial(fit_and_score, model, X, y, self.folds[index], subtask)


class FoldByFold(AllFolds):
    """One fold after another, with a chance to prune between them."""

    def __init__(self, problem: Problem, score_train: bool) -> None:
        super().__init__(problem, score_train)
        self.n_tasks = 1

    def evaluate(
        self, params: Params, checkpoint: Checkpoint, monitor: Monitor
    ) -> Rounds[list[Measurement]]:
        model = self.problem.configure(params)
        measured: list[Measurement] = []
        for index in range(self.n_splits):
            measured += yield [self._task(model, params, index, monitor)]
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
        self, params: Params, checkpoint: Checkpoint, monitor: Monitor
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


class ThroughBackend(Plan):
    """All folds in one call of a user's backend."""

    # A backend may hold what cannot be pickled.
    joblib_options: ClassVar[Mapping[str, Any]] = {"prefer": "threads"}

    def __init__(self, backend: CrossValidationBackend, score_train: bool) -> None:
        self.backend = backend
        self.score_train = score_train
        self.n_splits = check_int("The backend's get_n_splits()", backend.get_n_splits(), 1)
        self.n_tasks = 1

    def evaluate(
        self, params: Params, checkpoint: Checkpoint, monitor: Monitor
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


def plan_for(problem: Problem, score_train: bool, enable_pruning: Any, max_iter: int) -> Plan:
    """The plan that `enable_pruning` asks for."""
    if enable_pruning not in (False, True, "folds"):
        raise ValueError(f"enable_pruning must be False, True or 'folds', got {enable_pruning!r}.")
    if not enable_pruning:
        return AllFolds(problem, score_train)
    if enable_pruning != "folds" and hasattr(last_step(problem.estimator), "partial_fit"):
        return PassByPass(problem, score_train, max_iter)
    return FoldByFold(problem, score_train)

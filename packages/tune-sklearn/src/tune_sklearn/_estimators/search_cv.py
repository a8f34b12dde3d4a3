"""The search over a space that the caller gives."""

import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from tune_core import Study, samplers
from tune_core.samplers import BaseSampler
from tune_core.samplers.toolkit import check_int
from tune_core.storages import BaseStorage

from .._evaluation.automatic import is_auto
from .._evaluation.backend import CrossValidationBackend, SklearnBackend
from .._evaluation.evaluators import Evaluator, PassByPass, ThroughBackend, evaluator_for
from .._evaluation.fit_callbacks import FitCallbacks, with_callbacks
from .._evaluation.problem import Problem
from .._results.fingerprint import fingerprint
from .._results.studies import SearchStudy, SuppliedSearchStudy, check_study
from .._spaces.space import Space
from .base import BaseSearchEstimator, Callback


class OptunaSearchCV(BaseSearchEstimator):
    """A cross-validated search that learns from its trials, with the interface of `GridSearchCV`.

    It takes the arguments of optuna-integration's class of this name. By default the same
    `random_state` gives the same trials; past the first ten, on integer or stepped parameters,
    they are those of Optuna with its sort made stable.

    Args:
        estimator: A scikit-learn estimator, or a `CrossValidationBackend`, which brings its own
            data, folds and metric.
        param_distributions: For each parameter a `Float`, `Int` or `Categorical`, one of Optuna's
            distributions, a list, a range, an array or a scipy.stats distribution. A list of such
            dicts gives branches, of which each trial takes one.
        cv: None for five folds, a number of folds, a splitter, or (train, test) pairs of rows.
            "auto" gives shuffled folds that suit the data.
        enable_pruning: True stops unpromising trials early: between calls of `partial_fit` if the
            estimator or its last step has one, or else between folds. "folds" is always the latter.
        error_score: The score of a fold whose fit or scorer raises, or "raise".
        max_iter: How often `partial_fit` is called on each fold.
        n_jobs: How many joblib workers fit folds side by side.
        n_trials: How many candidates to try; None for no limit.
        random_state: Seeds the subsample, and a sampler that has no seed and is not `study`'s.
        refit: Whether to fit the best parameters on all the data. With several metrics, the name of
            the one to maximise. A function picks `best_index_` from `cv_results_`.
        return_train_score: Score the training rows too.
        scoring: A scorer or its name, a list or dict of them, or None for the estimator's `score`.
            "auto" is log loss for a classifier and squared error for a regressor.
        study: A study to run in, with its own sampler and pruner. It must maximise.
        subsample: The fraction or number of rows to search on. The refit uses them all.
        timeout: Start no trial after this many seconds.
        verbose: Show a progress bar.
        callbacks: Each is called with the study and the trial after every trial.
        catch: Exceptions that fail a trial without ending the search.
        sampler: None replays Optuna's TPE. "auto" is tune's own, which finds better optima; or
            give "tpe", "random" or a sampler object.
        storage: A database URL. Each trial is stored as it ends, and the same search, fitted
            again, continues up to `n_trials`.
        early_stopping: Let each fold find a booster's number of rounds, up to the estimator's own,
            for the refit to use. "auto" does so wherever it is possible.

    Attributes:
        best_estimator_, best_index_, best_params_, best_score_: As in `GridSearchCV`.
        cv_results_, multimetric_, n_splits_, refit_time_, scorer_: Likewise.
        study_: The study that the trials ran in.
        trials_, n_trials_, best_trial_: The trials behind the rows of `cv_results_`.
        sample_indices_: The rows that the search used.
        n_iter_: How often each fold of a complete trial was fitted: `max_iter` or 1.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from tune_sklearn import Float
    >>> search = OptunaSearchCV(SVC(), {"C": Float(0.1, 10, log=True)}, random_state=0)
    >>> search.fit(*load_iris(return_X_y=True)).best_score_ > 0.95
    True
    """

    def __init__(
        self,
        estimator: Any,
        param_distributions: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        cv: Any = None,
        enable_pruning: bool | Literal["folds"] = False,
        error_score: float | str = np.nan,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        n_trials: int | None = 10,
        random_state: Any = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        return_train_score: bool = False,
        scoring: Any = None,
        study: Study | None = None,
        subsample: float = 1.0,
        timeout: float | None = None,
        verbose: int = 0,
        callbacks: Sequence[Callback] | None = None,
        catch: Iterable[type[Exception]] | type[Exception] = (),
        sampler: BaseSampler | str | None = None,
        storage: str | BaseStorage | None = None,
        early_stopping: bool | Literal["auto"] = False,
    ) -> None:
        self.estimator = estimator
        self.param_distributions = param_distributions
        self.cv = cv
        self.enable_pruning = enable_pruning
        self.error_score = error_score
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.n_trials = n_trials
        self.random_state = random_state
        self.refit = refit
        self.return_train_score = return_train_score
        self.scoring = scoring
        self.study = study
        self.subsample = subsample
        self.timeout = timeout
        self.verbose = verbose
        self.callbacks = callbacks
        self.catch = catch
        self.sampler = sampler
        self.storage = storage
        self.early_stopping = early_stopping

    def _space(self) -> Space:
        return Space("param_distributions", self.param_distributions)

    def _sampler(self) -> BaseSampler | str:
        return samplers.TPESampler(compat="optuna-5") if self.sampler is None else self.sampler

    def _evaluator(self, problem: Problem) -> Evaluator:
        return evaluator_for(
            problem, bool(self.return_train_score), self.enable_pruning, self.max_iter
        )

    def _check_settings(self) -> None:
        super()._check_settings()
        check_int("max_iter", self.max_iter, 1)
        if self.study is not None:
            check_study(self.study)
            if self.sampler is not None or self.storage is not None:
                raise ValueError(
                    "A supplied study has its own sampler and storage. "
                    "Give sampler and storage to create_study, or drop study."
                )

    def _search_study(self, space: Space, rng: Any, identity: Callable[[], Any]) -> SearchStudy:
        if self.study is None:
            return super()._search_study(space, rng, identity)
        seed = int(rng.randint(0, 2**31 - 1))
        return SuppliedSearchStudy(
            self.study, seed, fingerprint(identity()), fingerprint(space.identity())
        )

    def _search(
        self,
        space: Space,
        evaluator: Evaluator,
        search_study: SearchStudy,
        fit_callbacks: FitCallbacks,
    ) -> None:
        super()._search(space, evaluator, search_study, fit_callbacks)
        self.n_iter_ = evaluator.max_iter if isinstance(evaluator, PassByPass) else 1
        if self.sampler is None and self.study is None:
            _warn_of_repeats([space.point_of(trial) for trial in self.trials_], space.size())

    def _fit(self, method: str, X: Any, y: Any, params: dict[str, Any]) -> Any:
        if not isinstance(self.estimator, CrossValidationBackend):
            return super()._fit(method, X, y, params)
        self._refuse_for_backend({"X": X, "y": y, **params})
        return self._fit_backend(self.estimator)

    @with_callbacks  # type: ignore[untyped-decorator]
    def _fit_backend(self, backend: CrossValidationBackend) -> None:
        self._check_settings()
        space, (evaluator, identity) = self._space(), self._evaluator_for_backend(backend)
        search_study = self._search_study(space, self._rng(), lambda: identity)
        fit_callbacks = FitCallbacks.of(self, 1 + bool(self.refit))
        with fit_callbacks.task():
            self._search(space, evaluator, search_study, fit_callbacks)
            if self.refit:
                with fit_callbacks.subtask("refit-with-best-params").task():
                    start = time.perf_counter()
                    self._refit_backend(backend, evaluator)
                    self.refit_time_ = time.perf_counter() - start
                self.best_estimator_ = backend

    def _refit_backend(self, backend: CrossValidationBackend, evaluator: Evaluator) -> None:
        if isinstance(evaluator, PassByPass) and type(backend).refit is SklearnBackend.refit:
            assert isinstance(backend, SklearnBackend)
            model = evaluator.problem.configure(self.best_params_)
            backend.estimator_ = evaluator.refit(model, "fit", evaluator.problem)
        else:
            backend.refit(dict(self.best_params_))

    def _evaluator_for_backend(self, backend: CrossValidationBackend) -> tuple[Evaluator, Any]:
        """The evaluator, and all that the backend's scores depend on."""
        unchanged = type(backend).cross_validate is SklearnBackend.cross_validate
        if isinstance(backend, SklearnBackend) and unchanged:
            evaluator = self._evaluator(backend._problem)
            return evaluator, self._identity(backend._problem, evaluator)
        if self.enable_pruning:
            raise ValueError(
                f"enable_pruning needs the folds one by one, and {type(backend).__name__} scores "
                "them all in one call."
            )
        state: Any = backend
        if hasattr(backend, "__dict__"):  # less what a refit has left in it
            state = {name: value for name, value in vars(backend).items() if name[-1] != "_"}
        return ThroughBackend(backend, bool(self.return_train_score)), (type(backend), state)

    def _refuse_for_backend(self, data: dict[str, Any]) -> None:
        settings = data | {"cv": self.cv, "scoring": self.scoring}
        given = [name for name, value in settings.items() if value is not None]
        if self.error_score == self.error_score:  # only the default, NaN, is not
            given.append("error_score")
        if not (isinstance(self.subsample, float) and self.subsample == 1):
            given.append("subsample")
        if self.early_stopping and not is_auto(self.early_stopping):
            given.append("early_stopping")
        if given:
            raise ValueError(
                f"A backend owns its data, folds, metric and error policy, so the search takes no "
                f"{', '.join(given)}. Set that on the backend, and call fit() with no arguments."
            )


def _warn_of_repeats(points: list[Any], n_candidates: float) -> None:
    n_tried = len(set(points))
    if n_tried < min(len(points), n_candidates):
        warnings.warn(
            f"The {len(points)} trials tried only {n_tried} different candidates, as Optuna's "
            'search does. Pass sampler="auto", which repeats none while others are untried.',
            stacklevel=2,
        )

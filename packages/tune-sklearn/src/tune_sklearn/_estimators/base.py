"""What is common to `OptunaSearchCV` and `AutoTune`."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.model_selection import GroupKFold
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import UNUSED, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel

from tune_core import Study
from tune_core.samplers import BaseSampler, GridSampler
from tune_core.samplers.toolkit import check_flag, check_int, check_seconds, check_seed
from tune_core.trial import FrozenTrial

from .._evaluation.automatic import automatic_cv, automatic_scoring, is_auto
from .._evaluation.early_stopping import Stopping, obstacle, stopping_masks
from .._evaluation.evaluators import AllFolds, Evaluator, PassByPass
from .._evaluation.fit_callbacks import FitCallbacks, with_callbacks
from .._evaluation.folds import call
from .._evaluation.objective import SearchObjective, leading_metric
from .._evaluation.problem import Problem, count_rows, router
from .._evaluation.rounds import batch_size, optimize
from .._evaluation.scoring import SCORE, Scoring, apply, routing_enabled
from .._results.fingerprint import fingerprint
from .._results.studies import SearchStudy, StoredSearchStudy, hiding_password
from .._results.table import Table
from .._spaces.space import Space
from .export import with_sklearn_forests
from .forwarding import Forwarding, offers

Callback = Callable[[Study, FrozenTrial], object]


def _can_score(search: "BaseSearchEstimator") -> bool:
    return hasattr(search._delegate("score"), "score") or search._scoring() is not None


def _check_grid(sampler: BaseSampler, keys: list[str]) -> None:
    """A name that only the grid has would never be set, and would repeat the other candidates."""
    if isinstance(sampler, GridSampler) and (extra := sampler.search_space.keys() - set(keys)):
        raise ValueError(
            f"The GridSampler lists {sorted(extra)}, but the search's parameters are {keys}. "
            "Give both the same names."
        )


class BaseSearchEstimator(Forwarding, ABC):
    """Cross-validates candidates from a study, tabulates them, and refits the best."""

    # `groups` goes to the splitter, so the search itself requests nothing.
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"groups": UNUSED}

    callbacks: Iterable[Callback] | None
    catch: Any
    cv: Any
    early_stopping: Any = False  # for a search that was pickled before there was one
    error_score: Any
    n_jobs: int | None
    n_trials: int | None
    random_state: Any
    return_train_score: bool
    scoring: Any
    storage: Any
    subsample: Any
    timeout: float | None
    verbose: int

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, hiding_password(value) if name == "storage" else value)

    @abstractmethod
    def _space(self) -> Space: ...

    @abstractmethod
    def _sampler(self) -> BaseSampler | str: ...

    @abstractmethod
    def _evaluator(self, problem: Problem) -> Evaluator: ...

    def _cv(self) -> Any:
        return self.cv

    def _scoring(self, y: Any = None) -> Any:
        if not is_auto(self.scoring):
            return self.scoring
        return automatic_scoring([self._given(), *(() if y is None else self._on_offer())], y)

    def _on_offer(self) -> list[Any]:
        """The models that the search's choices of estimators give."""
        return [self._given()]

    def _splitter(self, X: Any, y: Any, groups: Any) -> Any:
        if not is_auto(cv := self._cv()):
            return cv
        # Without a number for a seed, the folds stay the same, so that a stored search goes on.
        seed = int(self.random_state) if isinstance(self.random_state, Integral) else 0
        return automatic_cv(self._given(), count_rows(X) or 2, y, groups, seed)

    def _prepare(self, problem: Problem, start: float) -> tuple[Space, Evaluator]:
        """The space, and the way to evaluate its candidates. `fit` began at the time `start`."""
        evaluator = self._evaluator(problem)
        self._stop_early(evaluator, problem, [problem.estimator])
        return self._space(), evaluator

    def _stop_early(
        self, evaluator: Evaluator, problem: Problem, models: list[Any], *rules: Any
    ) -> Stopping | None:
        """Turn early stopping on, if it is wanted and one of the models allows it."""
        if not self.early_stopping:
            return None
        obstacles = [obstacle(model, problem.fit_params) for model in models]
        masks = (obstacles[0] or "") if all(obstacles) else stopping_masks(problem)
        if isinstance(masks, str):
            if not is_auto(self.early_stopping):
                raise ValueError(f"early_stopping=True is not possible here: {masks}.")
            return None
        assert isinstance(evaluator, AllFolds)
        evaluator.stopping = Stopping(masks, list(problem.fit_params), *rules)
        return evaluator.stopping

    def fit(self, X: Any = None, y: Any = None, groups: Any = None, **params: Any) -> Self:
        """Search for the best parameters, and refit them on all the data.

        Args:
            X: The training data.
            y: The targets, if there are any.
            groups: Each sample's group, for the splitter.
            **params: Passed to the estimator's `fit`, and `sample_weight` to the scorer as well.
                With metadata routing, each goes wherever it is requested.
        """
        self._fit("fit", X, y, params if groups is None else params | {"groups": groups})
        return self

    @available_if(offers("fit_transform"))  # type: ignore[untyped-decorator]
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Search as `fit` does, and refit with the best estimator's `fit_transform`."""
        return self._fit("fit_transform", X, y, params)

    @available_if(offers("fit_predict"))  # type: ignore[untyped-decorator]
    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Search as `fit` does, and refit with the best estimator's `fit_predict`."""
        return self._fit("fit_predict", X, y, params)

    @with_callbacks  # type: ignore[untyped-decorator]
    def _fit(self, method: str, X: Any, y: Any, params: dict[str, Any]) -> Any:
        start = time.perf_counter()
        self._check_settings()
        self._space()  # a mistake in it is reported before any in the data
        rng = self._rng()
        problem = Problem(
            self._given(),
            X,
            y,
            params,
            cv=self._splitter(X, y, params.get("groups")),
            scoring=self._scoring(y),
            error_score=self.error_score,
            subsample=self.subsample,
            rng=rng,
            owner=self,
            is_replaceable=self._given() is not self.estimator,
        )
        leading_metric(list(problem.scoring.named or [SCORE]), self.refit)
        space, evaluator = self._prepare(problem, start)
        search_study = self._search_study(space, rng, lambda: self._identity(problem, evaluator))
        fit_callbacks = FitCallbacks.of(self, 1 + bool(self.refit), **problem.hook_params)
        with fit_callbacks.task(problem.X, problem.y):
            self._search(space, evaluator, search_study, fit_callbacks)
            self._conclude(problem, space)
            self.sample_indices_ = problem.rows
            self.scorer_ = problem.scoring.named or problem.scoring.scorer
            if not self.refit:
                return None
            model, data = problem.configure(self.best_params_), (problem.X, problem.y)
            with fit_callbacks.subtask("refit-with-best-params").task(*data, model):
                start = time.perf_counter()
                output = evaluator.refit(model, method, problem)
                self.refit_time_ = time.perf_counter() - start
            self.best_estimator_ = model
            return output

    def _conclude(self, problem: Problem, space: Space) -> None:
        """Called once the results are set."""
        return

    def _check_settings(self) -> None:
        if not is_auto(self.early_stopping):
            check_flag("early_stopping", self.early_stopping)
        if self.n_trials is not None:
            check_int("n_trials", self.n_trials, 1)
        if self.timeout is not None:
            check_seconds("timeout", self.timeout)
        if self.n_jobs is not None and check_int("n_jobs", self.n_jobs, -100_000, 100_000) == 0:
            raise ValueError("n_jobs must be None, positive, or -1 for all processors; got 0.")
        if not isinstance(self.verbose, bool | np.bool_):
            check_int("verbose", self.verbose, 0)
        check_flag("return_train_score", self.return_train_score)
        if not isinstance(self.refit, bool | np.bool_ | str) and not callable(self.refit):
            raise TypeError(f"refit must be a bool, a metric or a function, got {self.refit!r}.")
        if self.callbacks is not None and not isinstance(self.callbacks, Sequence):
            raise TypeError(f"callbacks must be a list of functions, got {self.callbacks!r}.")

    def _rng(self) -> Any:
        if isinstance(self.random_state, np.random.RandomState):
            return self.random_state
        return check_random_state(check_seed("random_state", self.random_state))

    def _identity(self, problem: Problem, evaluator: Evaluator) -> tuple[Any, ...]:
        """All that a candidate's score depends on."""
        scoring = problem.scoring
        return (
            (problem.estimator, problem.X, problem.y, problem.folds),
            (problem.fit_params, problem.score_params),
            (scoring.named or scoring.scorer, scoring.error_score),
            self.refit if isinstance(self.refit, str) else None,
            evaluator.max_iter if isinstance(evaluator, PassByPass) else None,
            *self._marks(evaluator),
        )

    def _marks(self, evaluator: Evaluator) -> list[Any]:
        """The settings that the first release lacked. Their defaults leave a stored name alone."""
        return ["early stopping"] if getattr(evaluator, "stopping", None) else []

    def _search_study(self, space: Space, rng: Any, identity: Callable[[], Any]) -> SearchStudy:
        seed = int(rng.randint(0, 2**31 - 1))
        if self.storage is None:
            return SearchStudy(self._sampler(), seed)
        search_id = fingerprint(identity(), space.identity())
        return StoredSearchStudy(self._sampler(), seed, self.storage, search_id)

    def _start(
        self, space: Space, evaluator: Evaluator, search_study: SearchStudy
    ) -> dict[str, Any]:
        """Prepare the study. Returns the limits, callbacks and first trials of its run."""
        limit = self._n_trials()
        return {
            "n_trials": None if limit is None else max(0, limit - len(search_study.earlier)),
            "callbacks": [*search_study.callbacks(), *(self.callbacks or ())],
        }

    def _n_trials(self) -> int | None:
        return self.n_trials

    def _search(
        self,
        space: Space,
        evaluator: Evaluator,
        search_study: SearchStudy,
        fit_callbacks: FitCallbacks,
    ) -> None:
        """Run the trials and set the results."""
        _check_grid(search_study.study.sampler, space.keys())
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        # Set first, so that the trials can be read after an error or Ctrl-C.
        self.study_ = search_study.study
        self.n_splits_ = evaluator.n_splits
        run = self._start(space, evaluator, search_study)
        fit_callbacks = fit_callbacks.subtask("search", evaluator.most_fits(run["n_trials"]))
        n_workers = effective_n_jobs(self.n_jobs)
        pool = Parallel(self.n_jobs, **evaluator.joblib_options) if n_workers > 1 else nullcontext()
        with fit_callbacks.task(), pool as parallel:
            optimize(
                search_study.study,
                SearchObjective(space, evaluator, self.refit, search_study.label, fit_callbacks),
                parallel,
                batch_size(n_workers, evaluator.jobs_in_a_round),
                earlier=search_study.earlier,
                show_progress_bar=bool(self.verbose),
                timeout=self.timeout,
                catch=self.catch,
                **run,
            )
        self.n_splits_ = evaluator.n_splits
        trials = search_study.trials()
        params = [space.params_of(trial) for trial in trials]
        self._set_results(Table(trials, params, evaluator.n_splits, bool(self.return_train_score)))

    def _set_results(self, table: Table) -> None:
        metric = leading_metric(table.metrics, self.refit)
        table.check(metric)
        self.cv_results_ = results = table.columns
        self.trials_ = table.trials
        self.n_trials_ = len(table.trials)
        self.multimetric_ = table.metrics != [SCORE]
        if self.multimetric_ and not self.refit:
            return
        if callable(self.refit):
            index = self.refit(results)
            if not isinstance(index, Integral):
                raise TypeError(f"best_index_ returned is not an integer: refit gave {index!r}.")
            if not 0 <= int(index) < self.n_trials_:
                raise IndexError(f"best_index_ index out of range: refit gave {index!r}.")
        else:
            index = results[f"rank_test_{metric}"].argmin()
            self.best_score_ = float(results[f"mean_test_{metric}"][index])
        self.best_index_ = int(index)
        self.best_trial_ = table.trials[self.best_index_]
        self.best_params_ = results["params"][self.best_index_]

    @available_if(_can_score)  # type: ignore[untyped-decorator]
    def score(self, X: Any, y: Any = None, **params: Any) -> Any:
        """The best estimator's score on the given data, by the metric that was maximised."""
        best = self._best()
        if "scorer_" not in vars(self):  # a backend has its own metric
            return call(best.score, X, y, params)
        scorer = self.scorer_
        if routing_enabled():
            params = process_routing(self, "score", **params)["scorer"]["score"]
            if not is_auto(self.scoring):
                scorer = Scoring(self._given(), self._scoring(), "raise").scorer
        elif isinstance(scorer, dict):
            scorer = scorer[leading_metric(list(scorer), self.refit)]
        score = apply(scorer, best, X, y, params)
        return score[leading_metric(list(score), self.refit)] if isinstance(score, dict) else score

    def get_metadata_routing(self) -> Any:
        """Where metadata goes: to the estimator, the scorers and the splitter."""
        scoring = Scoring(self._given(), self._scoring(), "raise")
        cv = self._cv()
        return router(self, self._given(), scoring, GroupKFold() if is_auto(cv) else cv)

    def to_sklearn(self) -> Any:
        """A copy of the best estimator, with scikit-learn's forests in the place of tune's."""
        return with_sklearn_forests(self._best())

    @property
    def user_attrs_(self) -> dict[str, Any]:
        """The study's user attributes."""
        return self._study().user_attrs

    def set_user_attr(self, key: str, value: Any) -> None:
        """Keep `value` with the study."""
        self._study().set_user_attr(key, value)

    def trials_dataframe(self, *args: Any, **kwargs: Any) -> Any:
        """The study's trials as a pandas frame; see `Study.trials_dataframe`."""
        return self._study().trials_dataframe(*args, **kwargs)

    def _study(self) -> Study:
        if "study_" not in vars(self):
            raise self._not_fitted()
        return self.study_

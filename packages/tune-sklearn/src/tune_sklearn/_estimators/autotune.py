"""The search that finds its own space."""

import time
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, zip_longest
from numbers import Integral
from typing import Any, Literal

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

from tune_core import Study, samplers
from tune_core.pruners import MedianPruner
from tune_core.samplers import BaseSampler
from tune_core.samplers.toolkit import check_int, check_seconds
from tune_core.storages import BaseStorage
from tune_core.trial import FrozenTrial

from .._evaluation.automatic import is_auto, warn_of_rare_classes, warn_of_sorted_rows
from .._evaluation.budget import AgainstTheClock
from .._evaluation.constant import constant_scores
from .._evaluation.early_stopping import Stopping, obstacle, rounds_name
from .._evaluation.evaluators import AllFolds, Evaluator, FoldByFold
from .._evaluation.objective import leading_metric
from .._evaluation.problem import WHOLE, Problem, configured
from .._evaluation.race import FoldRace
from .._evaluation.recommenders import recommender_cv, recommender_scoring
from .._evaluation.scoring import routing_enabled
from .._results.studies import SearchStudy
from .._results.verdict import judge
from .._spaces.found import Branch, find_branches
from .._spaces.space import Space, is_untuned
from .base import BaseSearchEstimator, Callback
from .defaults import DefaultCount

_N_TRIALS, _N_STARTUP_TRIALS = DefaultCount(50), DefaultCount(10)
_MAX_ROUNDS, _MAX_ROUNDS_IN_A_BUDGET = 1000, 5000
_LEEWAY = 1.2
_MAX_UNTUNED = 8


class AutoTune(BaseSearchEstimator):
    """An estimator that tunes itself when it is fitted.

    It searches the ranges that `estimator` declares (see `search_space`), or built-in ones for
    scikit-learn's common estimators, tune's forests, LightGBM, XGBoost and CatBoost.
    The first trial is the estimator as given, so the result never scores below that in
    cross-validation.

    Args:
        estimator: What to tune, or a list to choose from. It is cloned, and never changed.
        search_space: Ranges that replace or add to those found, in any form that `OptunaSearchCV`
            takes. Nested parameters go by their `set_params` names.
        freeze: Parameters to hold at the estimator's values.
        scoring: As in `OptunaSearchCV`. None is the estimator's `score`, or NDCG@10 for a skrecsys
            recommender, which also takes names like "recall@20".
        cv: As in `OptunaSearchCV`. For a recommender, None is three shuffled `WarmStartKFold`
            folds, and a number is that many of them.
        n_trials: The most candidates to try; None for no limit. The search also ends once it has
            tried all of a finite space.
        time_budget: Seconds for all of `fit`. They are spent, unless `n_trials` is given too.
        sampler: "auto", "tpe", "random" or a sampler object.
        n_startup_trials: How many trials "auto" or "tpe" takes before it models them.
        random_state: Seeds the sampler, the subsample and a recommender's folds.
        enable_pruning: Stop unpromising trials between folds.
        early_stopping: Let each fold find a booster's number of rounds, for the refit to use.
            "auto" does so wherever it is possible, unless the rounds are searched or frozen.
        error_score, n_jobs, refit, return_train_score, subsample: As in `OptunaSearchCV`.
        timeout, verbose, callbacks, catch, storage: Likewise.

    Attributes:
        search_space_: The space that was searched.
        verdict_: What the search is worth. The rest are those of `OptunaSearchCV`.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> tuned = AutoTune(SVC(), n_trials=5, random_state=0).fit(*load_iris(return_X_y=True))
    >>> sorted(tuned.best_params_)
    ['C', 'gamma']
    """

    time_budget: float | None = None  # for a search that was pickled before there was one

    def __init__(
        self,
        estimator: Any,
        *,
        search_space: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        freeze: Sequence[str] | None = None,
        scoring: Any = None,
        cv: Any = None,
        n_trials: int | None = _N_TRIALS,
        sampler: BaseSampler | str = "auto",
        n_startup_trials: int = _N_STARTUP_TRIALS,
        random_state: Any = None,
        enable_pruning: bool = False,
        error_score: float | str = np.nan,
        n_jobs: int | None = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        return_train_score: bool = False,
        subsample: float = 1.0,
        timeout: float | None = None,
        verbose: int = 0,
        callbacks: Sequence[Callback] | None = None,
        catch: Iterable[type[Exception]] | type[Exception] = (),
        storage: str | BaseStorage | None = None,
        time_budget: float | None = None,
        early_stopping: bool | Literal["auto"] = "auto",
    ) -> None:
        self.estimator = estimator
        self.search_space = search_space
        self.freeze = freeze
        self.scoring = scoring
        self.cv = cv
        self.n_trials = n_trials
        self.sampler = sampler
        self.n_startup_trials = n_startup_trials
        self.random_state = random_state
        self.enable_pruning = enable_pruning
        self.error_score = error_score
        self.n_jobs = n_jobs
        self.refit = refit
        self.return_train_score = return_train_score
        self.subsample = subsample
        self.timeout = timeout
        self.verbose = verbose
        self.callbacks = callbacks
        self.catch = catch
        self.storage = storage
        self.time_budget = time_budget
        self.early_stopping = early_stopping

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        names = [name for name, value in state.items() if isinstance(value, DefaultCount)]
        return {**state, **{name: int(state[name]) for name in names}, "_defaulted": names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        counts = {name: DefaultCount(state[name]) for name in state.get("_defaulted", ())}
        super().__setstate__({n: v for n, v in state.items() if n != "_defaulted"} | counts)

    def _given(self) -> Any:
        listed = isinstance(self.estimator, list | tuple) and self.estimator
        return self.estimator[0] if listed else self.estimator

    def _prefix(self) -> str:
        return "" if self._given() is self.estimator else f"{WHOLE}__"

    def _check_settings(self) -> None:
        super()._check_settings()
        if (
            self.time_budget is not None
            and not 0 < check_seconds("time_budget", self.time_budget) < np.inf
        ):
            raise ValueError(f"time_budget must be above 0 and finite, got {self.time_budget!r}.")
        estimators = self.estimator if self._prefix() else [self.estimator]
        for estimator in estimators:
            if isinstance(estimator, type):
                raise TypeError(
                    f"Expected an instance, got the class {estimator.__name__}. Call it first."
                )
            if not hasattr(estimator, "get_params"):
                raise TypeError(f"estimator must be a scikit-learn estimator, got {estimator!r}.")
        if self._prefix() and len(kinds := {get_tags(e).estimator_type for e in estimators}) > 1:
            raise ValueError(f"The estimators must be of one type, got {sorted(map(str, kinds))}.")

    def _fit(self, method: str, X: Any, y: Any, params: dict[str, Any]) -> Any:
        start = time.perf_counter()
        output = super()._fit(method, X, y, params)
        taken = time.perf_counter() - start
        if self.time_budget is not None and taken > _LEEWAY * self.time_budget:
            longest = max(
                np.nanmax(self.cv_results_["mean_fit_time"]), vars(self).get("refit_time_", 0)
            )
            warnings.warn(
                f"fit took {taken:.3g} seconds, over time_budget={self.time_budget:g}. One fit "
                f"of the estimator, which cannot be cut short, took {longest:.3g}.",
                stacklevel=3,
            )
        return output

    def _space(self, stopping: Stopping | None = None) -> Space:
        branches, prefix = self._branches(stopping), self._prefix()
        given = {prefix + name: v for name, v in self._given().get_params(deep=True).items()}
        space = Space(
            "search_space",
            [b.ranges for b in branches],
            given | ({WHOLE: self._given()} if prefix else {}),
        )
        if is_auto(self.sampler):
            space.starts = [
                space.untuned(index, branch.defaults)
                for index, branch in enumerate(branches)
                if branch.defaults is not None and not (prefix and index == 0)
            ][:_MAX_UNTUNED]
            # Each estimator has its first turn before any has its second.
            queues = [[space.enqueued(i, s) for s in b.starts] for i, b in enumerate(branches)]
            space.starts += [(start, {}) for start in chain(*zip_longest(*queues)) if start]
        return space

    def _prepare(self, problem: Problem, start: float) -> tuple[Space, Evaluator]:
        if not self._is_recommender():
            warn_of_sorted_rows(problem, self.cv)
            if self.scoring is None:
                warn_of_rare_classes(problem)
        evaluator, max_rounds = self._evaluator(problem), _MAX_ROUNDS
        if self.time_budget is not None:
            seconds, max_rounds = float(self.time_budget), _MAX_ROUNDS_IN_A_BUDGET
            clock = seconds, start + seconds, bool(self.refit), is_auto(self.cv)
            evaluator = AgainstTheClock(problem, bool(self.return_train_score), *clock)
        models = self._on_offer()
        if self._prefix() and routing_enabled():
            routes = (get_routing_for_object(m).consumes("fit", problem.metadata) for m in models)
            if len(set(map(frozenset, routes))) > 1:
                raise ValueError(
                    f"The estimators in a list must request the same of {problem.metadata}. "
                    "Call set_fit_request alike on each."
                )
        stopping = self._stop_early(evaluator, problem, models, max_rounds, self._frozen())
        return self._space(stopping), evaluator

    def _marks(self, evaluator: Evaluator) -> list[Any]:
        # A budget decides how many folds are scored, and how long a booster may run.
        budget = [] if self.time_budget is None else [float(self.time_budget)]
        return budget if self.early_stopping else [*budget, "no early stopping"]

    def _on_offer(self) -> list[Any]:
        models: list[Any] = []
        self._find(lambda model, _: models.append(model))
        return models

    def _find(self, stopped: Callable[[Any, Collection[str]], str | None]) -> list[Branch]:
        prefix = self._prefix()
        choices = {WHOLE: list(self.estimator)} if prefix else {}
        configure = partial(configured, self._given(), prefix=prefix)
        return find_branches(self.search_space, choices, configure, prefix, stopped)

    def _branches(self, stopping: Stopping | None) -> list[Branch]:
        def stopped(model: Any, searched: Collection[str]) -> str | None:
            return rounds_name(model) if stopping and stopping.applies(model, searched) else None

        branches, prefix, kind = self._find(stopped), self._prefix(), type(self._given()).__name__
        tunable = {name.removeprefix(prefix) for branch in branches for name in branch.ranges}
        if not tunable:
            raise ValueError(
                f"{kind} has nothing to tune. Declare a range in its constructor, as in "
                "`alpha: Annotated[float, Float(1e-3, 10, log=True)] = 1.0`, or pass "
                "search_space={'alpha': Float(1e-3, 10, log=True)}."
            )
        frozen = self._frozen()
        rounds = {rounds_name(model) for model in self._on_offer() if obstacle(model, ()) is None}
        if frozen - tunable - rounds:
            raise ValueError(
                f"freeze names {sorted(frozen - tunable - rounds)}, which {kind} does not tune. "
                f"The tunable parameters are {sorted(tunable)}."
            )
        if frozen >= tunable:
            raise ValueError(f"freeze={self.freeze!r} leaves nothing to tune.")
        return [
            b._replace(
                ranges={n: v for n, v in b.ranges.items() if n.removeprefix(prefix) not in frozen}
            )
            for b in branches
        ]

    def _frozen(self) -> set[str]:
        names: Any = () if self.freeze is None else self.freeze
        listed = np.iterable(names) and not isinstance(names, str)
        # An iterator would be empty at the next look.
        if not listed or iter(names) is names or not all(isinstance(n, str) for n in names):
            raise TypeError(f"freeze must be a list of parameter names, got {self.freeze!r}.")
        return set(names)

    def _sampler(self) -> BaseSampler | str:
        n_startup_trials = check_int("n_startup_trials", self.n_startup_trials, 0)
        if self.sampler == "tpe":
            return samplers.TPESampler(n_startup_trials=n_startup_trials)  # type: ignore[no-any-return]
        if self.sampler is None or is_auto(self.sampler):
            if isinstance(self.n_startup_trials, DefaultCount):
                return "auto"
            return samplers.AutoSampler(n_startup_trials=n_startup_trials)  # type: ignore[no-any-return]
        if not isinstance(self.sampler, str) and n_startup_trials != _N_STARTUP_TRIALS:
            raise ValueError("With a sampler object, give n_startup_trials to the sampler itself.")
        return self.sampler

    def _evaluator(self, problem: Problem) -> Evaluator:
        if self.enable_pruning not in (False, True):
            raise ValueError(f"enable_pruning must be True or False, got {self.enable_pruning!r}.")
        kind = FoldByFold if self.enable_pruning else AllFolds
        return kind(problem, bool(self.return_train_score))

    def _is_recommender(self) -> bool:
        return bool(get_tags(self).estimator_type == "recommender")

    def _cv(self) -> Any:
        if self._is_recommender() and (is_auto(self.cv) or isinstance(self.cv, Integral | None)):
            return recommender_cv(None if is_auto(self.cv) else self.cv, self.random_state)
        return self.cv

    def _scoring(self, y: Any = None) -> Any:
        if self._is_recommender():
            return recommender_scoring(None if is_auto(self.scoring) else self.scoring)
        return super()._scoring(y)

    def _n_trials(self) -> int | None:
        unlimited = self.time_budget is not None and isinstance(self.n_trials, DefaultCount)
        return None if unlimited else self.n_trials

    def _start(
        self, space: Space, evaluator: Evaluator, search_study: SearchStudy
    ) -> dict[str, Any]:
        run = super()._start(space, evaluator, search_study)
        openers = [space.first_trial(), *space.starts]
        run["openers"] = openers[: self._n_trials()]
        if isinstance(evaluator, AgainstTheClock):
            evaluator.resume(search_study.earlier)
            run["callbacks"].append(evaluator.after_trial)
            search_study.study.pruner = FoldRace(
                is_untuned if evaluator.stopping else lambda _: False
            )
            run["first_alone"] = True  # it settles the folds
        size, tried = (
            space.size(),
            {space.point_of(trial) for trial in search_study.earlier} - {None},
        )

        def stop_when_used_up(study: Study, trial: FrozenTrial) -> None:
            if (point := space.point_of(trial)) is not None:
                tried.add(point)
            if len(tried) >= size:
                study.stop()

        run["callbacks"].append(stop_when_used_up)
        return run | {"n_trials": 0} if len(tried) >= size else run

    def _conclude(self, problem: Problem, space: Space) -> None:
        if isinstance(self.study_.pruner, FoldRace):  # a pickle should not name it
            self.study_.pruner = MedianPruner()
        branches = [dict(branch) for branch in space.source]
        self.search_space_ = branches[0] if len(branches) == 1 else branches
        results = self.cv_results_
        prefix = "rank_test_"
        metrics = [key.removeprefix(prefix) for key in results if key.startswith(prefix)]
        metric = leading_metric(metrics, self.refit)
        best = vars(self).get("best_index_", int(results[prefix + metric].argmin()))
        scores = np.transpose([results[f"split{i}_test_{metric}"] for i in range(self.n_splits_)])
        share = np.mean([len(test) / max(len(train), 1) for train, test in problem.folds])
        n_tried = len({space.point_of(trial) for trial in self.trials_} - {None})
        edges = space.edges(self.trials_[best]) if best else {}
        is_used_up, constant = n_tried >= space.size(), constant_scores(problem, metric)
        self.verdict_ = judge(scores, best, float(share), edges, is_used_up, constant)

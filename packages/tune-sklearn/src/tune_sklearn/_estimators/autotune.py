"""The search that finds its own space."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from tune_core import Study, samplers, search_space
from tune_core.samplers import BaseSampler
from tune_core.samplers.toolkit import check_int
from tune_core.storages import BaseStorage
from tune_core.trial import FrozenTrial

from .._evaluation.evaluators import AllFolds, Evaluator, FoldByFold
from .._evaluation.fit_callbacks import FitCallbacks
from .._evaluation.problem import Problem
from .._evaluation.recommenders import recommender_cv, recommender_scoring
from .._results.studies import SearchStudy
from .._spaces.builtin import builtin_ranges
from .._spaces.space import Space, branches_of
from .base import BaseSearchEstimator, Callback

_DEFAULT_STARTUP_TRIALS = 10


class AutoTune(BaseSearchEstimator):
    """An estimator that tunes itself when it is fitted.

    It searches the ranges that `estimator` declares (see `search_space`), or built-in ones for
    scikit-learn's common estimators and tune's forests. The first trial is the estimator as given,
    so the result never scores below that in cross-validation.

    Args:
        estimator: What to tune. It is cloned, and never changed.
        search_space: Ranges that replace or add to those found, in any form that `OptunaSearchCV`
            takes. Nested parameters go by their `set_params` names.
        freeze: Parameters to hold at the estimator's values.
        scoring: As in `OptunaSearchCV`. None is the estimator's `score`, or NDCG@10 for a skrecsys
            recommender, which also takes names like "recall@20".
        cv: As in `OptunaSearchCV`. For a recommender, None is three shuffled `WarmStartKFold`
            folds, and a number is that many of them.
        n_trials: The most candidates to try; None for no limit. The search also ends once it has
            tried all of a finite space.
        sampler: "tpe", "random" or a sampler object.
        n_startup_trials: How many trials "tpe" samples at random.
        random_state: Seeds the sampler, the subsample and a recommender's folds.
        enable_pruning: Stop unpromising trials between folds.
        error_score, n_jobs, refit, return_train_score, subsample, timeout, verbose, callbacks,
            catch, storage: As in `OptunaSearchCV`.

    Attributes:
        search_space_: The space that was searched. The rest are those of `OptunaSearchCV`.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> tuned = AutoTune(SVC(), n_trials=5, random_state=0).fit(*load_iris(return_X_y=True))
    >>> sorted(tuned.best_params_)
    ['C', 'gamma']
    """

    def __init__(
        self,
        estimator: Any,
        *,
        search_space: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        freeze: Sequence[str] | None = None,
        scoring: Any = None,
        cv: Any = None,
        n_trials: int | None = 50,
        sampler: BaseSampler | str = "tpe",
        n_startup_trials: int = _DEFAULT_STARTUP_TRIALS,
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

    def _space(self) -> Space:
        return Space("search_space", self._branches(), self.estimator.get_params(deep=True))

    def _branches(self) -> list[dict[str, Any]]:
        found = search_space(self.estimator, default=builtin_ranges)
        if not hasattr(self.estimator, "get_params"):
            raise TypeError(f"estimator must be a scikit-learn estimator, got {self.estimator!r}.")
        overrides = branches_of(
            "search_space", {} if self.search_space is None else self.search_space
        )
        branches = [_without_replaced(found, o) | dict(o) for o in overrides]
        kind, known = type(self.estimator).__name__, self.estimator.get_params(deep=True)
        # What belongs to a member that is itself chosen can be checked only once it is chosen.
        unknown = {n for b in branches for n in _without_replaced(b, b) if n not in known}
        if unknown:
            raise ValueError(f"search_space names {sorted(unknown)}, which {kind} does not have.")
        tunable = {name for branch in branches for name in branch}
        if not tunable:
            raise ValueError(
                f"{kind} has nothing to tune. Declare a range in its constructor, as in "
                "`alpha: Annotated[float, Float(1e-3, 10, log=True)] = 1.0`, or pass "
                "search_space={'alpha': Float(1e-3, 10, log=True)}."
            )
        frozen = self._frozen()
        if frozen - tunable:
            raise ValueError(
                f"freeze names {sorted(frozen - tunable)}, which {kind} does not tune. "
                f"The tunable parameters are {sorted(tunable)}."
            )
        if frozen == tunable:
            raise ValueError(f"freeze={self.freeze!r} leaves nothing to tune.")
        return [{n: values for n, values in b.items() if n not in frozen} for b in branches]

    def _frozen(self) -> set[str]:
        names: Any = () if self.freeze is None else self.freeze
        listed = np.iterable(names) and not isinstance(names, str)
        # An iterator would be empty at the next look.
        if not listed or iter(names) is names or not all(isinstance(n, str) for n in names):
            raise TypeError(f"freeze must be a list of parameter names, got {self.freeze!r}.")
        return set(names)

    def _sampler(self) -> BaseSampler | str:
        n_startup_trials = check_int("n_startup_trials", self.n_startup_trials, 0)
        if self.sampler is None or self.sampler == "tpe":
            return samplers.TPESampler(n_startup_trials=n_startup_trials)  # type: ignore[no-any-return]
        if isinstance(self.sampler, BaseSampler) and n_startup_trials != _DEFAULT_STARTUP_TRIALS:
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
        if self._is_recommender() and (self.cv is None or isinstance(self.cv, Integral)):
            return recommender_cv(self.cv, self.random_state)
        return self.cv

    def _scoring(self) -> Any:
        return recommender_scoring(self.scoring) if self._is_recommender() else self.scoring

    def _start(self, space: Space, search_study: SearchStudy) -> tuple[int | None, list[Callback]]:
        n_trials, callbacks = super()._start(space, search_study)
        if not search_study.earlier:
            search_study.study.enqueue_trial(*space.first_trial())
        size, tried = (
            space.size(),
            {space.point_of(trial) for trial in search_study.earlier} - {None},
        )

        def stop_when_used_up(study: Study, trial: FrozenTrial) -> None:
            if (point := space.point_of(trial)) is not None:
                tried.add(point)
            if len(tried) >= size:
                study.stop()

        return (0 if len(tried) >= size else n_trials), [*callbacks, stop_when_used_up]

    def _search(
        self,
        space: Space,
        evaluator: Evaluator,
        search_study: SearchStudy,
        fit_callbacks: FitCallbacks,
    ) -> None:
        super()._search(space, evaluator, search_study, fit_callbacks)
        branches = self._branches()
        self.search_space_ = branches[0] if len(branches) == 1 else branches


def _without_replaced(space: Mapping[str, Any], searched: Mapping[str, Any]) -> dict[str, Any]:
    """`space` without the parameters of members that `searched` swaps for others."""
    return {n: v for n, v in space.items() if not any(n.startswith(f"{s}__") for s in searched)}

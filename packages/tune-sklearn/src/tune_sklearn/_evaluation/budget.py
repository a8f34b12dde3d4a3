"""Evaluates candidates against the clock, so that the search and its refit end within a budget."""

import copy
import math
import time
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from tune_core import Study, TrialPruned
from tune_core.trial import FrozenTrial, TrialState

from .._spaces.boosters import library_of
from .._spaces.space import FOUND_PARAMS, AsGiven, Params
from .early_stopping import rounds_name
from .evaluators import Checkpoint, FoldByFold, found_by
from .fit_callbacks import FitCallbacks
from .folds import Fold, Measurement, last_step
from .preprocessing import Preprocessing
from .problem import Problem
from .rounds import Rounds

# As shares of the budget: what the folds of the estimator as given should take at most, what one
# candidate may take at the start and at the end, and a fit so short that it needs no rehearsal.
_FOR_THE_GIVEN = 0.1
_FOR_A_CANDIDATE = 0.1, 0.3
_NEGLIGIBLE = 0.0005
# A booster that runs until it is stopped takes about this much longer than one as given.
_STOPPED_OVER_GIVEN = 5
_ENOUGH_SCORED_ROWS = 2000
_GROWTH = 4
_MIN_SAMPLE = 40


class AgainstTheClock(FoldByFold):
    """A candidate is dropped as soon as its folds and its refit no longer fit in the time left.

    A fit cannot be interrupted. So boosters watch the clock, and anything else that may be slow is
    first timed on samples of the rows.

    Args:
        deadline: When `fit` should return, by `time.perf_counter`.
        may_drop_folds: Whether the number of folds is ours to choose.
    """

    def __init__(
        self,
        problem: Problem,
        score_train: bool,
        seconds: float,
        deadline: float,
        refits: bool,
        may_drop_folds: bool,
    ) -> None:
        super().__init__(problem, score_train)
        self.preprocessing = Preprocessing(problem, any_transformer=True)
        self._seconds, self._deadline, self._may_drop_folds = seconds, deadline, may_drop_folds
        self._refit_factor = (
            refits * problem.n_rows / float(np.mean([len(f.train) for f in self.folds]))
        )
        self._for_the_refit = 0.0
        self._best = self._best_stopped = -math.inf
        self._fit_times: list[float] = []
        self._quickest_sample = math.inf
        self._power = 1.0  # of the number of rows, to which the last rehearsal's time grew

    def most_fits(self, n_trials: int | None) -> None:
        """Not known, since a candidate's folds may be fitted twice."""

    def resume(self, earlier: Sequence[FrozenTrial]) -> None:
        """Use as many folds as the trials of an earlier run did."""
        if earlier:
            if not earlier[0].intermediate_values:  # it was scored on a sample
                self._deadline = -math.inf
            scored = {key.partition("_")[0] for key in earlier[0].user_attrs if "_test_" in key}
            self._keep_folds(sum(f"split{index}" in scored for index in range(self.n_splits)))
        self._fit_times = [
            t.user_attrs["mean_fit_time"] for t in earlier if "mean_fit_time" in t.user_attrs
        ]
        if complete := [t for t in earlier if t.state is TrialState.COMPLETE and not t.constraints]:
            self._reserve_for(max(complete, key=lambda trial: trial.value or 0))
        stopped = (t.intermediate_values for t in complete if FOUND_PARAMS in t.user_attrs)
        self._best_stopped = max((reports[max(reports)] for reports in stopped), default=-math.inf)

    def after_trial(self, study: Study, trial: FrozenTrial) -> None:
        """Keep time for the winner's refit, and stop when no candidate could still finish."""
        if trial.state is TrialState.COMPLETE and not trial.constraints:
            self._reserve_for(study.best_trial)
        quick = np.quantile(self._fit_times or [0], 0.25)
        if self._left() <= self._for_the_refit + quick * self.n_splits:
            study.stop()

    def _reserve_for(self, best: FrozenTrial) -> None:
        self._best = best.value or 0.0
        self._for_the_refit = self._refit_factor * best.user_attrs["mean_fit_time"]

    def _left(self) -> float:
        """Less what a pipeline's shared transformers will take in the refit."""
        return (
            self._deadline - time.perf_counter() - self._refit_factor * self.preprocessing.seconds
        )

    def _keep_folds(self, count: int) -> None:
        self.folds = self.folds[: max(count, 1)]
        self.n_splits = len(self.folds)

    def _time_for_a_fit(self, n_fits: int) -> float:
        """How long each of so many more fits may take, so that either refit still has its time."""
        left = self._left()
        return min(left / (n_fits + self._refit_factor), (left - self._for_the_refit) / n_fits)

    def evaluate(
        self, params: Params, checkpoint: Checkpoint, fit_callbacks: FitCallbacks
    ) -> Rounds[list[Measurement]]:
        model, folds = self._candidate(params)
        if isinstance(params, AsGiven) and not self._fit_times:
            return (yield from self._evaluate_given(model, params, checkpoint, fit_callbacks))
        # Cheap candidates come first, and a dear one must prove itself in its share of the time.
        share = np.interp(self._left(), [0, self._seconds], _FOR_A_CANDIDATE[::-1])
        usual = max(share * self._seconds / len(folds), 2 * min(self._fit_times, default=0))
        allowed = min(usual, self._time_for_a_fit(len(folds)))
        stops = folds[0].held_back is not None
        if not (stops and library_of(last_step(model))) and self._may_be_slow():
            expected, sample = yield from self._rehearse(model, params, folds[0], allowed)
            if stops and sample is not None and sample.n_rounds:
                name = rounds_name(model)
                affordable = max(1, int(sample.n_rounds * allowed / expected))
                model.set_params(**{name: min(affordable, model.get_params()[name])})
            elif expected > allowed:
                raise TrialPruned
        measured: list[Measurement] = []
        for index, fold in enumerate(folds):
            timed = replace(fold, seconds=0.9 * allowed)
            measured += yield [self._job(model, params, index, timed, fit_callbacks)]
            taken, n_left = measured[-1].fit_time + measured[-1].score_time, len(folds) - index - 1
            self._fit_times.append(taken)
            score = checkpoint(index, measured)
            spare = self._left() + 0.05 * self._seconds - n_left * taken
            if spare < max(self._refit_factor * measured[-1].fit_time, self._for_the_refit):
                raise TrialPruned
        if stops and score > self._best_stopped:
            self._best_stopped = score
            if score <= self._best:
                return (yield from self._on_whole_folds(model, params, measured, fit_callbacks))
        return measured

    def _on_whole_folds(
        self, model: Any, params: Params, stopped: list[Measurement], fit_callbacks: FitCallbacks
    ) -> Rounds[list[Measurement]]:
        """Fit each fold again, for the rounds that it found, with the rows that were held back.

        The best stopped candidate may trail a model that learnt those rows for that reason alone.
        """
        needed = sum(m.fit_time + m.score_time for m in stopped) * (
            1 + self._refit_factor / len(stopped)
        )
        if any(m.n_rounds is None for m in stopped) or needed > self._left():
            return stopped
        models = (clone(model).set_params(**found_by(model, [m])) for m in stopped)
        again = yield [
            self._job(each, params, index, self.folds[index], fit_callbacks)
            for index, each in enumerate(models)
        ]
        return [
            new._replace(n_rounds=old.n_rounds, learning_rate=old.learning_rate)
            for old, new in zip(stopped, again, strict=True)
        ]

    def _may_be_slow(self) -> bool:
        return max(self._fit_times, default=math.inf) > _NEGLIGIBLE * self._seconds

    def _evaluate_given(
        self, model: Any, params: Params, checkpoint: Checkpoint, fit_callbacks: FitCallbacks
    ) -> Rounds[list[Measurement]]:
        """It is the fallback, so it always ends with a score. Its time decides on the folds."""
        allowed, n_wanted = self._time_for_a_fit(1), self.n_splits
        expected, sample = yield from self._rehearse(model, params, self.folds[0], allowed)
        if sample is not None and expected > allowed:
            self._keep_folds(1)
            self._warn("even one fold, so it was scored on a sample of the rows")
            self._deadline = -math.inf
            return [sample]
        measured: list[Measurement] = []
        while (index := len(measured)) < self.n_splits:
            measured += yield [self._job(model, params, index, self.folds[index], fit_callbacks)]
            taken = measured[-1].fit_time + measured[-1].score_time
            self._fit_times.append(taken)
            if index == 0 and self._refit_factor:
                self._refit_factor **= self._power
            taken += self.preprocessing.seconds
            n_affordable = index + 1 + int(max(self._left() / taken - self._refit_factor, 0))
            if self._may_drop_folds:
                n_affordable = min(n_affordable, self._folds_worth_their_time(taken))
            self._keep_folds(max(n_affordable, index + 1))
            checkpoint(index, measured)
        if self.n_splits < (min(2, n_wanted) if self._may_drop_folds else n_wanted):
            self._warn(f"more than {self.n_splits} of its {n_wanted} folds")
        return measured

    def _folds_worth_their_time(self, seconds_a_fold: float) -> int:
        count = _FOR_THE_GIVEN * self._seconds / seconds_a_fold
        if self.stopping:  # more candidates are then worth more than a finer score
            for_a_sound_score = math.ceil(_ENOUGH_SCORED_ROWS / len(self.folds[0].test))
            count = min(count, max(count / _STOPPED_OVER_GIVEN, for_a_sound_score))
        return max(2, int(count))

    def _warn(self, what: str) -> None:
        warnings.warn(
            f"time_budget={self._seconds:g} is too short to fit the estimator as given on {what}. "
            "Raise time_budget.",
            stacklevel=2,
        )

    def _rehearse(
        self, model: Any, params: Params, fold: Fold, allowed: float
    ) -> Rounds[tuple[float, Measurement | None]]:
        """Time fits on growing samples, until it is clear whether the whole fold takes too long.

        Returns the seconds to expect, and the last measurement. Samples that fail show nothing.
        """
        expected, last, before, n_rows = 0.0, None, math.inf, len(fold.train)
        if get_tags(model).input_tags.pairwise:
            return expected, last
        order = np.random.RandomState(0).permutation(n_rows)
        for shrinkage in _GROWTH**3, _GROWTH**2, _GROWTH:
            if n_rows // shrinkage < _MIN_SAMPLE:
                continue
            part = replace(
                fold,
                train=fold.train[np.sort(order[: n_rows // shrinkage])],
                test=fold.test[:: shrinkage // _GROWTH],
            )
            [now] = yield [self._job(clone(model), params, 0, _lenient(part), FitCallbacks())]
            if now.fit_error or now.score_error:
                continue
            taken = (
                now.fit_time + now.score_time + self.preprocessing.seconds * (not self._fit_times)
            )
            # Only the time above that of the quickest sample yet is taken to grow with the rows.
            fixed = min(self._quickest_sample, 0.8 * taken) if self._fit_times else 0.0
            self._quickest_sample = min(self._quickest_sample, taken)
            growing = taken - fixed
            seen = growing / (before - fixed) if before > fixed else 0
            growth = float(np.clip(seen, _GROWTH, _GROWTH**2))
            expected = fixed + growing * growth ** math.log(shrinkage, _GROWTH)
            last, before = now, taken
            self._power = math.log(growth, _GROWTH)
            if fixed + growing * shrinkage**2 < allowed or fixed + growing * growth > allowed:
                break
        return expected, last


def _lenient(fold: Fold) -> Fold:
    """A sample may lack a class, say, which is no fault of the candidate's."""
    scoring = copy.copy(fold.scoring)
    scoring.raises = False
    return replace(fold, scoring=scoring)

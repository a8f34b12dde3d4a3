"""One trial of a search: sample a candidate, evaluate it, and record how it did."""

import math
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

from tune_core import Trial, TrialPruned
from tune_core.exceptions import TrialFailed
from tune_core.pruners import WilcoxonPruner
from tune_core.samplers.toolkit import record_of
from tune_core.terminator import report_cross_validation_scores

from .._results.attributes import SEARCH_ID, mean_and_std, metrics_of, record_scores, scores_of
from .._spaces.space import FOUND_PARAMS, Space
from .evaluators import Evaluator, FoldByFold
from .fit_callbacks import FitCallbacks
from .folds import Measurement
from .rounds import Rounds
from .scoring import SCORE


def leading_metric(metrics: list[str], refit: Any) -> str:
    """The metric that the search maximises: the one that `refit` names, or else the first."""
    if metrics == [SCORE]:
        return SCORE
    if isinstance(refit, str) and refit in metrics:
        return refit
    if callable(refit) or not refit:
        return metrics[0]
    raise ValueError(
        "For multi-metric scoring, the parameter refit must be set to a scorer key or a callable, "
        f"or else to False. Got refit={refit!r} with the metrics {metrics}."
    )


@dataclass
class SearchObjective:
    """What the study calls for each trial. `label` marks the trial as this search's."""

    space: Space
    evaluator: Evaluator
    refit: Any
    label: str | None
    fit_callbacks: FitCallbacks

    def __call__(self, trial: Trial) -> Rounds[float]:
        if self.label is not None:
            trial.set_user_attr(SEARCH_ID, self.label)
        params = self.space.suggest(trial)
        if unused := record_of(trial).fixed_params.keys() - record_of(trial).codes.keys():
            warnings.warn(
                f"Trial {trial.number} does not use the enqueued {sorted(unused)}. The study knows "
                f"this search's parameters as {self.space.keys()}.",
                stacklevel=2,
            )
        checkpoint = partial(self._checkpoint, trial)
        measured = yield from self.evaluator.evaluate(params, checkpoint, self.fit_callbacks)
        scores = self._scores(measured)
        record_scores(trial, measured)
        if found := self.evaluator.found_params(params, measured):
            trial.set_user_attr(FOUND_PARAMS, found)
        mean = mean_and_std(scores)[0]
        if math.isnan(mean):
            error = next(filter(None, (m.fit_error or m.score_error for m in measured)), None)
            cause = _headline(error) if error else f"The scores were {scores}."
            raise TrialFailed(f"No fold has a score. {cause}")
        if n_missing := sum(map(math.isnan, scores)):
            # Its mean may be high for lack of the hard folds, so any sound trial must beat it.
            trial.set_constraint("folds_without_score", n_missing)
        if len(scores) > 1:
            report_cross_validation_scores(trial, scores)
        return mean

    def _scores(self, measured: list[Measurement]) -> list[float]:
        return scores_of(measured, leading_metric(metrics_of(measured), self.refit))

    def _checkpoint(self, trial: Trial, step: int, measured: list[Measurement]) -> float:
        scores = self._scores(measured)
        mean = mean_and_std(scores)[0]
        by_fold = isinstance(self.evaluator, FoldByFold)
        # This pruner compares trials instance by instance; the others follow a running estimate.
        paired = by_fold and isinstance(trial.study.pruner, WilcoxonPruner)
        trial.report(scores[-1] if paired else mean, step)
        nothing_to_save = by_fold and len(measured) >= self.evaluator.n_splits
        if not nothing_to_save and trial.should_prune():
            record_scores(trial, measured)
            raise TrialPruned
        return mean


def _headline(traceback: str) -> str:
    """The line that names the exception."""
    last = traceback.rpartition("Traceback (most recent call last):\n")[2]
    return next(line for line in last.splitlines() if not line.startswith(" "))

"""Putting a study to an evaluator."""

import sys
from collections.abc import Sequence
from typing import Any

from .._analysis.trials import Target
from .._validation import check_flag
from ..study import Study
from ._base import BaseImportanceEvaluator, shares
from ._optunas import OptunaEvaluator
from ._ped_anova import PedAnovaImportanceEvaluator


def get_param_importances(
    study: Study,
    *,
    evaluator: BaseImportanceEvaluator | None = None,
    params: Sequence[str] | None = None,
    target: Target | None = None,
    normalize: bool = True,
    include_pruned: bool = False,
) -> dict[str, float]:
    """Each parameter's importance, by PED-ANOVA unless told otherwise, the greatest first.

    It reads the complete trials with finite values. With several objectives, the best trials are
    those on or near the Pareto front.

    Args:
        study: The study to assess.
        evaluator: Other settings, or another method. Optuna's own evaluators will do too.
        params: The names to assess; by default all, conditional ones included.
        target: A number to assess instead of the objective. Low is taken to be good.
        normalize: Scale the importances to a sum of 1.
        include_pruned: Also count the pruned trials, as worse than any complete one.
    """
    evaluator = check_evaluator(evaluator, include_pruned)
    if include_pruned:
        assert isinstance(evaluator, PedAnovaImportanceEvaluator)
        importances = evaluator._evaluate(study, params, target, include_pruned)
    else:
        importances = evaluator.evaluate(study, params, target=target)
    return shares(importances) if normalize else importances


def by_objective(
    study: Study, evaluator: Any, params: Sequence[str] | None, include_pruned: bool
) -> list[dict[str, float]]:
    """The normalised importances for each objective by itself."""
    evaluator = check_evaluator(evaluator, include_pruned)
    if isinstance(evaluator, PedAnovaImportanceEvaluator):
        return list(map(shares, evaluator._by_objective(study, params, include_pruned)))
    if len(study.directions) == 1:
        return [shares(evaluator.evaluate(study, params))]
    return [
        shares(evaluator.evaluate(study, params, target=_loss(index)))
        for index in range(len(study.directions))
    ]


def _loss(index: int) -> Target:
    return lambda trial: (trial._record.losses or ())[index]


def check_evaluator(evaluator: Any, include_pruned: bool) -> BaseImportanceEvaluator:
    """`evaluator` as one of ours, or the default for None."""
    theirs = sys.modules.get("optuna.importance")  # not loaded unless the caller has one of them
    checked = PedAnovaImportanceEvaluator() if evaluator is None else evaluator
    if theirs and isinstance(evaluator, theirs.BaseImportanceEvaluator):
        checked = OptunaEvaluator(evaluator)
    if not isinstance(checked, BaseImportanceEvaluator):
        raise TypeError(
            f"evaluator must be an object such as PedAnovaImportanceEvaluator(), got {evaluator!r}."
        )
    if check_flag("include_pruned", include_pruned) and not isinstance(
        checked, PedAnovaImportanceEvaluator
    ):
        raise ValueError(
            "include_pruned=True needs tune's PedAnovaImportanceEvaluator, which can do without "
            f"their values, got {type(evaluator).__name__}."
        )
    return checked

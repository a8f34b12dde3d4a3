"""How much each parameter matters for reaching the best results."""

from collections.abc import Callable, Sequence

from ..study import Study
from ..trial import FrozenTrial
from ._ped_anova import PedAnovaImportanceEvaluator, check_evaluator, shares

__all__ = ["PedAnovaImportanceEvaluator", "get_param_importances"]


def get_param_importances(
    study: Study,
    *,
    evaluator: PedAnovaImportanceEvaluator | None = None,
    params: Sequence[str] | None = None,
    target: Callable[[FrozenTrial], float] | None = None,
    normalize: bool = True,
) -> dict[str, float]:
    """Each parameter's importance by PED-ANOVA, the greatest first.

    It reads the complete trials with finite values. With several objectives, the best trials are
    those on or near the Pareto front.

    Args:
        study: The study to assess.
        evaluator: Settings other than the defaults.
        params: The names to assess; by default all, conditional ones included.
        target: A number to assess instead of the objective. Low is taken to be good.
        normalize: Scale the importances to a sum of 1.
    """
    importances = check_evaluator(evaluator).evaluate(study, params, target=target)
    return shares(importances) if normalize else importances

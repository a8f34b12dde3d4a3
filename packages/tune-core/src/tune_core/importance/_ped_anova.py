"""PED-ANOVA (Watanabe et al., 2023): how differently a parameter is spread in the best trials."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._analysis.trials import Target, chosen_names, records, target_values
from .._model.direction import StudyDirection
from .._model.record import TrialRecord, TrialState
from .._validation import check_float
from ..distributions import BaseDistribution
from ..study import Study
from ._density import density
from ._leaders import leaders

_FLOOR = 1e-12


class PedAnovaImportanceEvaluator:
    """The settings of `get_param_importances`.

    Args:
        target_quantile: The share of the trials that counts as the best.
        region_quantile: The share that they are compared with. Below 1, the question becomes what
            matters once the search is among good trials.
        evaluate_on_local: Compare with where those trials lie. If False, with the whole range.
    """

    def __init__(
        self,
        *,
        target_quantile: float = 0.1,
        region_quantile: float = 1.0,
        evaluate_on_local: bool = True,
    ) -> None:
        self.target_quantile = check_float("target_quantile", target_quantile)
        self.region_quantile = check_float("region_quantile", region_quantile)
        self.evaluate_on_local = bool(evaluate_on_local)
        if not 0 < self.target_quantile < self.region_quantile <= 1:
            raise ValueError(
                "0 < target_quantile < region_quantile <= 1 must hold, "
                f"got {target_quantile=} and {region_quantile=}."
            )

    def evaluate(
        self, study: Study, params: Sequence[str] | None = None, *, target: Target | None = None
    ) -> dict[str, float]:
        """`get_param_importances`, not normalised."""
        trials = [trial for trial in records(study) if trial.state is TrialState.COMPLETE]
        if target is None:
            return self._importances(trials, [trial.losses for trial in trials], params)
        losses = [(value,) for value in target_values(trials, target)]
        if StudyDirection.MAXIMIZE in study.directions:
            warnings.warn(
                "Importances are for a low target. Negate it if high is good.", stacklevel=3
            )
        return self._importances(trials, losses, params)

    def _importances(
        self, trials: list[TrialRecord], losses: Sequence[Any], params: Sequence[str] | None
    ) -> dict[str, float]:
        """The importances for a low loss. Each trial has a tuple of them."""
        names = chosen_names(trials, params)
        finite = [index for index, loss in enumerate(losses) if all(map(math.isfinite, loss))]
        table = np.array([losses[index] for index in finite])
        best = leaders(table, self.target_quantile)
        region = leaders(table, self.region_quantile)
        if np.array_equal(best, region):
            warnings.warn(
                "No trials stand out from the others, so importances say little.", stacklevel=4
            )
        compared = [trials[finite[index]] for index in np.flatnonzero(region)]
        found = {name: self._importance(name, compared, best[region]) for name in names}
        return dict(sorted(found.items(), key=lambda entry: -entry[1]))

    def _importance(
        self, name: str, trials: Sequence[TrialRecord], best: NDArray[np.bool_]
    ) -> float:
        """A weighted sum over the distributions that the name has had, each assessed apart."""
        regimes: defaultdict[BaseDistribution, list[int]] = defaultdict(list)
        for index, trial in enumerate(trials):
            if trial.codes.get(name) is not None:
                regimes[trial.distributions[name]].append(index)
        total = 0.0
        for distribution, members in regimes.items():
            codes = [trials[index].codes[name] for index in members]
            best_codes = [trials[index].codes[name] for index in members if best[index]]
            if len(codes) > 1 and best_codes and not distribution.single():
                weight = len(best_codes) ** 2 / (len(codes) * len(trials))
                total += weight * self._divergence(distribution, best_codes, codes)
        return total

    def _divergence(
        self, distribution: BaseDistribution, best_codes: list[Any], codes: list[Any]
    ) -> float:
        """Pearson's divergence of the best trials from the rest."""
        best = density(distribution, best_codes) + _FLOOR
        if self.evaluate_on_local:
            base = density(distribution, codes) + _FLOOR
        else:
            base = np.full(len(best), 1 / len(best))
        return float(base @ (best / base - 1) ** 2)


def check_evaluator(evaluator: Any) -> PedAnovaImportanceEvaluator:
    """`evaluator`, or the default for None."""
    if not isinstance(evaluator, PedAnovaImportanceEvaluator | None):
        raise TypeError(
            f"evaluator must be tune's PedAnovaImportanceEvaluator, got {evaluator!r}. "
            "Run Optuna's own on tune_core.interop.to_optuna(study)."
        )
    return evaluator or PedAnovaImportanceEvaluator()


def shares(importances: dict[str, float]) -> dict[str, float]:
    """The importances scaled to a sum of 1; equal if all are 0."""
    total = sum(importances.values())
    return {name: v / total if total else 1 / len(importances) for name, v in importances.items()}

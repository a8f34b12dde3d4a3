"""PED-ANOVA (Watanabe et al., 2023): how differently a parameter is spread in the best trials."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._analysis.columns import Columns, Regime
from .._analysis.trials import Target, chosen_names, in_state, records, target_values
from .._model.direction import StudyDirection
from .._model.record import TrialRecord, TrialState
from .._validation import check_float
from ..distributions import BaseDistribution, Categorical
from ..study import Study
from ._base import BaseImportanceEvaluator
from ._density import density
from ._leaders import Losses, leaders

Mask = NDArray[np.bool_]

_FLOOR = 1e-12


class PedAnovaImportanceEvaluator(BaseImportanceEvaluator):
    """The default method of `get_param_importances`, and its settings.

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
        return self._evaluate(study, params, target, include_pruned=False)

    def _evaluate(
        self,
        study: Study,
        params: Sequence[str] | None,
        target: Target | None,
        include_pruned: bool,
    ) -> dict[str, float]:
        complete, columns, losses = _read(study, params, include_pruned)
        if target is not None:
            losses = np.array(target_values(complete, target))[:, None]
            if StudyDirection.MAXIMIZE in study.directions:
                warnings.warn(
                    "Importances are for a low target. Negate it if high is good.",
                    stacklevel=4 - include_pruned,
                )
        return _with_warning(*self._assess(columns, losses))

    def _by_objective(
        self, study: Study, params: Sequence[str] | None, include_pruned: bool
    ) -> list[dict[str, float]]:
        _, columns, losses = _read(study, params, include_pruned)
        return [_with_warning(*self._assess(columns, each[:, None])) for each in losses.T]

    def _assess(self, columns: Columns, losses: Losses) -> tuple[dict[str, float], bool]:
        """The importances for a low loss, and whether any trials stand out from the others.

        Rows of `columns` past the end of `losses` are pruned trials. Their last reports cannot be
        compared with final values. So an importance is then the sum of what it takes to survive
        pruning, and what it takes to be among the best of the survivors.
        """
        finite = np.flatnonzero(np.isfinite(losses).all(axis=1))
        n_counted = len(finite) + columns.n_rows - len(losses)
        n_region = math.ceil(self.region_quantile * n_counted)
        best, region = np.zeros((2, columns.n_rows), bool)
        best[finite] = leaders(losses[finite], math.ceil(self.target_quantile * n_counted))
        region[finite] = leaders(losses[finite], n_region)
        region[len(losses) :] = n_region > len(finite)
        survivors = region & (np.arange(columns.n_rows) < len(losses))
        found = {
            name: _weighed(regimes, best, survivors, self._divergence)
            for name, regimes in columns.regimes.items()
        }
        if self.evaluate_on_local and 0 < survivors.sum() < region.sum():
            # `_weighed` scales by the square of the share of the top trials, which differs here.
            rescale = (best.sum() * region.sum() / survivors.sum() ** 2) ** 2
            for name, regimes in columns.regimes.items():
                found[name] += float(rescale) * _weighed(regimes, survivors, region, self._survival)
        telling = bool(best.any()) and not np.array_equal(best, region)
        return dict(sorted(found.items(), key=lambda entry: -entry[1])), telling

    def _survival(
        self, distribution: BaseDistribution, survivors: list[Any], codes: list[Any]
    ) -> float:
        """The divergence of the trials that were not pruned from all."""
        if not isinstance(distribution, Categorical):
            return self._divergence(distribution, survivors, codes)
        # The kernel for choices would hide most of a difference, however many trials show it. So
        # compare plain frequencies, less the divergence that chance gives on average.
        tried = np.bincount(codes)
        kept = np.bincount(survivors, minlength=len(tried))[tried > 0] / len(survivors)
        base = tried[tried > 0] / len(codes)
        chance = (len(base) - 1) * (len(codes) / len(survivors) - 1) / (len(codes) - 1)
        return max(float(base @ (kept / base - 1) ** 2) - chance, 0.0)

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


def _weighed(
    regimes: Sequence[Regime], top: Mask, region: Mask, divergence: Callable[..., float]
) -> float:
    """A sum over the distributions that a name has had, each weighed by its share of `top`."""
    total = 0.0
    for distribution, rows, all_codes in regimes:
        if len(rows) > 1 and not distribution.single():
            codes = all_codes[region[rows]].tolist()
            top_codes = all_codes[region[rows] & top[rows]].tolist()
            if len(codes) > 1 and top_codes:
                weight = len(top_codes) ** 2 / (len(codes) * int(np.count_nonzero(region)))
                total += weight * divergence(distribution, top_codes, codes)
    return total


def _read(
    study: Study, params: Sequence[str] | None, include_pruned: bool
) -> tuple[list[TrialRecord], Columns, Losses]:
    """The complete trials, the chosen parameters of all that count, and the former's losses."""
    trials = records(study)
    complete = in_state(trials, TrialState.COMPLETE)
    counted = complete + (in_state(trials, TrialState.PRUNED) if include_pruned else [])
    columns = Columns(counted)
    columns.regimes = {name: columns.regimes[name] for name in chosen_names(counted, params)}
    losses = np.array([trial.losses for trial in complete])
    return complete, columns, losses.reshape(len(complete), len(study.directions))


def _with_warning(importances: dict[str, float], telling: bool) -> dict[str, float]:
    if not telling:
        warnings.warn(
            "No trials stand out from the others, so importances say little.", stacklevel=5
        )
    return importances

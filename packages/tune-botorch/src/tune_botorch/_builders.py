"""BoTorch's acquisition functions, set up from the evidence.

For `compat`, the order in which samplers are built matters: each takes a seed from torch.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import torch
from botorch.acquisition.analytic import LogConstrainedExpectedImprovement, LogExpectedImprovement
from botorch.acquisition.knowledge_gradient import qKnowledgeGradient
from botorch.acquisition.monte_carlo import qNoisyExpectedImprovement
from botorch.acquisition.multi_objective.analytic import ExpectedHypervolumeImprovement
from botorch.acquisition.multi_objective.hypervolume_knowledge_gradient import (
    qHypervolumeKnowledgeGradient,
)
from botorch.acquisition.multi_objective.logei import (
    qLogExpectedHypervolumeImprovement,
    qLogNoisyExpectedHypervolumeImprovement,
)
from botorch.acquisition.multi_objective.monte_carlo import qExpectedHypervolumeImprovement
from botorch.acquisition.multi_objective.objective import GenericMCMultiOutputObjective
from botorch.acquisition.objective import GenericMCObjective
from botorch.sampling.list_sampler import ListSampler
from botorch.sampling.normal import SobolQMCNormalSampler
from botorch.utils.multi_objective.box_decompositions import NondominatedPartitioning
from botorch.utils.multi_objective.pareto import is_non_dominated
from botorch.utils.multi_objective.scalarization import get_chebyshev_scalarization
from botorch.utils.objective import compute_smoothed_feasibility_indicator
from torch import Tensor

from ._torch_state import load_hypervolume_kernel

Score = Callable[[Tensor], Tensor]
"""An acquisition function: takes points as (batch, 1, columns) and gives one value for each."""


@dataclass(frozen=True)
class Evidence:
    """What an acquisition is built from, beside the model.

    Attributes:
        x: The observed points, in the unit cube.
        y: Their objectives, to be maximised, then their constraints, met at or below zero.
        n_objectives: How many columns of `y` are objectives.
        pending: Points whose outcomes are still to come.
        weights: The weights of a scalarisation, if there is one.
        compat: Whether to use Optuna's settings.
    """

    x: Tensor
    y: Tensor
    n_objectives: int
    pending: Tensor | None = None
    weights: Tensor | None = None
    compat: bool = False

    @property
    def objectives(self) -> Tensor:
        """The observed objectives."""
        return self.y[:, : self.n_objectives]

    @property
    def constraint_columns(self) -> range:
        """Where the constraints are in `y`."""
        return range(self.n_objectives, self.y.shape[1])

    @property
    def constraints(self) -> list[Any] | None:
        """Functions that pick each constraint from samples of the outcomes."""
        return [itemgetter((..., column)) for column in self.constraint_columns] or None

    @property
    def feasible(self) -> Tensor:
        """Marks the observations that meet every constraint."""
        return (self.y[:, self.n_objectives :] <= 0).all(dim=1)

    @property
    def on_front(self) -> Tensor:
        """Marks the feasible observations that no other feasible one dominates."""
        marks = self.feasible
        marks[self.feasible] = is_non_dominated(self.objectives[self.feasible])
        return marks

    @property
    def reference_point(self) -> Tensor:
        """The corner from which hypervolume is measured.

        Optuna takes the worst observations, which pays for extending the front far more than for
        filling it in. So by default every other point has the corner just beyond the front's ends.
        """
        worst, best = self.objectives.aminmax(dim=0)
        turn = len(self.x) + (0 if self.pending is None else len(self.pending))
        if turn % 2 and not self.compat and self.n_objectives > 1 and self.feasible.any():
            ends = self.objectives[self.on_front].amin(dim=0)
            worst = torch.maximum(worst, ends - 0.1 * (best - worst))
        corner: Tensor = worst - 1e-8
        return corner

    def best_feasible(self, values: Tensor) -> Tensor:
        """The best of `values` among the feasible observations; with none, the worst of all."""
        return torch.where(self.feasible, values, values.min()).max()


Builder = Callable[[Any, Evidence], Score]


def logei(model: Any, evidence: Evidence) -> Any:
    """Analytic log expected improvement, plus the log probability of meeting the constraints."""
    best = evidence.best_feasible(evidence.y[:, 0])
    if not evidence.constraints:
        return LogExpectedImprovement(model, best)
    limits: dict[int, Any] = dict.fromkeys(evidence.constraint_columns, (None, 0.0))
    return LogConstrainedExpectedImprovement(model, best, 0, limits).to(evidence.x.device)


def sampled_improvement(kind: Any, model: Any, evidence: Evidence) -> Any:
    """qEI or qLogEI, of the one objective or of a scalarisation of several."""
    objective = _scalar_objective(evidence)
    values = objective(evidence.y)
    best = evidence.best_feasible(values)
    if evidence.compat and evidence.weights is not None:
        best = values.max()
    elif evidence.compat and not evidence.feasible.any():
        best = torch.zeros_like(best)
    return kind(model, best, objective=objective, **_monte_carlo(evidence))


def qnei(model: Any, evidence: Evidence) -> Any:
    """Expected improvement over the sampled, rather than the observed, best."""
    objective = _scalar_objective(evidence)
    return qNoisyExpectedImprovement(
        model, evidence.x, objective=objective, **_monte_carlo(evidence)
    )


def ehvi(model: Any, evidence: Evidence) -> Any:
    """Analytic expected hypervolume improvement."""
    return ExpectedHypervolumeImprovement(
        model, evidence.reference_point.tolist(), _boxes(evidence)
    )


def qehvi(model: Any, evidence: Evidence) -> Any:
    """Monte Carlo expected hypervolume improvement."""
    boxes = _boxes(evidence)
    kind: Any = qExpectedHypervolumeImprovement  # the log form fails if no boxes are left
    if boxes.get_hypercell_bounds().shape[-2]:
        load_hypervolume_kernel()
        kind = qLogExpectedHypervolumeImprovement
    reference, objective = evidence.reference_point.tolist(), _vector_objective(evidence)
    return kind(model, reference, boxes, objective=objective, **_monte_carlo(evidence))


def qnehvi(model: Any, evidence: Evidence) -> Any:
    """Expected hypervolume improvement over the sampled, rather than the observed, front."""
    load_hypervolume_kernel()
    return qLogNoisyExpectedHypervolumeImprovement(
        model,
        evidence.reference_point.tolist(),
        evidence.x,
        objective=_vector_objective(evidence),
        alpha=_box_tolerance(evidence),
        prune_baseline=True,
        **_monte_carlo(evidence),
    )


def qkg(model: Any, evidence: Evidence) -> Any:
    """The knowledge gradient."""
    if not evidence.constraints:
        return qKnowledgeGradient(model, 256 if evidence.compat else 32, X_pending=evidence.pending)
    worth = _feasible_worth(evidence)
    return qKnowledgeGradient(
        model,
        num_fantasies=16,
        sampler=_sobol_for_each_output(model, 16),
        objective=GenericMCObjective(lambda samples, X: worth(samples)[..., 0]),
        inner_sampler=_sobol(32),
        X_pending=evidence.pending,
    )


def qhvkg(model: Any, evidence: Evidence) -> Any:
    """The hypervolume knowledge gradient. Its cost doubles with each point of the front."""
    n_fantasies, n_front = (16, 10) if evidence.compat else (8, 5)
    objective = _feasible_worth(evidence) if evidence.constraints else _vector_objective(evidence)
    return qHypervolumeKnowledgeGradient(
        model,
        evidence.reference_point,
        n_fantasies,
        n_front,
        sampler=_sobol_for_each_output(model, n_fantasies),
        objective=GenericMCMultiOutputObjective(objective),
        inner_sampler=_sobol(32),
        X_pending=evidence.pending,
    )


def _sobol(n_samples: int) -> Any:
    return SobolQMCNormalSampler(torch.Size([n_samples]))


def _sobol_for_each_output(model: Any, n_samples: int) -> Any:
    return ListSampler(*(_sobol(n_samples) for _ in range(model.num_outputs)))


def _monte_carlo(evidence: Evidence) -> dict[str, Any]:
    return {
        "sampler": _sobol(256),
        "constraints": evidence.constraints,
        "X_pending": evidence.pending,
    }


def _scalar_objective(evidence: Evidence) -> Any:
    if evidence.weights is None:
        return GenericMCObjective(lambda samples, X: samples[..., 0])
    scalarise = get_chebyshev_scalarization(evidence.weights, evidence.objectives)
    return GenericMCObjective(
        lambda samples, X: scalarise(samples[..., : evidence.n_objectives], X)
    )


def _vector_objective(evidence: Evidence) -> Any:
    return GenericMCMultiOutputObjective(lambda samples, X: samples[..., : evidence.n_objectives])


def _feasible_worth(evidence: Evidence) -> Callable[..., Tensor]:
    """The objectives where the constraints are met, and the reference point where they are not."""
    floor = evidence.reference_point

    def worth(samples: Tensor, X: Tensor | None = None) -> Tensor:
        # A fat tail leaves a slope towards the feasible region.
        met: Tensor = compute_smoothed_feasibility_indicator(
            evidence.constraints or [], samples, eta=1e-2, fat=True
        )
        return floor + (samples[..., : evidence.n_objectives] - floor).clamp_min(0) * met[..., None]

    return worth


def _box_tolerance(evidence: Evidence) -> float:
    """The share of the volume below which a box is dropped."""
    return 10 ** (evidence.n_objectives - 8) if evidence.n_objectives > 4 else 0.0


def _boxes(evidence: Evidence) -> Any:
    front = evidence.objectives[evidence.feasible]
    return NondominatedPartitioning(evidence.reference_point, front, _box_tolerance(evidence))

"""Fit a model, build an acquisition from the table, and optimise it: as Optuna does, or our way."""

import functools
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models.gp_regression import SingleTaskGP
from botorch.models.model_list_gp_regression import ModelListGP
from botorch.optim.optimize import optimize_acqf
from gpytorch.mlls import ExactMarginalLogLikelihood
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]
from torch import Tensor

from ._acquisitions import Acquisition
from ._builders import Evidence, Score
from ._cube import Array, Cube
from ._maximise import Region, maximise
from ._model import DirectPosterior, Fit, fit, gaussian_process, separate_processes
from ._observations import Observations
from ._targets import training_set, warps

# Beyond this, a variance overflows.
_MAX_REPLAYED_OUTCOME = 1e150
_LOOK_AHEAD_OPTIONS = {
    "maxiter": 40,
    "init_batch_limit": 64,
    "num_inner_restarts": 4,
    "raw_inner_samples": 128,
}


def can_replay(acquisition: Acquisition, seen: Observations) -> bool:
    """Whether Optuna has a sound answer, rather than a crash or a constraint of the wrong sign."""
    in_range = (np.abs(seen.outcomes) < _MAX_REPLAYED_OUTCOME).all()
    return bool(in_range) and not (acquisition.looks_ahead and seen.constrained)


def replay(
    acquisition: Acquisition, seen: Observations, pending: Array | None, device: torch.device
) -> Array:
    """The point that Optuna's sampler would try, from the same state of torch's generator."""
    x, y = (torch.as_tensor(array, device=device) for array in (seen.points, seen.outcomes))
    pending_x = None if pending is None else torch.as_tensor(pending, device=device)
    evidence = _weighted(acquisition, Evidence(x, y, seen.n_objectives, pending_x, compat=True))
    outputs = torch.split(y, 1, dim=1) if acquisition.looks_ahead else [y]
    models = [SingleTaskGP(x, output.contiguous()) for output in outputs]
    for model in models:
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    function = acquisition.build(ModelListGP(*models) if len(models) > 1 else models[0], evidence)
    restarts, raw_samples, batch_limit, nonnegative = acquisition.effort
    options = {"batch_limit": batch_limit, "maxiter": 200, "nonnegative": nonnegative}
    point: Array = _optimise(function, x, restarts, raw_samples, options).cpu().numpy()
    return point


class Proposer:
    """Fits the model once, and then chooses any number of points."""

    def __init__(
        self,
        acquisition: Acquisition,
        cube: Cube,
        seen: Observations,
        consider_running_trials: bool,
        device: torch.device,
    ) -> None:
        self._acquisition = acquisition
        self._cube = cube
        self._seen = seen
        self._hands_over_pending = consider_running_trials and acquisition.takes_pending
        points, outcomes = training_set(seen)
        x, y = torch.as_tensor(points, device=device), torch.as_tensor(outcomes, device=device)
        with _one_blas_thread():
            self._fits = []
            if seen.n_objectives == 1:  # a warp would change the meaning of hypervolume
                y[:, 0], best = _most_probable_warp(x, outcomes[:, 0])
                self._fits.append(best)
            self._fits += [fit(x, column) for column in y.T[len(self._fits) :]]
        self._evidence = Evidence(x, y, seen.n_objectives)
        self._leaders = _leaders(self._to_beat(self._evidence)).cpu().numpy()

    def next_point(self, pending: Array, fixed: Array) -> Array:
        """The best free point, given those `pending` and the columns that are `fixed`."""
        region = Region(self._cube, fixed, pending, self._seen)
        device = self._evidence.x.device
        # BoTorch advises on settings that users cannot change, and reports trouble that `maximise`
        # absorbs. Some of that it forces past the filters, so it is recorded too.
        with warnings.catch_warnings(record=True, action="ignore"):
            evidence = self._allowing_for(torch.as_tensor(pending, device=device))
            score = self._score(_weighted(self._acquisition, evidence))
            return maximise(score, region, self._leaders, device)

    def _allowing_for(self, pending: Tensor) -> Evidence:
        evidence = self._evidence
        if not len(pending):
            return evidence
        if self._hands_over_pending:
            return replace(evidence, pending=pending)
        # Take it that they turn out as predicted, which leaves little to gain near them.
        model = DirectPosterior(gaussian_process(evidence.x, evidence.y, self._fits))
        predicted = model.posterior(pending[:, None]).mean[:, 0]
        x, y = torch.cat([evidence.x, pending]), torch.cat([evidence.y, predicted])
        return replace(evidence, x=x, y=y)

    def _to_beat(self, evidence: Evidence) -> Evidence:
        """Outdated trials inform the model, but improvement is measured from the others."""
        outdated = self._seen.outdated
        if outdated is None or outdated.all():
            return evidence
        rows = np.pad(~outdated, (0, len(evidence.x) - len(outdated)), constant_values=True)
        kept = torch.as_tensor(rows, device=evidence.x.device)
        return replace(evidence, x=evidence.x[kept], y=evidence.y[kept])

    def _score(self, evidence: Evidence) -> Score:
        acquisition, data = self._acquisition, (evidence.x, evidence.y, self._fits)
        evidence = self._to_beat(evidence)
        if acquisition.direct is not None:
            return acquisition.direct(DirectPosterior(gaussian_process(*data)), evidence)
        if acquisition.looks_ahead:
            function = acquisition.build(separate_processes(*data), evidence)
            choice = _optimise(function, evidence.x, 4, 128, _LOOK_AHEAD_OPTIONS)
            return _nearness(
                choice, DirectPosterior(gaussian_process(*data)), evidence.n_objectives
            )
        function = acquisition.build(gaussian_process(*data), evidence)
        if acquisition.vanishes:  # its logarithm keeps a slope that L-BFGS-B does not take for zero
            return lambda points: (function(points) + 1e-100).log()
        return function


def _weighted(acquisition: Acquisition, evidence: Evidence) -> Evidence:
    if acquisition.weights is None:
        return evidence
    return replace(evidence, weights=acquisition.weights(evidence.n_objectives, evidence.x.device))


def _optimise(
    function: Any, like: Tensor, restarts: int, raw_samples: int, options: dict[str, Any]
) -> Tensor:
    bounds = torch.stack([torch.zeros_like(like[0]), torch.ones_like(like[0])])
    points: Tensor = optimize_acqf(function, bounds, 1, restarts, raw_samples, options)[0]
    return points[0].detach()


def _nearness(choice: Tensor, model: DirectPosterior, n_objectives: int) -> Score:
    """Stands in for a knowledge gradient, which cannot score a point on its own.

    The free point nearest to its `choice` wins, unless it is unlikely to be feasible.
    """

    def score(points: Tensor) -> Tensor:
        log_chance = model.posterior(points).log_chance_feasible(n_objectives)
        return (log_chance - 10 * (points - choice).square().sum(dim=-1))[:, 0]

    return score


def _most_probable_warp(x: Tensor, objective: Array) -> tuple[Tensor, Fit]:
    """The view of the objective under which the observations are likeliest, and its fit."""
    fits = []
    for warped, term in warps(objective):
        y = x.new_tensor(warped)
        own = fit(x, y)
        fits.append((own.loss - term, y, own))
    return min(fits, key=lambda each: each[0])[1:]


def _leaders(evidence: Evidence) -> Tensor:
    """The observed points near which better ones are likeliest."""
    x, objectives = evidence.x[evidence.feasible], evidence.objectives[evidence.feasible]
    if not len(x):
        return evidence.x[evidence.y[:, evidence.n_objectives :].amax(dim=1).argsort()[:3]]
    if evidence.n_objectives == 1:
        return x[objectives[:, 0].argsort(descending=True)[:3]]
    return evidence.x[evidence.on_front]


_thread_pools = functools.cache(ThreadpoolController)  # finding the libraries takes milliseconds


def _one_blas_thread() -> Any:
    """SciPy's idle BLAS threads spin between the steps of L-BFGS-B, and starve torch's."""
    return _thread_pools().select(internal_api="openblas").limit(limits=1)

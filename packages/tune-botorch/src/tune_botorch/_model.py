"""BoTorch's default Gaussian process, fitted and evaluated without GPyTorch's overhead.

With a few hundred observations, GPyTorch spends far longer on dispatch than on arithmetic. The
tests hold both shortcuts to the numbers of `SingleTaskGP`.
"""

import contextlib
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from botorch.exceptions.errors import BotorchError, ModelFittingError, OptimizationGradientError
from botorch.models.gp_regression import SingleTaskGP
from botorch.models.model import Model
from botorch.models.model_list_gp_regression import ModelListGP
from botorch.settings import validate_input_scaling
from botorch.utils.sampling import draw_sobol_normal_samples
from linear_operator.utils.errors import NanError, NotPSDError
from scipy.optimize import minimize
from torch import Tensor

from ._cube import Array

NUMERICAL_ERRORS = (
    BotorchError,
    ModelFittingError,
    NanError,
    NotPSDError,
    OptimizationGradientError,
    torch.linalg.LinAlgError,  # type: ignore[attr-defined]
)

# Keeps the covariance of noiseless values invertible where two points coincide.
_JITTER = 1e-8


class _LogNormal(NamedTuple):
    """A prior, by the mean and variance of its logarithm, and the least value allowed."""

    centre: float
    variance: float
    floor: float

    @property
    def mode(self) -> float:
        return math.exp(self.centre - self.variance)


_NOISE = _LogNormal(-4.0, 1.0, 1e-4)  # SingleTaskGP's, as is the prior for the lengthscales
_NO_NOISE = _LogNormal(math.log(1e-6) + 1, 1.0, 1e-6)
_NO_NOISE_HANDICAP = 2.0  # in nats


class Fit(NamedTuple):
    """The hyperparameters for one outcome, and their negative log posterior."""

    lengthscales: Array
    noise: float
    mean: float
    loss: float


def fit(x: Tensor, y: Tensor) -> Fit:
    """The most probable hyperparameters for the outcome `y`, which should have unit variance.

    BoTorch's prior blurs differences of a few percent of the spread, even in exact data. So where
    the data push the noise down, the same model without noise competes.
    """
    lengthscale_prior = _LogNormal(math.sqrt(2) + math.log(x.shape[1]) / 2, 3.0, 0.025)
    priors = [lengthscale_prior] * x.shape[1]
    noisy = _descend(x, y, [*priors, _NOISE], [prior.mode for prior in (*priors, _NOISE)])
    if noisy.noise > _NOISE.mode / 2:
        return noisy
    exact = _descend(x, y, [*priors, _NO_NOISE], [*noisy.lengthscales, _NO_NOISE.mode])
    return exact if exact.loss + _NO_NOISE_HANDICAP < noisy.loss else noisy


def _descend(x: Tensor, y: Tensor, priors: list[_LogNormal], start: list[float]) -> Fit:
    """Search over the lengthscales and the noise. If that breaks down, the best so far stand."""
    centres, variances, floors = np.array(priors).T
    log_modes = centres - variances
    best = Fit(np.array(start[:-1]), start[-1], y.mean().item(), math.inf)

    def loss_and_slope(logs: Array) -> tuple[float, Array]:
        nonlocal best
        lengthscales, noise = np.exp(logs[:-1]), math.exp(logs[-1])
        loss, mean, slope = _likelihood(x / x.new_tensor(lengthscales), y, noise)
        loss += ((logs - log_modes) ** 2 / variances).sum() / 2
        if loss < best.loss:
            best = Fit(lengthscales, noise, mean, loss)
        # Per observation, or else the first step is so long that it leaves the basin.
        return loss / len(x), (slope + (logs - log_modes) / variances) / len(x)

    with contextlib.suppress(*NUMERICAL_ERRORS):
        bounds = [(math.log(floor), 15.0) for floor in floors]
        minimize(loss_and_slope, np.log(start), jac=True, bounds=bounds, tol=1e-5)
    return best


def _likelihood(scaled: Tensor, y: Tensor, noise: float) -> tuple[float, float, Array]:
    """The negative log likelihood at the best constant mean, that mean, and the gradient.

    The gradient is in the logarithms of the lengthscales and the noise: Rasmussen and Williams,
    Gaussian Processes for Machine Learning, equation 5.9.
    """
    covariance = _kernel(scaled, scaled)
    covariance.diagonal().add_(noise)
    root = torch.linalg.cholesky(covariance)
    inverse = torch.cholesky_inverse(root)
    pull = inverse.sum(dim=0)
    mean = pull @ y / pull.sum()
    residuals = y - mean
    weights = inverse @ residuals
    loss = residuals @ weights / 2 + root.diagonal().log().sum()
    tension = inverse.addr_(weights, weights, alpha=-1)
    noise_slope = tension.trace() * noise / 2
    # Half the sum of tension * covariance * (a - b)^2 over all pairs, with the square expanded.
    tension.mul_(covariance)
    slopes = tension.sum(dim=0) @ scaled.square() - (scaled * (tension @ scaled)).sum(dim=0)
    packed = torch.cat([slopes, torch.stack([noise_slope, mean, loss])]).cpu().numpy()
    return packed[-1], packed[-2], packed[:-2]


def _kernel(a: Tensor, b: Tensor) -> Tensor:
    """The RBF kernel between points that are already divided by the lengthscales."""
    halves = a.square().sum(dim=-1, keepdim=True) + b.square().sum(dim=-1).unsqueeze(-2)
    return (a @ b.mT).sub_(halves, alpha=0.5).exp_()


def gaussian_process(x: Tensor, y: Tensor, fits: Sequence[Fit]) -> Any:
    """A `SingleTaskGP` with one output for each column of `y`, and these hyperparameters."""
    with validate_input_scaling(False):  # a constraint keeps its zero, so is not centred
        model = SingleTaskGP(x, y, outcome_transform=None)
    parameters = {
        model.covar_module.raw_lengthscale: np.array([f.lengthscales for f in fits]),
        model.likelihood.raw_noise: [f.noise for f in fits],
        model.mean_module.raw_constant: [f.mean for f in fits],
    }
    model.requires_grad_(False)
    for parameter, values in parameters.items():
        parameter.copy_(x.new_tensor(values).view_as(parameter))
    return model.eval()


def separate_processes(x: Tensor, y: Tensor, fits: Sequence[Fit]) -> Any:
    """The same model as a list of outputs, the only form in which BoTorch fantasises several."""
    models = [gaussian_process(x, y[:, [i]], [own]) for i, own in enumerate(fits)]
    return ModelListGP(*models) if len(models) > 1 else models[0]


class Moments(NamedTuple):
    """The means and variances of the outcomes, which lie along the last axis."""

    mean: Tensor
    variance: Tensor

    def log_chance_feasible(self, n_objectives: int) -> Tensor:
        """The log probability that every outcome after the objectives is at or below zero."""
        margins = -self.mean[..., n_objectives:] / self.variance[..., n_objectives:].sqrt()
        log_chances: Tensor = torch.special.log_ndtr(margins)
        return log_chances.sum(dim=-1)


class DirectPosterior(Model):
    """The posterior of a `gaussian_process` at single points, from one Cholesky factor."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        m, (n, width) = model.num_outputs, model.train_inputs[0].shape[-2:]
        self._lengthscales = model.covar_module.lengthscale.view(m, 1, width)
        self._mean = model.mean_module.constant.view(m, 1, 1)
        self._scaled = model.train_inputs[0] / self._lengthscales
        self._noise = model.likelihood.noise.view(m, 1).expand(m, n)
        self._factorise()
        # Independent standard normals that the factor maps to the data: (outcomes, n, samples).
        self._whitened = self._solve(model.train_targets.view(m, n, 1) - self._mean)

    @property
    def num_outputs(self) -> int:
        """How many outcomes there are."""
        return len(self._mean)

    def posterior(self, X: Tensor, **unused: None) -> Moments:  # type: ignore[override]
        """The moments at `X`, of shape (batch, 1, columns), as (batch, samples, outcomes).

        There is one sample until `sample_at` is called, which is the shape that BoTorch expects.
        """
        reach = self._solve(_kernel(self._scaled, X.squeeze(-2) / self._lengthscales)).mT
        mean = reach @ self._whitened + self._mean
        variance = (1 - reach.square().sum(dim=-1, keepdim=True)).clamp_min(1e-12)
        return Moments(mean.permute(1, 2, 0), variance.permute(1, 2, 0))

    def sample_at(self, points: Tensor, n_samples: int) -> Tensor:
        """Draw the outcomes at `points`, as (samples, points, outcomes), and condition on each."""
        m, n, k = self.num_outputs, self._scaled.shape[1], len(points)
        self._scaled = torch.cat([self._scaled, points / self._lengthscales], dim=1)
        self._noise = torch.cat([self._noise, points.new_full((m, k), _JITTER)], dim=1)
        self._factorise()
        normals = draw_sobol_normal_samples(m * k, n_samples, points.device, points.dtype)
        self._whitened = torch.cat(
            [self._whitened.expand(m, n, n_samples), normals.T.reshape(m, k, n_samples)], dim=1
        )
        samples: Tensor = self._root[:, n:] @ self._whitened + self._mean
        return samples.permute(2, 1, 0)

    def _factorise(self) -> None:
        covariance = _kernel(self._scaled, self._scaled) + self._noise.diag_embed()
        self._root = torch.linalg.cholesky(covariance)

    def _solve(self, right: Tensor) -> Tensor:
        solution: Tensor = torch.linalg.solve_triangular(self._root, right, upper=False)
        return solution

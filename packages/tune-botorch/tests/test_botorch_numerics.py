"""Each shortcut of the default, beside the BoTorch code that it stands in for."""

import numpy as np
import pytest
import torch
from botorch.acquisition.multi_objective import (
    ExpectedHypervolumeImprovement,
    qExpectedHypervolumeImprovement,
    qNoisyExpectedHypervolumeImprovement,
)
from botorch.acquisition.multi_objective.objective import IdentityMCMultiOutputObjective
from botorch.optim.fit import fit_gpytorch_mll_scipy
from botorch.sampling import SobolQMCNormalSampler
from botorch.utils.multi_objective.box_decompositions import FastNondominatedPartitioning
from gpytorch.mlls import ExactMarginalLogLikelihood

from tune_botorch import _hypervolume
from tune_botorch._builders import Evidence, _feasible_worth
from tune_botorch._candidates import _most_probable_warp
from tune_botorch._cube import Cube
from tune_botorch._hypervolume import free_boxes, log_expected_gain
from tune_botorch._model import DirectPosterior, fit, gaussian_process
from tune_botorch._observations import Observations
from tune_botorch._targets import training_set, warps
from tune_core import Categorical, Float, Int

pytestmark = pytest.mark.filterwarnings("ignore::botorch.exceptions.warnings.NumericsWarning")


def data(n, n_outcomes, noise=0.05):
    torch.manual_seed(n)
    x = torch.rand(n, 3, dtype=torch.float64)
    y = torch.sin(x @ (3 * torch.randn(3, n_outcomes, dtype=torch.float64)))
    y += noise * torch.randn_like(y)
    return x, (y - y.mean(dim=0)) / y.std(dim=0)


def fitted(x, y):
    return gaussian_process(x, y, [fit(x, column) for column in y.T])


def probes(n):
    return torch.rand(n, 1, 3, dtype=torch.float64)


@pytest.mark.parametrize(("n", "noise"), [(8, 0.1), (30, 0.3), (80, 0.05)])
def test_botorchs_own_optimiser_cannot_improve_on_the_fit(n, noise):
    # The posterior may have several peaks, so BoTorch starts from ours.
    x, y = data(n, 1, noise)
    model = fitted(x, y).requires_grad_(True).train()
    mll = ExactMarginalLogLikelihood(model.likelihood, model)
    ours = n * mll(model(x), y[:, 0]).item()
    result = fit_gpytorch_mll_scipy(mll)
    assert ours == pytest.approx(-n * result.fval, abs=1e-2)


@pytest.mark.parametrize(("noise", "least", "most"), [(0, 0, 2e-6), (0.03, 5e-4, 0.01)])
def test_only_exact_data_are_modelled_without_noise(noise, least, most):
    x, y = data(80, 1, noise)
    assert least < fit(x, y[:, 0]).noise < most


@pytest.mark.parametrize("n_outcomes", [1, 3])
def test_the_direct_posterior_is_the_models(n_outcomes):
    model, points = fitted(*data(25, n_outcomes)), probes(10)
    ours, theirs = DirectPosterior(model).posterior(points), model.posterior(points)
    torch.testing.assert_close(ours.mean, theirs.mean, atol=1e-9, rtol=0)
    torch.testing.assert_close(ours.variance, theirs.variance, atol=1e-9, rtol=0)


@pytest.mark.parametrize("m", [2, 3, 4])
def test_the_closed_form_is_botorchs_analytic_improvement(m):
    x, y = data(14, m)
    model, evidence, points = fitted(x, y), Evidence(x, y, m), probes(30)
    corner = evidence.reference_point
    theirs = ExpectedHypervolumeImprovement(
        model, corner.tolist(), FastNondominatedPartitioning(corner, y)
    )
    ours = log_expected_gain(DirectPosterior(model), evidence, noisy=False)
    torch.testing.assert_close(ours(points).exp(), theirs(points), atol=1e-7, rtol=1e-6)


@pytest.mark.parametrize("noisy", [False, True])
def test_the_closed_form_is_what_botorchs_monte_carlo_estimates(monkeypatch, noisy):
    monkeypatch.setattr(_hypervolume, "_N_FRONTS", 256)
    x, y = data(12, 3, noise=0.3)
    model, pending, points = fitted(x, y), probes(2)[:, 0], probes(12)
    evidence = Evidence(x, y, 2, pending)
    corner = evidence.reference_point
    options = {
        "sampler": SobolQMCNormalSampler(torch.Size([2048])),
        "objective": IdentityMCMultiOutputObjective([0, 1]),
        "constraints": evidence.constraints,
    }
    if noisy:
        expected = qNoisyExpectedHypervolumeImprovement(
            model, corner, x, X_pending=pending, **options
        )(points)
    else:
        boxes = FastNondominatedPartitioning(corner, y[evidence.feasible, :2])
        joint = qExpectedHypervolumeImprovement(model, corner, boxes, **options)
        expected = joint(torch.cat([points, pending.expand(12, 2, 3)], dim=1)) - joint(pending)
    ours = log_expected_gain(DirectPosterior(model), evidence, noisy=noisy)(points).exp()
    assert expected.max() > 0.1
    torch.testing.assert_close(ours, expected, atol=0.02, rtol=0.05)


def test_a_fantasy_is_worth_its_objectives_only_where_every_constraint_is_met():
    y = torch.tensor([[-9.0, -7, -1, -1], [-1, -2, -1, -1]], dtype=torch.float64)
    samples = y.new_tensor([[-3, -4, -1, -1], [-3, -4, 1, -1], [-3, -4, -1, 1]])
    worth = _feasible_worth(Evidence(y, y, 2))(samples)
    torch.testing.assert_close(
        worth, y.new_tensor([[-3, -4], [-9, -7], [-9, -7]]), atol=0.01, rtol=0
    )


@pytest.mark.parametrize("m", [2, 3, 5])
@pytest.mark.parametrize("limit", [5, 10_000])
def test_boxes_cover_what_is_not_dominated_once(m, limit):
    generator = np.random.default_rng(m)
    points = generator.random((25, m)).round(1) - 0.1  # with ties, and some below the corner
    boxes = free_boxes(points, np.zeros(m), limit)
    probes = generator.random((2000, 1, m)) * 1.2
    covering = ((boxes[:, 0] < probes) & (probes < boxes[:, 1])).all(axis=2).sum(axis=1)
    free = ~(probes <= points).all(axis=2).any(axis=1)
    assert len(boxes) <= limit
    assert (covering <= free).all() if len(boxes) == limit else (covering == free).all()


@pytest.mark.parametrize("seed", range(30))
def test_training_outcomes_are_finite_and_keep_order_and_feasibility(seed):
    generator = np.random.default_rng(seed)
    odd = [0.0, 5e-324, 1e-200, 1e200, 1.7e308, np.inf]
    pool = np.concatenate([generator.normal(size=seed % 9), odd, np.negative(odd)])
    raw = generator.choice(pool, (1 + seed % 12, 2))
    points = generator.random((len(raw), 2))
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        _, outcomes = training_set(Observations(points, raw, 1, points[:0], points))
        views = [view for view, _ in warps(outcomes[:, 0])]
    assert np.isfinite(outcomes).all()
    assert ((outcomes[:, 1] <= 0) == (raw[:, 1] <= 0)).all()
    for view in views:
        assert (np.diff(view[raw[:, 0].argsort()]) >= 0).all()


@pytest.mark.parametrize(("steepness", "warped"), [(1, False), (25, True)])
def test_only_a_long_tail_is_warped(steepness, warped):
    generator = np.random.default_rng(0)
    points = np.vstack([generator.random((15, 2)), generator.normal(0.5, 0.05, (20, 2))])
    losses = np.exp(steepness * ((points - 0.5) ** 2).sum(axis=1)) + generator.normal(0, 3e-3, 35)
    _, outcomes = training_set(Observations(points, -losses[:, None], 1, points[:0], points))
    chosen, _ = _most_probable_warp(torch.as_tensor(points), outcomes[:, 0])
    assert np.array_equal(chosen.numpy(), outcomes[:, 0]) != warped


def test_ordinary_outcomes_are_only_shifted_and_scaled():
    raw = np.random.default_rng(0).normal(5, 3, (20, 2))
    _, outcomes = training_set(Observations(raw, raw, 1, raw[:0], raw))
    np.testing.assert_allclose(outcomes, (raw - [raw[:, 0].max(), 0]) / raw.std(axis=0, ddof=1))


def test_every_configuration_has_its_own_place_in_the_cube():
    space = {
        "a": Int(1, 9, log=True),
        "b": Categorical([1, True, 1.0]),
        "c": Float(0, 0.3, step=0.1),
        "d": Int(2**62, 2**62 + 1),
    }
    cube = Cube(space, compat=False)
    grid = cube.grid()
    assert len({tuple(cube.decode(point).values()) for point in grid}) == cube.size == 216
    assert (np.array([cube.encode(cube.decode(point)) for point in grid]) == grid).all()
    snapped = cube.snap(np.random.default_rng(0).normal(0.5, 0.5, (200, cube.width)))
    assert {*map(tuple, snapped), *map(tuple, cube.neighbours(grid[0]))} <= set(map(tuple, grid))
    assert len(cube.neighbours(grid[0])) == 1 + 2 + 1 + 1

"""The default search for the best configuration that is still free."""

import contextlib
from dataclasses import dataclass

import numpy as np
import torch
from botorch.generation.gen import gen_candidates_scipy
from scipy.spatial.distance import cdist
from torch import Tensor
from torch.quasirandom import SobolEngine

from ._branches import BranchingCube
from ._builders import Score
from ._cube import Array, Cube, Mask
from ._model import NUMERICAL_ERRORS
from ._observations import Observations

_MAX_GRID = 2048
_N_GLOBAL, _N_LOCAL = 512, 256
_GLOBAL_STARTS, _LOCAL_STARTS = 4, 2
_MAX_STEPS = 8
_CHUNK = 256
_SAME = 1e-12
_PENDING_RADIUS, _SETBACK_RADIUS = 0.05, 0.01


@dataclass(frozen=True)
class Region:
    """Where the next point may lie.

    Attributes:
        cube: The whole space.
        fixed: The values of the columns that are not to be chosen; NaN in the others.
        pending: Points to keep well away from.
        seen: The finished trials.
    """

    cube: Cube
    fixed: Array
    pending: Array
    seen: Observations

    def snap(self, points: Array) -> Array:
        """The nearest configurations that have the fixed values."""
        return self.cube.snap(points, self.fixed)

    def objections(self, points: Array) -> Array:
        """How much speaks against each point: a repeat counts for more than being close."""
        to_pending = _distance(points, self.pending)
        radius = min(_PENDING_RADIUS, 0.25 / max(1, len(self.pending)) ** (1 / self.cube.width))
        close = (to_pending < radius) | self._among_setbacks(points)
        repeat = np.minimum(to_pending, _distance(points, self.seen.spent)) < _SAME
        objections: Array = 2.0 * repeat + close
        return objections

    def _among_setbacks(self, points: Array) -> Mask:
        """Marks points right beside a setback, or nearer to two than to any complete trial."""
        distances = np.sort(cdist(points, self.seen.setbacks), axis=1)
        beside = (distances[:, :1] < _SETBACK_RADIUS).any(axis=1)
        among = (distances[:, 1:2] < _distance(points, self.seen.points)[:, None]).any(axis=1)
        return np.asarray(beside | among)


def _distance(points: Array, others: Array) -> Array:
    nearest: Array = cdist(points, others).min(axis=1, initial=np.inf)
    return nearest


def maximise(score: Score, region: Region, leaders: Array, device: torch.device) -> Array:
    """The configuration with the best score, among those with the fewest objections.

    A small grid is scored whole. Otherwise the best of a Sobol sample, and of a sample around the
    `leaders`, climb the gradient; then the winner's steps and choices are varied one at a time.
    """
    cube, best = region.cube, _BestPoint(score, region, device)
    if cube.size <= _MAX_GRID:
        best.enter(cube.grid())
        return best.winner
    generator = np.random.default_rng(int(torch.randint(2**62, (), device="cpu")))
    engine = SobolEngine(cube.width, scramble=True)  # type: ignore[no-untyped-call]
    sobol = engine.draw(_N_GLOBAL, dtype=torch.float64).numpy()
    radii = 10 ** generator.uniform(-2.5, -0.5, (_N_LOCAL, 1))
    offsets = radii * generator.standard_normal((_N_LOCAL, cube.width))
    starts = [
        best.enter(sobol)[:_GLOBAL_STARTS],
        best.enter(generator.choice(leaders, _N_LOCAL) + offsets)[:_LOCAL_STARTS],
    ]
    best.climb(np.vstack(starts), cube.numeric)
    if not cube.continuous.all():
        for _ in range(_MAX_STEPS):
            before = best.winner
            best.enter(np.vstack([before, cube.neighbours(before)]))
            if np.array_equal(before, best.winner):
                break
        best.climb(best.winner[None], cube.continuous)
    return best.winner


class _BestPoint:
    """Scores configurations and keeps the best."""

    winner: Array

    def __init__(self, score: Score, region: Region, device: torch.device) -> None:
        self._score = score
        self._region = region
        self._device = device
        self._standing = (np.inf, np.inf)

    def enter(self, points: Array) -> Array:
        """Snap and score `points`, and return them best first."""
        points = self._region.snap(points)
        with torch.no_grad():
            parts = torch.split(self._tensor(points), _CHUNK)
            scores = torch.cat([self._score(part) for part in parts])
        losses = np.nan_to_num(-scores.cpu().numpy(), nan=np.inf)
        objections = self._region.objections(points)
        order = np.lexsort((losses, objections))
        standing = objections[order[0]], losses[order[0]]
        if standing < self._standing:
            self._standing, self.winner = standing, points[order[0]]
        return points[order]

    def climb(self, starts: Array, columns: Mask) -> None:
        """Enter the peaks that `starts` reach by moving along `columns`."""
        columns = columns & np.isnan(self._region.fixed)
        if not columns.any():
            return
        cube, movable = self._region.cube, torch.as_tensor(columns, device=self._device)

        def score(points: Tensor) -> Tensor:
            free = movable
            if isinstance(cube, BranchingCube):
                free = free & self._tensor(cube.asked(points.detach().cpu().numpy()[:, 0]))
            return self._score(torch.where(free, points, points.detach()))

        # If the gradient breaks down, the points already entered stand.
        with contextlib.suppress(*NUMERICAL_ERRORS):
            peaks, _ = gen_candidates_scipy(
                self._tensor(starts),
                score,  # type: ignore[arg-type]
                lower_bounds=0.0,
                upper_bounds=1.0,
                options={"maxiter": 25, "factr": 1e11},
            )
            self.enter(peaks[:, 0].cpu().numpy())

    def _tensor(self, points: Array | Mask) -> Tensor:
        return torch.as_tensor(points, device=self._device).unsqueeze(1)

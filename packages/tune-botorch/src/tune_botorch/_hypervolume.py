"""Expected hypervolume improvement of one point, in closed form.

The outcomes are independent normals, so the expected volume that a point gains in a box is a
product over the objectives. BoTorch's qEHVI estimates the same number from samples, at a cost that
doubles with each pending point. Here only the front is sampled, and only where it is uncertain.
"""

import math

import numpy as np
import torch
from torch import Tensor

from ._builders import Evidence, Score
from ._cube import Array
from ._model import DirectPosterior

_N_FRONTS = 16
_MAX_BOXES = 4096  # over all the fronts
_MAX_ELEMENTS = 2**19  # in one intermediate tensor
_FAR = 1e3  # stands for infinity, among outcomes of unit variance


def log_expected_gain(model: DirectPosterior, evidence: Evidence, *, noisy: bool) -> Score:
    """The log of the expected gain in feasible hypervolume.

    The outcomes of pending points are sampled, and so are the observed ones if they are `noisy`.
    """
    m = evidence.n_objectives
    known, unknown = (evidence.y[:0], evidence.x) if noisy else (evidence.y, evidence.x[:0])
    if evidence.pending is not None:
        unknown = torch.cat([unknown, evidence.pending])
    outcomes = known[None]
    if len(unknown):
        samples = model.sample_at(unknown, _N_FRONTS)
        outcomes = torch.cat([outcomes.expand(_N_FRONTS, -1, -1), samples], dim=1)

    reference, limit = evidence.reference_point.cpu().numpy(), _MAX_BOXES // len(outcomes)
    fronts = (y[(y[:, m:] <= 0).all(axis=1), :m] for y in outcomes.cpu().numpy())
    boxes = [evidence.x.new_tensor(free_boxes(front, reference, limit)) for front in fronts]
    # The padding is boxes of no size. The axes are: end, point, front, box, objective.
    ends = torch.nn.utils.rnn.pad_sequence(boxes, batch_first=True).permute(2, 0, 1, 3)[:, None]

    def log_gain(points: Tensor) -> Tensor:
        moments = model.posterior(points)
        mean, spread = moments.mean[..., :m], moments.variance[..., :m].sqrt()
        excess = _expected_excess((mean.unsqueeze(-2) - ends) / spread.unsqueeze(-2))
        gain = (excess[0] - excess[1]).clamp_min(0).prod(dim=-1).sum(dim=-1) * spread.prod(dim=-1)
        by_front = (gain + 1e-250).log() + moments.log_chance_feasible(m)
        return by_front.logsumexp(dim=-1) - math.log(len(boxes))

    chunk = max(1, _MAX_ELEMENTS // ends.numel())
    return lambda points: torch.cat([log_gain(part) for part in torch.split(points, chunk)])


def _expected_excess(z: Tensor) -> Tensor:
    """The mean of max(z + e, 0) for a standard normal e."""
    z = z.clamp_min(-25)  # further out, the arithmetic turns subnormal and slow
    density = (z.square().clamp_max(625) / -2).exp() / math.sqrt(2 * math.pi)
    return density + z * torch.erfc(z / -math.sqrt(2)) / 2


def free_boxes(points: Array, reference: Array, limit: int) -> Array:
    """Disjoint boxes that cover what lies above `reference` and is not dominated by `points`.

    The axes are: box, lower or upper end, objective. Past `limit` boxes, the smallest are dropped.
    """
    m = len(reference)
    ceiling = points.max(axis=0, initial=-np.inf).clip(min=reference) + 1
    boxes = np.array([[reference, ceiling + _FAR]])
    # In this order, what is cut off along the first objective is never cut again.
    for point in points[np.argsort(-points[:, 0], kind="stable")]:
        hit = (boxes[:, 0] < point).all(axis=1)
        if not hit.any():
            continue
        pieces, rest = [boxes[~hit]], boxes[hit]
        for axis in range(m):
            beyond = rest[rest[:, 1, axis] > point[axis]]
            beyond[:, 0, axis] = point[axis]
            pieces.append(beyond)
            rest[:, 1, axis] = rest[:, 1, axis].clip(max=point[axis])
        boxes = np.concatenate(pieces)
        if len(boxes) > limit:
            volumes = (boxes[:, 1].clip(max=ceiling) - boxes[:, 0]).prod(axis=1)
            boxes = boxes[np.argsort(-volumes, kind="stable")[:limit]]
    return boxes

"""Choosing the best share of the trials, by one loss or several."""

import heapq
import math

import numpy as np
from numpy.typing import NDArray

from .._model.pareto import undominated

Losses = NDArray[np.float64]


def leaders(losses: Losses, quantile: float) -> NDArray[np.bool_]:
    """Which rows are in the best `quantile`. With one column, ties at the edge all are."""
    count = math.ceil(quantile * len(losses))
    if count == len(losses):
        return np.ones(count, bool)
    if losses.shape[1] == 1:
        return losses[:, 0] <= float(np.partition(losses[:, 0], count - 1)[count - 1])
    chosen = np.zeros(len(losses), bool)
    while room := count - int(chosen.sum()):
        rest = np.flatnonzero(~chosen)
        front = rest[undominated(losses[rest])]
        chosen[front if len(front) <= room else front[_widest(losses[front], room)]] = True
    return chosen


def _widest(front: Losses, count: int) -> list[int]:
    """`count` rows of a Pareto front, each adding the most hypervolume to those before."""
    points, rows = np.unique(front, axis=0, return_index=True)
    if len(points) <= count:
        return [*rows, *np.setdiff1d(np.arange(len(front)), rows)][:count]
    worst = points.max(axis=0)
    boxes = np.where(worst == 0, 1e-12, np.maximum(1.1 * worst, 0.9 * worst)) - points
    # A gain can only shrink as more are chosen, so an old one need be renewed only at the top.
    queue = [(-volume, index, 0) for index, volume in enumerate(boxes.prod(axis=1).tolist())]
    heapq.heapify(queue)
    chosen: list[int] = []
    while len(chosen) < count:
        _, index, n_chosen_then = heapq.heappop(queue)
        if n_chosen_then == len(chosen):
            chosen.append(index)
        else:
            heapq.heappush(queue, (-_gain(boxes[index], boxes[chosen]), index, len(chosen)))
    return list(rows[chosen])


def _gain(box: Losses, others: Losses) -> float:
    """The volume of `box` that `others` leave uncovered. All have one corner at the origin."""
    return float(box.prod()) - _volume(np.minimum(box, others))


def _volume(boxes: Losses) -> float:
    """The volume of the union of boxes (While et al., 2012)."""
    if boxes.shape[1] == 2:
        widths, heights = boxes[np.argsort(-boxes[:, 0])].T
        return float(widths @ np.diff(np.maximum.accumulate(heights), prepend=0))
    boxes = np.unique(boxes[undominated(-boxes)], axis=0)[::-1]
    # Each box is no deeper than those before it, so it adds its depth times a lower volume.
    return math.fsum(box[0] * _gain(box[1:], boxes[:n, 1:]) for n, box in enumerate(boxes))

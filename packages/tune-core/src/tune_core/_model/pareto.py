"""The best trade-offs among several objectives."""

from collections.abc import Iterable
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from .record import TrialRecord, TrialState


def pareto_front(trials: Iterable[TrialRecord]) -> list[TrialRecord]:
    """The feasible complete trials that no other dominates, in the order given."""
    sound = [t for t in trials if t.state is TrialState.COMPLETE and t.feasible]
    if not sound:
        return []
    return list(compress(sound, undominated(np.array([t.losses for t in sound]))))


def undominated(losses: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which rows no other row beats in one column and at least equals in all."""
    front = np.zeros(len(losses), bool)
    # In lexical order nothing dominates the first that is left, and it strikes out all it beats.
    left = np.lexsort(losses.T[::-1])
    while len(left):
        rest, first = losses[left], losses[left[0]]
        front[left[(rest == first).all(axis=1)]] = True
        left = left[(rest < first).any(axis=1)]
    return front

"""The best trade-offs among several objectives."""

from collections.abc import Iterable

import numpy as np

from ._record import TrialRecord, TrialState


def pareto_front(trials: Iterable[TrialRecord]) -> list[TrialRecord]:
    """The feasible complete trials that no other dominates, in the order given."""
    sound = [t for t in trials if t.state is TrialState.COMPLETE and t.feasible]
    if not sound:
        return []
    losses = np.array([t.losses for t in sound])
    # In lexical order nothing dominates the first that is left, and it strikes out all it beats.
    left = np.lexsort(losses.T[::-1])
    front: list[int] = []
    while len(left):
        rest, first = losses[left], losses[left[0]]
        front.extend(left[(rest == first).all(axis=1)])
        left = left[(rest < first).any(axis=1)]
    return [sound[index] for index in sorted(front)]

"""Turns outcomes of any size into ones that a Gaussian process can model, keeping their order."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from ._cube import Array
from ._observations import Observations

# A jump by this factor from one magnitude to the next marks penalties or blow-ups.
_CLIFF = 1e4
_WARP_HANDICAP = 1.0  # in nats for each observation


def training_set(seen: Observations) -> tuple[Array, Array]:
    """Points and finite outcomes of unit variance. Objectives are at most zero.

    A failed or pruned trial counts as the worst in every outcome, unless its point has also been
    completed.
    """
    m = seen.n_objectives
    columns = [*map(_below_best, seen.outcomes.T[:m]), *np.nan_to_num(seen.outcomes.T[m:])]
    outcomes = np.column_stack([_without_cliffs(column) for column in columns])
    worst = np.append(outcomes[:, :m].min(axis=0), outcomes[:, m:].max(axis=0))
    worst[:m][worst[:m] == 0] = -1  # to be worse than equal values
    setbacks = seen.setbacks[cdist(seen.setbacks, seen.points).all(axis=1)]
    outcomes = np.vstack([outcomes, np.tile(worst, (len(setbacks), 1))])
    return np.vstack([seen.points, setbacks]), outcomes / _spread(outcomes)


def warps(objective: Array) -> Iterator[tuple[Array, float]]:
    """Ways to look at an objective from `training_set`, each with a term for its log evidence.

    The first leaves it as it is. The others flatten the bad values with a logarithm, which lets
    the model resolve differences near the best that would pass for noise beside the whole range.
    They also magnify real noise there, so their term is the log of the Jacobian less a handicap.
    """
    yield objective, 0.0
    gaps = -objective[objective < 0]
    knees = np.quantile(gaps, [0.5, 0.25]) if len(gaps) > 2 else gaps[:0]
    for knee in knees[knees < gaps.max(initial=0) / 4]:  # others are too gentle to be worth a fit
        warped = -np.log1p(-objective / knee)
        spread = _spread(warped)
        yield warped / spread, -(np.log((knee - objective) * spread) + _WARP_HANDICAP).sum()


def _below_best(values: Array) -> Array:
    """`values` less their best, with infinities put just past the finite ones."""
    values = values / 16  # so that no difference overflows
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    margin = (high - low) / 4 or abs(high) or 1.0
    values = values.clip(low - margin, high + margin)
    gaps: Array = values - values.max()
    return gaps


def _without_cliffs(values: Array) -> Array:
    """`values` within -1..1, signs kept, with every cliff above the smallest fifth made a step."""
    nonzero = values != 0
    logs, rank = np.unique(np.log(np.abs(values[nonzero])), return_inverse=True)
    rises = np.diff(logs, prepend=logs[:1])
    cliffs = (rises > np.log(_CLIFF)) & (np.arange(len(logs)) > len(logs) / 5)
    levels = np.where(cliffs, np.log(2), rises).cumsum()
    sizes = np.exp((levels - levels[-1:]).clip(min=-100))  # none may underflow to zero
    result = np.zeros_like(values)
    result[nonzero] = np.sign(values[nonzero]) * sizes[rank]
    return result


def _spread(values: Array) -> Array:
    """Each column's standard deviation, or 1 where it is next to constant."""
    spread = values.std(axis=0, ddof=min(1, len(values) - 1))
    return np.where(spread > 1e-9, spread, 1.0)

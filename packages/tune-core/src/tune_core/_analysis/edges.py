"""Parameters whose range seems to hold the search back."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from ..distributions import Float, Int
from .columns import Columns, Regime

Floats = NDArray[np.float64]

_NEAR = 0.05
_MIN_TRIALS = 12
_MIN_T = 3.0
_MAX_BEYOND = 0.35
_TRIALS_PER_COVARIATE = 5


class Edge(TypedDict):
    """A parameter whose best `value` for an objective is at one `end` of its range."""

    name: str
    objective: str
    value: float
    end: Literal["low", "high"]
    low: float
    high: float


def edges(columns: Columns, losses: Floats, objective: str) -> Iterator[Edge]:
    """The parameters that are near an end in the best row, and give better results towards it.

    Nearness alone would name a tenth of the parameters that do not matter at all.
    """
    best = int(losses.argmin())
    distances: dict[str, Floats] = {}
    for name, regimes in columns.regimes.items():
        if (span := _span(regimes)) is None:
            continue
        places = _places(regimes, span, columns.n_rows)
        if not min(places[best], 1 - places[best]) <= _NEAR:
            continue
        rows, at_top = np.flatnonzero(~np.isnan(places)), places[best] > 0.5
        gaps = 1 - places[rows] if at_top else places[rows]
        if len(rows) < _MIN_TRIALS or _is_surrounded(gaps, losses[rows]):
            continue
        distances = distances or _distances(columns, best)
        others = [each[rows] for other, each in distances.items() if other != name]
        if _t_statistic(losses[rows], gaps, others) >= _MIN_T:
            value = next(code for each in regimes for code in each.codes[each.rows == best])
            end: Literal["low", "high"] = "high" if at_top else "low"
            yield Edge(
                name=name, objective=objective, value=value, end=end, low=span[0], high=span[1]
            )


def _span(regimes: Sequence[Regime]) -> tuple[float, float, bool] | None:
    """The ends of all its ranges and whether they are logarithmic, if there is a middle."""
    ranges = [r.distribution for r in regimes if isinstance(r.distribution, Float | Int)]
    if len(ranges) < len(regimes) or all((each.size or math.inf) <= 2 for each in ranges):
        return None
    return min(r.low for r in ranges), max(r.high for r in ranges), all(r.log for r in ranges)


def _places(regimes: Sequence[Regime], span: tuple[float, float, bool], n_rows: int) -> Floats:
    """Each row's value as a share of the span; NaN where it has none."""
    values = np.append(np.full(n_rows, math.nan), np.array(span[:2], float))
    for _, rows, codes in regimes:
        values[rows] = codes
    along = np.log(values) if span[2] else values / 2  # halved, as the width may overflow
    places: Floats = (along[:-2] - along[-2]) / (along[-1] - along[-2] or math.nan)
    return places


def _is_surrounded(gaps: Floats, losses: Floats) -> bool:
    """Whether the search has tried plenty of values yet nearer the end than the best trials'."""
    leaders = np.argsort(losses, kind="stable")[: max(3, len(losses) // 10)]
    return bool(np.mean(gaps < np.median(gaps[leaders])) > _MAX_BEYOND)


def _distances(columns: Columns, best: int) -> dict[str, Floats]:
    """For each parameter, how far each row is from the best one, from 0 to 1."""
    distances = {}
    for name, regimes in columns.regimes.items():
        if span := _span(regimes):
            places = _places(regimes, span, columns.n_rows)
            distances[name] = np.nan_to_num(abs(places - places[best]), nan=1)
        else:
            distances[name] = np.ones(columns.n_rows)
            for _, rows, codes in regimes:
                if (own := codes[rows == best]).size:
                    distances[name][rows] = codes != own[0]
    return distances


def _t_statistic(losses: Floats, gaps: Floats, others: Sequence[Floats]) -> float:
    """The evidence that the loss grows with the gap, by a regression on ranks.

    A sampler moves all parameters towards the best trial together, so an idle one seems to help
    unless the others' distances from that trial are allowed for.
    """
    response, regressor = _ranks(losses), _ranks(gaps)
    strongest = sorted(map(_ranks, others), key=lambda ranks: -abs(ranks @ response))
    covariates = strongest[: len(losses) // _TRIALS_PER_COVARIATE]
    known = np.column_stack([np.ones(len(losses)), *covariates])
    both = np.column_stack([response, regressor])
    y, x = (both - known @ np.linalg.lstsq(known, both, rcond=None)[0]).T
    if min(x @ x, y @ y) < 1e-9:
        return 0.0
    correlation = float(x @ y) / math.sqrt((x @ x) * (y @ y))
    freedom = len(losses) - known.shape[1] - 1
    return correlation * math.sqrt(freedom / max(1 - correlation**2, 1e-12))


def _ranks(values: Floats) -> Floats:
    """Ranks with a mean of 0 and a length of 1. Ties share theirs."""
    _, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (counts.cumsum() - counts / 2)[groups] - len(values) / 2
    return ranks / (float(np.linalg.norm(ranks)) or 1)

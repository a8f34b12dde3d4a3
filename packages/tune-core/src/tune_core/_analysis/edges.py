"""Parameters whose range seems to hold the search back."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict

import numpy as np

from .columns import Columns, Floats

_NEAR = 0.05
_MIN_TRIALS = 8
_MIN_T = 2.5
_TRIALS_PER_COVARIATE = 3
_MAX_COVARIATES = 12


class Edge(TypedDict):
    """A parameter whose best `value` for an objective is at one `end` of its range."""

    name: str
    objective: str
    value: float
    end: Literal["low", "high"]
    low: float
    high: float


def edges(columns: Columns, shortfalls: Floats, best: int, objective: str) -> Iterator[Edge]:
    """The parameters that are near an end in the `best` row, and do better all the way to it.

    Nearness alone would name a tenth of the parameters that do not matter at all.
    """
    distances: dict[str, Floats] = {}
    for name, regimes in columns.regimes.items():
        if (span := columns.span(name)) is None:
            continue
        places = columns.places(name)
        at_top = places[best] > 0.5
        gaps = 1 - places if at_top else places
        if not gaps[best] <= _NEAR:
            continue
        distances = distances or _distances(columns, best, shortfalls)
        others = [each for other, each in distances.items() if other != name]
        if _trend(shortfalls, gaps, others) < _MIN_T:
            continue
        if _trend(shortfalls, np.where(gaps < gaps[best], gaps, math.nan), others) < -_MIN_T:
            continue  # results turn worse again between the best value and the end
        value = next(code for each in regimes for code in each.codes[each.rows == best])
        end: Literal["low", "high"] = "high" if at_top else "low"
        yield Edge(name=name, objective=objective, value=value, end=end, low=span[0], high=span[1])


def _distances(columns: Columns, best: int, shortfalls: Floats) -> dict[str, Floats]:
    """How far each row is from the best one, in the parameters where that matters most."""
    distances = {}
    for name in columns.regimes:
        if columns.span(name):
            places = columns.places(name)
            distances[name] = np.nan_to_num(abs(places - places[best]), nan=1)
        else:
            levels = columns.levels(name)
            distances[name] = (levels != levels[best]).astype(float)
    centred = np.nan_to_num(shortfalls - np.nanmean(shortfalls))
    strengths = {name: abs(d @ centred) / (d.std() or math.inf) for name, d in distances.items()}
    strongest = sorted(strengths, key=lambda name: -strengths[name])[:_MAX_COVARIATES]
    return {name: distances[name] for name in strongest}


def _trend(shortfalls: Floats, gaps: Floats, others: Sequence[Floats]) -> float:
    """The t statistic for shortfalls that grow with the gap, over the rows that have both.

    A sampler moves all parameters towards the best trial together, so an idle one seems to help
    unless the others' distances from that trial are allowed for.
    """
    rows = np.flatnonzero(~np.isnan(shortfalls + gaps))
    if len(rows) < _MIN_TRIALS:
        return 0.0
    covariates = [each[rows] for each in others[: len(rows) // _TRIALS_PER_COVARIATE]]
    known = np.column_stack([np.ones(len(rows)), *covariates])
    both = np.column_stack([shortfalls[rows], gaps[rows]])
    y, x = (both - known @ np.linalg.lstsq(known, both, rcond=None)[0]).T
    if min(x @ x, y @ y) < 1e-20:
        return 0.0
    correlation = float(x @ y) / math.sqrt((x @ x) * (y @ y))
    freedom = len(rows) - known.shape[1] - 1
    return correlation * math.sqrt(freedom / max(1 - correlation**2, 1e-12))

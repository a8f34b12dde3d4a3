"""A study's trials as rows of numbers."""

import bisect
from typing import Any, NamedTuple

import numpy as np

from tune_core.distributions import BaseDistribution, Float, Int
from tune_core.samplers import History, TrialRecord
from tune_core.samplers.toolkit import SharedSpace
from tune_core.trial import TrialState

from ._cube import Array, Cube, Mask

PLAN_KEY = "botorch:plan:1"
"""Holds the codes proposed for a trial, which may stop or wait before it has asked for them all."""


class Observations(NamedTuple):
    """What the finished trials have shown.

    Attributes:
        points: The complete trials, in the unit cube.
        outcomes: Their objectives, turned so that higher is better, then their constraints.
        n_objectives: How many of the outcomes are objectives.
        setbacks: The points of failed and pruned trials.
        spent: The points that leave nothing to try, as their trials had no other parameter.
    """

    points: Array
    outcomes: Array
    n_objectives: int
    setbacks: Array
    spent: Array

    @property
    def constrained(self) -> bool:
        """Whether there are constraints."""
        return bool(self.outcomes.shape[1] > self.n_objectives)


class _Row(NamedTuple):
    number: int
    point: Array
    complete: bool
    spent: bool
    trial: TrialRecord


class Observer:
    """Follows a history, and encodes each finished trial once for as long as the space holds."""

    def __init__(self, history: History, compat: bool) -> None:
        self._history = history
        self._compat = compat
        self._shared = SharedSpace()
        self._cursor = history.cursor()
        self._rows: list[_Row] = []
        self._rows_cursor = history.cursor()
        self.n_complete = 0
        self.cube = Cube({}, compat)

    def catch_up(self) -> None:
        """Bring `n_complete` and `cube` up to date."""
        for trial in self._cursor.read():
            if trial.state is TrialState.COMPLETE:
                self._shared.add(trial)
                self.n_complete += 1
        if self.cube.space is not self._shared.space:
            self.cube = Cube(self._shared.space, self._compat)
            self._rows, self._rows_cursor = [], self._history.cursor()

    def observations(self) -> Observations:
        """The finished trials that have a place in `cube`, by number."""
        for trial in self._rows_cursor.read():
            bisect.insort(self._rows, self._row(trial))
        _, points, complete, spent, trials = zip(*self._rows, strict=True)
        all_points, is_complete = np.array(points), np.array(complete)
        placed: Mask = ~np.isnan(all_points).any(axis=1)
        outcomes = _outcomes([t for t in trials if t.state is TrialState.COMPLETE])
        return Observations(
            points=all_points[placed & is_complete],
            outcomes=outcomes[placed[is_complete]],
            n_objectives=len(self._history.directions),
            setbacks=all_points[placed & ~is_complete],
            spent=all_points[placed & np.array(spent)],
        )

    def point_of(self, trial: TrialRecord) -> Array:
        """Where `trial` lies or is planned to lie, with NaN in the columns that are unknown."""
        plan = trial.system_attrs.get(PLAN_KEY, {})
        if trial.proposal and not self._compat:  # an executor's driver plans start-up trials too
            space, planned = trial.proposal
            plan = {n: code for n, code in planned.items() if space[n] == self.cube.space.get(n)}
        codes = {
            name: _code_of(trial, name, d)
            if name in trial.codes
            else d.checked_code(plan.get(name))
            for name, d in self.cube.space.items()
        }
        return self.cube.encode(codes)

    def fixed_point_of(self, trial: TrialRecord) -> Array:
        """What `trial` was enqueued with, with NaN in the other columns."""
        fixed, space = trial.fixed_params, self.cube.space
        return self.cube.encode({n: d.encode(fixed[n]) for n, d in space.items() if n in fixed})

    def _row(self, trial: TrialRecord) -> _Row:
        point = self.point_of(trial)
        if trial.interrupted:
            point[:] = np.nan
        spent = all(n in self.cube.space or d.size == 1 for n, d in trial.distributions.items())
        return _Row(trial.number, point, trial.state is TrialState.COMPLETE, spent, trial)


def _outcomes(trials: list[TrialRecord]) -> Array:
    names = trials[0].constraints.keys()
    rows = []
    for trial in trials:
        if trial.constraints.keys() != names:
            raise RuntimeError(
                f"Expected the constraints named {list(names)}, as in trial {trials[0].number}, "
                f"but trial {trial.number} has {list(trial.constraints)}. "
                "Set the same names in every trial."
            )
        rows.append([*(-loss for loss in trial.losses or ()), *map(trial.constraints.get, names)])
    return np.array(rows)


def _code_of(trial: TrialRecord, name: str, distribution: BaseDistribution) -> Any:
    """The trial's code, or else a number that was enqueued off the grid or near the range."""
    code, value = trial.code_in(name, distribution), trial.verbatim.get(name)
    if code is None and isinstance(distribution, Float | Int) and isinstance(value, int | float):
        reach = 1e3 * (distribution.high - distribution.low)
        floor = 0 if distribution.log else distribution.low - reach
        return value if floor < value < distribution.high + reach else None
    return code

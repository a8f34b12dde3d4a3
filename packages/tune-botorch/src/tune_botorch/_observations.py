"""A study's trials as rows of numbers."""

import bisect
from collections.abc import Iterable, Mapping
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
        outdated: Marks the `points` that can no longer be tried, as the objective has been edited.
    """

    points: Array
    outcomes: Array
    n_objectives: int
    setbacks: Array
    spent: Array
    outdated: Mask | None = None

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
    """Follows a history in the space that its complete trials share, and encodes each once."""

    def __init__(self, history: History, compat: bool) -> None:
        self._history = history
        self._compat = compat
        self._shared = SharedSpace()
        self._cursor = history.cursor()
        self._rows: list[_Row] = []
        self._rows_cursor = history.cursor()
        self._questions: set[tuple[str, BaseDistribution]] = set()
        self.n_complete = 0
        self.cube = Cube({}, compat)

    def catch_up(self) -> None:
        """Bring `n_complete` and `cube` up to date."""
        for trial in self._cursor.read():
            self._questions.update(_questions_of(trial))
            if has_outcomes(trial):
                self._shared.add(trial)
                self.n_complete += 1
        if self.cube.space is not self._shared.space:
            self.cube = Cube(self._shared.space, self._compat)
            self._rows, self._rows_cursor = [], self._history.cursor()

    def unshared(self, running: Iterable[TrialRecord]) -> set[str]:
        """The names that these or the finished trials were asked, other than as `cube` has them."""
        questions = self._questions.union(*map(_questions_of, running))
        return {name for name, d in questions if self.cube.space.get(name) != d}

    def observations(self) -> Observations:
        """The finished trials that have a place in `cube`, by number."""
        for trial in self._rows_cursor.read():
            bisect.insort(self._rows, self._row(trial))
        _, points, complete, spent, trials = zip(*self._rows, strict=True)
        all_points, is_complete = np.array(points), np.array(complete)
        placed: Mask = ~np.isnan(all_points).any(axis=1)
        outcomes = outcomes_of(list(filter(has_outcomes, trials)))
        return Observations(
            points=all_points[placed & is_complete],
            outcomes=outcomes[placed[is_complete]],
            n_objectives=len(self._history.directions),
            setbacks=all_points[placed & ~is_complete],
            spent=all_points[placed & np.array(spent)],
        )

    def point_of(self, trial: TrialRecord) -> Array:
        """Where `trial` lies or is planned to lie, with NaN in the columns that are unknown."""
        space = self.cube.space
        codes = _noted_plan(trial, space) if self._compat else plan_of(trial, space)
        codes |= {n: _code_of(trial, n, d) for n, d in space.items() if n in trial.codes}
        return self.cube.encode(codes)

    def fixed_point_of(self, trial: TrialRecord) -> Array:
        """What `trial` was enqueued with, with NaN in the other columns."""
        return fixed_point_of(trial, self.cube)

    def _row(self, trial: TrialRecord) -> _Row:
        point = self.point_of(trial)
        if trial.interrupted:
            point[:] = np.nan
        spent = all(n in self.cube.space or d.size == 1 for n, d in trial.distributions.items())
        return _Row(trial.number, point, has_outcomes(trial), spent, trial)


def has_outcomes(trial: TrialRecord) -> bool:
    """A trial whose `constraints_func` has failed lacks some, and counts as a failed one."""
    return trial.state is TrialState.COMPLETE and "constraints_func" not in trial.constraints


def _questions_of(trial: TrialRecord) -> list[tuple[str, BaseDistribution]]:
    return [(name, d) for name, d in trial.distributions.items() if d.size != 1]


def outcomes_of(trials: list[TrialRecord]) -> Array:
    """The objectives of complete trials, turned so that higher is better, then the constraints."""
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


def plan_of(trial: TrialRecord, space: Mapping[str, BaseDistribution]) -> dict[str, Any]:
    """The codes that were proposed for `trial`, as far as `space` has them."""
    plan = _noted_plan(trial, space)
    if trial.proposal:  # an executor's driver plans start-up trials too
        own, codes = trial.proposal
        plan |= {n: space[n].recode(code, own[n]) for n, code in codes.items() if n in space}
    return {name: code for name, code in plan.items() if code is not None}


def _noted_plan(trial: TrialRecord, space: Mapping[str, BaseDistribution]) -> dict[str, Any]:
    noted = trial.system_attrs.get(PLAN_KEY, {})
    return {name: space[name].checked_code(code) for name, code in noted.items() if name in space}


def fixed_point_of(trial: TrialRecord, cube: Cube) -> Array:
    """What `trial` was enqueued with, with NaN in the other columns."""
    fixed = trial.fixed_params
    return cube.encode({n: d.encode(fixed[n]) for n, d in cube.space.items() if n in fixed})


def _code_of(trial: TrialRecord, name: str, distribution: BaseDistribution) -> Any:
    """The trial's code, or else a number that was enqueued off the grid or near the range."""
    code = trial.code_in(name, distribution)
    return if_near(trial.verbatim.get(name), distribution) if code is None else code


def if_near(value: Any, distribution: BaseDistribution) -> Any:
    """`value` if it is a number that can be placed on the distribution's axis, or else None."""
    if not isinstance(distribution, Float | Int) or not isinstance(value, int | float):
        return None
    reach = 1e3 * (distribution.high - distribution.low)
    floor = 0 if distribution.log else distribution.low - reach
    return value if floor < value < distribution.high + reach else None

"""The trials of a conditional or edited objective as rows of numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tune_core.distributions import Categorical
from tune_core.samplers import TrialRecord

from ._branches import BranchingCube
from ._conditions import Condition, Examples, infer
from ._cube import Array, Cube, Mask
from ._observations import Observations, fixed_point_of, has_outcomes, if_near, outcomes_of, plan_of
from ._ranges import ranges_of, same_kind


class Survey:
    """Works out the space from the finished and running trials, and places them in it.

    One trial can change the space, so a survey serves for one suggestion.

    A trial lies where the model sent it, in the parameters that it was expected to ask for and did
    not, or had to take from a narrower range. Otherwise the model would never learn what comes of
    that point, and would go on proposing it.
    """

    def __init__(self, trials: Sequence[TrialRecord], n_objectives: int) -> None:
        self._trials = trials
        self._n_objectives = n_objectives
        space, self.moving = ranges_of(trials)
        self._plain = plain = Cube(space, compat=False)
        self._names = [self._names_of(trial) for trial in trials]
        self._has = {name: np.zeros(len(trials), bool) for name in space}
        points = []
        for row, (trial, names) in enumerate(zip(trials, self._names, strict=True)):
            points.append(plain.encode(self._codes_of(trial, names)))
            for name in names:
                self._has[name][row] = True
        self._complete: Mask = np.array(list(map(has_outcomes, trials)))
        self._examples = Examples(np.array(points), np.array([trial.number for trial in trials]))

        parents = self._parents()
        conditions = self._conditions(parents)
        offers = {name: self._offers(name, parents[name]) for name in space}
        self._edits = self._edited_rows(conditions)
        self.cube = BranchingCube(space, conditions, offers, self._edits.shape[1])
        self._points = self._place()

    def observations(self) -> Observations:
        """The finished trials that have a place in `cube`, by number."""
        trials, points, complete = self._trials, self._points, self._complete
        ended = np.array([trial.state.is_finished() and not trial.interrupted for trial in trials])
        placed = ended & ~np.isnan(points).any(axis=1)
        spent = [
            all(name in names or d.size == 1 for name, d in trial.distributions.items())
            for trial, names in zip(trials, self._names, strict=True)
        ]
        outcomes = outcomes_of(list(filter(has_outcomes, trials)))
        within = (np.abs(points - 0.5) <= 0.5 + 1e-9).all(axis=1)
        current = within & self.cube.offered(points) & ~self._edits.any(axis=1)
        return Observations(
            points=points[placed & complete],
            outcomes=outcomes[placed[complete]],
            n_objectives=self._n_objectives,
            setbacks=points[placed & ~complete],
            spent=points[placed & spent],
            outdated=~current[placed & complete],
        )

    def point_of(self, trial: TrialRecord) -> Array:
        """Where one of the trials lies or is planned to lie, with NaN where that is unknown."""
        point: Array = self._points[np.searchsorted(self._examples.numbers, trial.number)]
        return point

    def fixed_point_of(self, trial: TrialRecord) -> Array:
        """What `trial` has or was enqueued with, with NaN in the other columns."""
        has = self.cube.encode(self._codes_of(trial, self._names_of(trial)))
        return np.where(np.isnan(has), fixed_point_of(trial, self.cube), has)

    def _names_of(self, trial: TrialRecord) -> list[str]:
        """The modelled parameters that `trial` was asked, in order. A pinned number is not one."""
        space = self._plain.space
        return [
            name
            for name, d in ((name, trial.distributions[name]) for name in trial.codes)
            if name in space
            and same_kind(d, space[name])
            and (d.size != 1 or isinstance(d, Categorical) or name in self.moving)
        ]

    def _codes_of(self, trial: TrialRecord, names: Sequence[str]) -> dict[str, Any]:
        """A number from an earlier range keeps its place, even outside the cube."""
        space = self._plain.space
        return {
            name: trial.code_in(name, space[name])
            if isinstance(space[name], Categorical)
            else if_near(trial.verbatim.get(name, trial.codes[name]), space[name])
            for name in names
        }

    def _parents(self) -> dict[str, list[str]]:
        """For each name, those that every trial asked before it. Parents come before children."""
        parents: dict[str, list[str]] = {}
        for names in dict.fromkeys(map(tuple, self._names)):
            for position, name in enumerate(names):
                before = names[:position]
                known = set(before)
                parents[name] = [each for each in parents.get(name, before) if each in known]
        return dict(sorted(parents.items(), key=lambda item: len(item[1])))

    def _conditions(self, parents: Mapping[str, list[str]]) -> dict[str, Condition]:
        """Only a complete trial shows that a name is not asked. Others may have stopped short."""
        conditions = {}
        by_trials: dict[bytes, Condition] = {}
        for name, own in parents.items():
            has = self._has[name]
            if has.tobytes() not in by_trials:
                by_trials[has.tobytes()] = self._infer(own, has, self._complete & ~has)
            conditions[name] = by_trials[has.tobytes()]
        return conditions

    def _offers(self, name: str, parents: list[str]) -> dict[int, Condition]:
        merged, has = self._plain.space[name], self._has[name]
        if not isinstance(merged, Categorical):
            return {}
        offered = np.zeros((merged.size, len(has)), bool)
        for row in np.flatnonzero(has).tolist():
            own: Any = self._trials[row].distributions[name]
            if own == merged:
                offered[:, row] = True
            else:
                codes: list[Any] = [merged.recode(code, own) for code in range(own.size)]
                offered[codes, row] = True
        return {
            code: self._infer(parents, yes, has & ~yes)
            for code, yes in enumerate(offered)
            if (has & ~yes).any()
        }

    def _infer(self, parents: list[str], yes: Mask, no: Mask) -> Condition:
        if not no.any():
            return Condition()
        return infer(self._plain, parents, self._examples.where(yes), self._examples.where(no))

    def _edited_rows(self, conditions: Mapping[str, Condition]) -> Mask:
        """For each edit, a column that marks the trials which would now be asked other names."""
        points, numbers = self._examples
        marks = [
            c.holds(points) != c.holds(points, numbers) for c in conditions.values() if c.dated
        ]
        return np.unique(marks, axis=0).T if marks else np.zeros((len(points), 0), bool)

    def _place(self) -> Array:
        plain, known = self._plain, self._examples.points
        points, has = known.copy(), np.zeros(known.shape, bool)
        for name, columns in plain.columns.items():
            has[:, columns] = self._has[name][:, None]
        for row, trial in enumerate(self._trials):
            planned = {
                name: code
                for name, code in plan_of(trial, plain.space).items()
                if not self._has[name][row]
                or (name in self.moving and not trial.distributions[name].contains(code))
            }
            if planned:
                point = plain.encode(planned)
                points[row] = np.where(np.isnan(point), points[row], point)
        points = np.hstack([points, self._edits], dtype=np.float64)
        has = np.hstack([has, self._edits])
        expected = self.cube.asked(points) & ~(self._complete[:, None] & np.isnan(points))
        return self.cube.filled(points, has | expected)

"""Infers from the trials when an objective asks for a parameter, or offers a choice."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ._cube import Array, Cube, Mask


class Clause(NamedTuple):
    """A parameter is one of some choices, or on one side of a value. False where it is NaN."""

    columns: slice
    weights: Array
    threshold: float

    def holds(self, points: Array) -> Mask:
        """Marks the points that satisfy the clause."""
        marks: Mask = points[:, self.columns] @ self.weights > self.threshold
        return marks


class Condition(NamedTuple):
    """Holds where all its clauses do, in the trials numbered from `first` to `last`."""

    clauses: tuple[Clause, ...] = ()
    first: float = -math.inf
    last: float = math.inf

    @property
    def dated(self) -> bool:
        """Whether it stands for an edit of the objective."""
        return math.isfinite(self.first) or math.isfinite(self.last)

    def holds(self, points: Array, numbers: Array | float = math.inf) -> Mask:
        """Marks where it holds: in the trials with these `numbers`, or else from now on."""
        marks = np.full(len(points), (self.first <= numbers) & (numbers <= self.last))
        for clause in self.clauses:
            marks &= clause.holds(points)
        return marks


class Examples(NamedTuple):
    """Trials by their points, with NaN for what they were not asked, and their numbers."""

    points: Array
    numbers: Array

    def where(self, marks: Mask) -> "Examples":
        """The marked trials."""
        return Examples(self.points[marks], self.numbers[marks])


def infer(cube: Cube, parents: Sequence[str], yes: Examples, no: Examples) -> Condition:
    """The simplest condition of one or two parts that holds for all of `yes` and none of `no`.

    Failing that, the test of a countable parent that rules out most of `no`. A wrong guess does not
    last: the first trial that goes against it is an example for the next.
    """
    tried: list[Condition] = []
    survivors = []
    for condition in _simple_conditions(cube, parents, yes, no):
        surviving = condition.holds(*no)
        if not surviving.any():
            return condition
        tried.append(condition)
        survivors.append(surviving)
    counts = np.array(survivors, float) @ np.array(survivors, float).T
    for later, earlier in np.argwhere(counts == 0):
        if earlier < later:
            a, b = tried[earlier], tried[later]
            return Condition(a.clauses + b.clauses, max(a.first, b.first), min(a.last, b.last))
    safe = [
        index
        for index, each in enumerate(tried)
        if not each.dated and not any(cube.continuous[c.columns].any() for c in each.clauses)
    ]
    return tried[min(safe, key=lambda index: counts[index, index])]


def _simple_conditions(
    cube: Cube, parents: Sequence[str], yes: Examples, no: Examples
) -> Iterator[Condition]:
    """Conditions of one part that hold for all of `yes`, the most plausible first."""

    def on(names: Iterator[str]) -> Iterator[Condition]:
        for name in names:
            for clause in _clauses(cube, name, yes.points, no.points):
                yield Condition((clause,))

    yield Condition()
    yield from on(name for name in parents if not cube.numeric[cube.columns[name]].any())
    numbers = [name for name in parents if cube.numeric[cube.columns[name]].any()]
    yield from on(name for name in numbers if cube.space[name].size is not None)
    yield Condition(first=yes.numbers.min())
    yield Condition(last=yes.numbers.max())
    yield from on(name for name in numbers if cube.space[name].size is None)


def _clauses(cube: Cube, name: str, yes: Array, no: Array) -> Iterator[Clause]:
    """The tight clauses on one parameter. A threshold lies midway between the two sides."""
    columns = cube.columns[name]
    yes = yes[~np.isnan(yes[:, columns.start])]  # as from a value enqueued outside the choices
    if not len(yes):
        return
    if not cube.numeric[columns].any():
        yield Clause(columns, yes[:, columns].max(axis=0), 0.5)
        return
    for sign in 1.0, -1.0:
        least, others = (sign * yes[:, columns]).min(), sign * no[:, columns]
        nearest = others[others < least].max(initial=-math.inf)
        yield Clause(columns, np.array([sign]), (least + nearest) / 2)

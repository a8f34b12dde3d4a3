"""Which way each objective should go."""

import enum
from collections.abc import Iterable
from typing import Any

from .._subclassing import comes_from_optuna


class StudyDirection(enum.IntEnum):
    """Whether an objective is to be made small or large."""

    MINIMIZE = 1
    MAXIMIZE = 2

    def __str__(self) -> str:
        return f"StudyDirection.{self.name}"

    __repr__ = __str__


Direction = str | StudyDirection


def check_directions(direction: Any, directions: Any) -> list[StudyDirection]:
    """The directions that exactly one of the two arguments gives."""
    if (direction is None) == (directions is None):
        raise ValueError(
            "Give either direction ('minimize' or 'maximize') or directions, "
            f"got direction={direction!r} and directions={directions!r}."
        )
    if directions is None:
        return [_parse(direction)]
    several = isinstance(directions, Iterable) and not isinstance(directions, str)
    if not (parsed := [_parse(each) for each in directions] if several else []):
        raise ValueError(f"directions must be a list of one or more, got {directions!r}.")
    return parsed


def direction_names(directions: Iterable[StudyDirection]) -> list[str]:
    """The directions as users write them."""
    return [direction.name.lower() for direction in directions]


def _parse(direction: Any) -> StudyDirection:
    if isinstance(direction, StudyDirection):
        return direction
    if comes_from_optuna(type(direction), "StudyDirection"):
        direction = direction.name.lower()
    if isinstance(direction, str) and direction in ("minimize", "maximize"):
        return StudyDirection[direction.upper()]
    raise ValueError(f"A direction must be 'minimize' or 'maximize', got {direction!r}.")

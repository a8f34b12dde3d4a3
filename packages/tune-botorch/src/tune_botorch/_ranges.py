"""One distribution for each name, in a study whose trials were not all asked the same."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from tune_core.distributions import BaseDistribution, Categorical, Float, Int
from tune_core.samplers import TrialRecord

from ._cube import MAX_COLUMNS, width_of

# Of the latest trials that have a number, this many tell whether its range is still moving.
_WINDOW = 30


class Ranges(NamedTuple):
    """What to model.

    Attributes:
        space: Sorted by name. A number has its latest range, and a categorical parameter has every
            choice that it has had.
        moving: The numbers whose range differs from trial to trial, as when it depends on another
            parameter. `space` has a range that spans their recent ones.
    """

    space: dict[str, BaseDistribution]
    moving: frozenset[str]


def ranges_of(trials: Iterable[TrialRecord]) -> Ranges:
    """The ranges of `trials`, given by number. If columns run short, the rarest names go."""
    offers: dict[str, list[Any]] = defaultdict(list)
    for trial in trials:
        for name, distribution in trial.distributions.items():
            if distribution.size != 1 or isinstance(distribution, Categorical):
                offers[name].append(distribution)
    space: dict[str, BaseDistribution] = {}
    moving, room = set(), MAX_COLUMNS
    for name in sorted(offers, key=lambda name: (-len(offers[name]), name)):
        merged = next((each for each in reversed(offers[name]) if each.size != 1), offers[name][-1])
        alike = [each for each in offers[name] if same_kind(each, merged)]
        if isinstance(merged, Categorical):
            merged = _all_choices(alike)
        elif _is_moving(alike[-_WINDOW:]):
            merged = _span(alike[-_WINDOW:])
            moving.add(name)
        if merged.size != 1 and width_of(merged) <= room:
            space[name] = merged
            room -= width_of(merged)
    return Ranges(dict(sorted(space.items())), frozenset(moving & space.keys()))


def same_kind(a: BaseDistribution, b: BaseDistribution) -> bool:
    """Whether both are numbers, or both are choices."""
    return isinstance(a, Categorical) == isinstance(b, Categorical)


def _all_choices(offers: Sequence[Categorical]) -> Categorical:
    """The choices in the order of their first offer, so that a code keeps its meaning."""
    merged, *later = dict.fromkeys(offers)
    for offer in later:
        new = [c for code, c in enumerate(offer.choices) if merged.recode(code, offer) is None]
        if new and merged.size <= MAX_COLUMNS:
            merged = Categorical([*merged.choices, *new])
    return merged


def _is_moving(offers: Sequence[Float | Int]) -> bool:
    """Whether a range has come back, or changes more often than not. An edit does neither."""
    runs = [offer for offer, _ in groupby(offers)]
    return len(set(runs)) < len(runs) or len(runs) - 1 > len(offers) / 2


def _span(offers: Sequence[Float | Int]) -> Float | Int:
    kind: Any = Int if all(isinstance(offer, Int) for offer in offers) else Float
    low, high = min(offer.low for offer in offers), max(offer.high for offer in offers)
    span: Float | Int = kind(low, high, log=all(offer.log for offer in offers))
    return span

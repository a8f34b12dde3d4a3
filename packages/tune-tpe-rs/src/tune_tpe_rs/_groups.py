"""Sorts parameters into groups that always occur together, such as those of one branch."""

from collections import defaultdict

from tune_core.distributions import BaseDistribution
from tune_core.samplers import History
from tune_core.trial import TrialState

from ._coordinates import Space

MAX_RANGES = 6


class Group:
    """Parameters that the same trials have. It never changes, and is compared by identity."""

    def __init__(self, space: Space) -> None:
        self.space = dict(sorted(space.items()))


class Groups:
    """The coarsest grouping that no trial added cuts across. A new range is a new parameter.

    Attributes:
        shared: The group that every trial has, if there is one.
        is_static: Whether all trials have had the same parameters.
    """

    def __init__(self) -> None:
        self.shared: Group | None = None
        self.is_static = True
        self._groups: dict[tuple[str, BaseDistribution], Group] = {}
        self._last: Space | None = None

    def of(self, name: str, distribution: BaseDistribution) -> Group | None:
        """The group of a parameter, if any trial has had it."""
        return self._groups.get((name, distribution))

    def add(self, offered: Space) -> None:
        """Split the groups of which a trial has only a part."""
        if offered is self._last:
            return
        parts: dict[Group | None, dict[str, BaseDistribution]] = {}
        for name, distribution in offered.items():
            if distribution.size != 1:
                parts.setdefault(self.of(name, distribution), {})[name] = distribution
        old_shared, shared = self.shared, None
        for group, part in parts.items():
            kept = group
            if group is None or len(part) < len(group.space):
                kept = self._form(part)
                if group is not None:
                    self._form({name: d for name, d in group.space.items() if name not in part})
            if self._last is None or (group is old_shared is not None):
                shared = kept
        if self._last is not None and (shared is not old_shared or len(parts) > bool(shared)):
            self.is_static = False
        self.shared, self._last = shared, offered

    def _form(self, space: Space) -> Group:
        group = Group(space)
        self._groups.update(dict.fromkeys(space.items(), group))
        return group


class NameGroups:
    """The grouping of Optuna's `group=True`. It goes by names, and each keeps its first range."""

    def __init__(self, history: History) -> None:
        self._cursor = history.cursor()
        self._spaces: list[Space] = []

    def spaces(self) -> list[Space]:
        """The groups so far, in the order in which Optuna draws them."""
        for trial in sorted(self._cursor.read(), key=lambda trial: trial.number):
            if trial.state is not TrialState.FAIL:
                self._add(trial.distributions)
        return [{n: d for n, d in space.items() if d.size != 1} for space in self._spaces]

    def _add(self, offered: Space) -> None:
        known = {name for space in self._spaces for name in space}
        parts = [
            {name: each for name, each in space.items() if (name in offered) is is_offered}
            for space in self._spaces
            for is_offered in (True, False)
        ]
        parts.append({name: offered[name] for name in sorted(offered.keys() - known)})
        self._spaces = [part for part in parts if part]


class RangeCount:
    """Finds the `restless` names: those with so many ranges that none deserves a lasting model."""

    def __init__(self) -> None:
        self.restless: set[str] = set()
        self._seen: defaultdict[str, set[BaseDistribution]] = defaultdict(set)
        self._last: Space = {}

    def add(self, offered: Space) -> None:
        """Note a finished trial's ranges."""
        if offered is not self._last:
            for name, distribution in offered.items():
                if distribution is not self._last.get(name) and name not in self.restless:
                    self._seen[name].add(distribution)
                    if len(self._seen[name]) > MAX_RANGES:
                        self.restless.add(name)
            self._last = offered

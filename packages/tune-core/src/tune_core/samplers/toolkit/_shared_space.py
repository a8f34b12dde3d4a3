"""The parameters that can be modelled together."""

from ..._model.record import TrialRecord
from ...distributions import BaseDistribution


class SharedSpace:
    """The parameters that had one distribution, of several values, in every trial added.

    `space` is sorted by name. It is replaced when it shrinks and never changed in place, so `is`
    tells whether a model of it still stands.
    """

    def __init__(self) -> None:
        self.space: dict[str, BaseDistribution] = {}
        self._last: dict[str, BaseDistribution] | None = None

    def add(self, trial: TrialRecord) -> None:
        """Narrow the space to what the finished `trial` has too."""
        offered = trial.distributions
        if self._last is None:
            self.space = {name: d for name, d in sorted(offered.items()) if d.size != 1}
        elif offered is not self._last:
            kept = {name: d for name, d in self.space.items() if offered.get(name) == d}
            if len(kept) < len(self.space):
                self.space = kept
        self._last = offered

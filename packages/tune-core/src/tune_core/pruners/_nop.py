"""No pruning."""

from collections.abc import Callable

from .._model.history import History
from .._model.record import TrialRecord
from ._protocol import BasePruner


class NopPruner(BasePruner):
    """Never prunes."""

    def start(self, history: History) -> Callable[[TrialRecord], bool]:
        return lambda trial: False

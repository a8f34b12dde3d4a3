"""What a study asks of a pruner."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable

from .._model.history import History
from .._model.record import TrialRecord


class BasePruner(ABC):
    """A pruner's settings."""

    @abstractmethod
    def start(self, history: History) -> Callable[[TrialRecord], bool]:
        """Begin work on a study: return the function that says whether to stop a running trial.

        The study may drop that function at any time and ask for another, so what the history does
        not imply belongs in a trial's `system_attrs`. Calls to it never overlap.
        """

    def __repr__(self) -> str:
        names = inspect.signature(type(self)).parameters
        settings = (f"{name}={getattr(self, name)!r}" for name in names if hasattr(self, name))
        return f"{type(self).__name__}({', '.join(settings)})"

"""What tune asks of a storage."""

import sys
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from .._engine.writer import HistoryWriter
from .._model.history import History


class BaseStorage(ABC):
    """A place that holds studies by name."""

    @abstractmethod
    def _create(self, history: History) -> HistoryWriter | None:
        """Keep a new study with all that `history` holds. None if the name is taken."""

    @abstractmethod
    def _open(self, study_name: str) -> HistoryWriter | None:
        """The study of that name, or None. Opening it changes nothing."""

    @abstractmethod
    def _delete(self, study_name: str) -> bool:
        """Remove a study. False if there is none of that name."""

    @abstractmethod
    def _names(self) -> list[str]:
        """The studies' names, oldest first."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """Optuna's methods, so that optuna-dashboard and artifacts can be given this."""
            theirs = getattr(sys.modules.get("optuna.storages"), "BaseStorage", None)
            if name.startswith("_") or not hasattr(theirs, name):
                raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")
            if "_for_optuna" not in vars(self):
                from ..interop._live_storage import LiveStorage

                self._for_optuna = LiveStorage(self)
            return getattr(self._for_optuna, name)

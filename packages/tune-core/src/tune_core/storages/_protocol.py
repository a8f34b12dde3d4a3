"""What tune asks of a storage."""

from abc import ABC, abstractmethod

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

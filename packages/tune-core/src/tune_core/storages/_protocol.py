"""What tune asks of a storage."""

from abc import ABC, abstractmethod

from .._history import History
from .._ledger import Ledger


class BaseStorage(ABC):
    """A place that holds studies by name."""

    @abstractmethod
    def _create(self, history: History) -> Ledger | None:
        """Keep a new study with all that `history` holds. None if the name is taken."""

    @abstractmethod
    def _open(self, study_name: str) -> Ledger | None:
        """The study of that name, or None."""

    @abstractmethod
    def _delete(self, study_name: str) -> bool:
        """Remove a study. False if there is none of that name."""

    @abstractmethod
    def _names(self) -> list[str]:
        """The studies' names, oldest first."""

"""Studies that last as long as the process."""

from .._history import History
from .._ledger import Ledger
from ._protocol import BaseStorage


class InMemoryStorage(BaseStorage):
    """Holds studies by name in this process. A study with no storage behaves the same way."""

    def __init__(self) -> None:
        self._ledgers: dict[str, Ledger] = {}

    def _create(self, history: History) -> Ledger | None:
        ledger = Ledger(history)
        return ledger if self._ledgers.setdefault(history.study_name, ledger) is ledger else None

    def _open(self, study_name: str) -> Ledger | None:
        return self._ledgers.get(study_name)

    def _delete(self, study_name: str) -> bool:
        return self._ledgers.pop(study_name, None) is not None

    def _names(self) -> list[str]:
        return list(self._ledgers)

    def __repr__(self) -> str:
        return "InMemoryStorage()"

"""Studies that last as long as the process."""

from typing import Any

from .._engine.writer import HistoryWriter
from .._model.history import History
from ._protocol import BaseStorage


class InMemoryStorage(BaseStorage):
    """Holds studies by name in this process. A study with no storage behaves the same way."""

    def __init__(self) -> None:
        self._writers: dict[str, HistoryWriter] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: held for name, held in vars(self).items() if name != "_for_optuna"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The first release's name for them.
        vars(self).update({"_writers" if k == "_ledgers" else k: v for k, v in state.items()})

    def _create(self, history: History) -> HistoryWriter | None:
        writer = HistoryWriter(history)
        return writer if self._writers.setdefault(history.study_name, writer) is writer else None

    def _open(self, study_name: str) -> HistoryWriter | None:
        return self._writers.get(study_name)

    def _delete(self, study_name: str) -> bool:
        return self._writers.pop(study_name, None) is not None

    def _names(self) -> list[str]:
        return list(self._writers)

    def __repr__(self) -> str:
        return "InMemoryStorage()"

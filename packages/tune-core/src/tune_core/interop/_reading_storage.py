"""A tune storage as Optuna's code reads it, for `optuna_dashboard.run_server(storage)`."""

import itertools
from collections.abc import Callable
from typing import Any, NoReturn

from ._live_storage import LiveStorage
from ._live_study import LiveStudy

_ADVICE = "Import the function from tune_core instead, or convert the study with to_optuna."


class ReadingStorage(LiveStorage):
    """It has ids of its own. Those of tune's studies and trials would name the wrong ones."""

    def __init__(self, storage: Any) -> None:
        super().__init__(storage)
        self._ids = itertools.count(1)  # or a trial's number would pass for an id
        self.get_all_studies()

    def method(self, name: str) -> Callable[..., Any]:
        """The method of that name, or a refusal in place of one that writes."""
        writes = name.startswith(("create_", "delete_", "set_"))
        return _refuse if writes else getattr(self, name)

    def get_study_id_from_name(self, study_name: str) -> int:
        self.get_all_studies()  # it may be a new one
        return super().get_study_id_from_name(study_name)

    def _live(self, study_id: int) -> LiveStudy:
        if study_id == 0 or isinstance(study_id, str):
            raise KeyError(f"Optuna's code was given a tune study or trial. {_ADVICE}")
        return super()._live(study_id)


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise RuntimeError(f"Optuna's code can read a tune storage, but cannot change it. {_ADVICE}")

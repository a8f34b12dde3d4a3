"""The two calls that Optuna's callbacks make on `trial.storage` and `study._storage`."""

from typing import Any, NoReturn

from .._model.record import TrialRecord
from .._model.values import attributes, detached
from .._validation import check_int, check_text
from .engine import Engine


class TrialNotes:
    """Reads and writes the `system_attrs` of one study's trials. A trial's id is its number."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def get_trial_system_attrs(self, trial_id: int) -> dict[str, Any]:
        """A copy of the notes, with those that other processes have made."""
        with self._engine.lock:
            return attributes("system_attrs", self._record(trial_id).system_attrs)

    def set_trial_system_attr(self, trial_id: int, key: str, value: Any) -> None:
        """Make a note on a running trial."""
        with self._engine.lock:
            entry = check_text("key", key), detached(value)
            self._engine.set_entry(self._record(trial_id), "system_attrs", *entry)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"Code that is written for Optuna's storage has asked for {name}, but a tune study "
            "offers only a trial's system attributes. Use the function of that name in tune_core, "
            "or convert the study with tune_core.interop.to_optuna."
        )

    def _record(self, trial_id: int) -> TrialRecord:
        self._engine.writer.refresh()
        trials = self._engine.history.trials
        return trials[check_int("trial_id", trial_id, 0, len(trials) - 1)]

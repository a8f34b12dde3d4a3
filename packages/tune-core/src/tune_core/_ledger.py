"""Every change to a study goes through its ledger. This one keeps it in memory."""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, TypeVar

from ._history import History
from ._record import TrialRecord, TrialState
from .distributions import BaseDistribution, Categorical
from .exceptions import UpdateFinishedTrialError

T = TypeVar("T")
TrialField = Literal["intermediate_values", "constraints", "user_attrs", "system_attrs", "verbatim"]
StudyField = Literal["user_attrs", "system_attrs"]


class Ledger:
    """Applies changes to a history. Callers hold `lock`. A storage's ledger also stores them."""

    shared = False
    """Whether unpickling this ledger in another process gives the same study, not a copy."""
    local = True
    """Whether that holds only on this host."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        with self.lock:
            return Ledger, (self.history.copy(),)

    def refresh(self) -> None:
        """Take in what other processes have done."""

    def atomically(self, work: Callable[[], T], durable: bool = False) -> T:
        """Call `work` on a current history that no other process can change meanwhile.

        Its changes are made all or none, and may show only afterwards. It may be called again.
        Any change survives a killed process; a `durable` one survives a power cut too.
        """
        return work()

    def recognise(self, name: str, offered: Categorical) -> None:
        """Learn the objects that stored descriptions of choices stand for."""

    def attend(self, owner: str) -> AbstractContextManager[Any]:
        """Within this, other processes can tell that `owner` is alive."""
        return nullcontext()

    def begin(self, owner: str | None, unless: Callable[[], bool] | None) -> TrialRecord | None:
        """Start the oldest waiting trial or a new one, unless that function says otherwise."""
        if unless is not None and unless():
            return None
        return self._begin(self._next_number(), owner, time.time())

    def _next_number(self) -> int:
        waiting = self.history.waiting
        return next(iter(waiting)) if waiting else len(self.history.trials)

    def _begin(self, number: int, owner: str | None, started: float) -> TrialRecord:
        history = self.history
        if number == len(history.trials):
            trial = TrialRecord(number, TrialState.RUNNING, started, None, owner)
        else:
            trial = history.trials[number]
            trial.started, trial.owner, trial.state = started, owner, TrialState.RUNNING
        self._settle(trial)
        return trial

    def add(self, trial: TrialRecord) -> None:
        """Append a trial in any state, under the next number."""
        trial.number = len(self.history.trials)
        self._settle(trial)

    def _settle(self, trial: TrialRecord) -> None:
        try:
            self.history._settle(trial)
        except BaseException:
            self.history._settle(trial)  # Ctrl-C can land between two of the history's indexes
            raise

    def set_param(
        self, trial: TrialRecord, name: str, distribution: BaseDistribution, code: Any
    ) -> None:
        """Record a parameter of a running trial."""
        trial.distributions[name] = distribution
        trial.codes[name] = code

    def set_entry(self, trial: TrialRecord, field: TrialField, key: Any, value: Any) -> None:
        """Record one entry in one of a running trial's dicts."""
        getattr(trial, field)[key] = value

    def keep_system_attrs(self, trial: TrialRecord) -> None:
        """Record what a sampler or pruner has written in the trial's `system_attrs`."""

    def finish(
        self,
        trial: TrialRecord,
        state: TrialState,
        values: tuple[float, ...] | None,
        fail_reason: str | None,
    ) -> None:
        """End a running trial."""
        self._finish(trial, state, values, fail_reason, time.time())

    def _finish(
        self,
        trial: TrialRecord,
        state: TrialState,
        values: tuple[float, ...] | None,
        fail_reason: str | None,
        ended: float,
    ) -> None:
        if fail_reason is not None:
            trial.system_attrs["fail_reason"] = fail_reason
        try:
            trial.values, trial.ended, trial.state = values, ended, state
            self.history._settle(trial)
        except BaseException:
            self.history._settle(trial)  # as in `_settle`, but from the change of state on
            raise

    def set_study_entry(self, field: StudyField, key: str, value: Any) -> None:
        """Record one of the study's own attributes."""
        getattr(self.history, field)[key] = value


def finished_error(trial: TrialRecord) -> UpdateFinishedTrialError:
    """The error for a change to a trial that is over."""
    return UpdateFinishedTrialError(
        f"Trial {trial.number} is already {trial.state.name} and cannot change."
    )

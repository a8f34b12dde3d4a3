"""Optuna's way to ask for retries, and to find a retry's earlier tries."""

from dataclasses import dataclass
from typing import Any

from .._engine.retries import earlier_tries
from .._validation import check_flag, check_int
from ..trial import FrozenTrial, Trial


@dataclass
class RetryHeartbeatStaleTrialCallback:
    """Given to `RDBStorage`, it sets `max_retries` for the studies that are opened through it.

    Args:
        max_retry: How often a trial is tried again when its process dies; None for no limit.
        inherit_intermediate_values: A retry starts with the reports of the try before it.
    """

    max_retry: int | None = None
    inherit_intermediate_values: bool = False

    def __post_init__(self) -> None:
        if self.max_retry is not None:
            self.max_retry = check_int("max_retry", self.max_retry, 0)
        self.inherit_intermediate_values = check_flag(
            "inherit_intermediate_values", self.inherit_intermediate_values
        )

    @staticmethod
    def retry_history(trial: Trial | FrozenTrial) -> list[int]:
        """The numbers of the trial's earlier tries, from the first."""
        # A study that came from Optuna has the list alone.
        record = trial._record
        return earlier_tries(record) or list(record.system_attrs.get("retry_history", []))

    @staticmethod
    def retried_trial_number(trial: Trial | FrozenTrial) -> int | None:
        """The number of the trial's first try, or None if it is no retry."""
        return next(iter(RetryHeartbeatStaleTrialCallback.retry_history(trial)), None)


def check_retry_callback(given: Any) -> RetryHeartbeatStaleTrialCallback | None:
    """`given` as tune's, if it is either library's. A subclass's own code would never be run."""
    kind = type(given)
    if given is None or kind is RetryHeartbeatStaleTrialCallback:
        return given  # type: ignore[no-any-return]
    if kind.__module__ == "optuna.storages._callbacks":
        return RetryHeartbeatStaleTrialCallback(
            given._max_retry, given._inherit_intermediate_values
        )
    raise TypeError(
        "The only callback for a dead worker's trial is RetryHeartbeatStaleTrialCallback, "
        f"got {given!r}."
    )

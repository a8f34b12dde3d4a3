"""Optuna's way to ask for retries, and to find a retry's earlier tries."""

from dataclasses import dataclass

from .._validation import check_flag, check_int
from ..trial import FrozenTrial, Trial


@dataclass
class RetryHeartbeatStaleTrialCallback:
    """Given to `RDBStorage`, it sets `max_retries` for the studies that are opened through it.

    Args:
        max_retry: How often a trial is tried again when its process dies; None for no limit.
        inherit_intermediate_values: Only False. A retry starts with no reports.
    """

    max_retry: int | None = None
    inherit_intermediate_values: bool = False

    def __post_init__(self) -> None:
        if self.max_retry is not None:
            self.max_retry = check_int("max_retry", self.max_retry, 0)
        if check_flag("inherit_intermediate_values", self.inherit_intermediate_values):
            raise ValueError(
                "inherit_intermediate_values=True is not supported. Report the values again in the "
                "retry: they are in trial.study.trials[trial.retry_of].intermediate_values."
            )

    @staticmethod
    def retry_history(trial: Trial | FrozenTrial) -> list[int]:
        """The numbers of the trial's earlier tries, from the first."""
        earlier = trial._record.system_attrs.get("retry_history", [])
        return list(earlier) or ([] if trial.retry_of is None else [trial.retry_of])

    @staticmethod
    def retried_trial_number(trial: Trial | FrozenTrial) -> int | None:
        """The number of the trial's first try, or None if it is no retry."""
        return next(iter(RetryHeartbeatStaleTrialCallback.retry_history(trial)), None)

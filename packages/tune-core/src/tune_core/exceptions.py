"""The errors and warnings of tune."""

__all__ = [
    "DuplicatedStudyError",
    "ExperimentalWarning",
    "StorageInternalError",
    "TrialFailed",
    "TrialPruned",
    "TuneError",
    "UpdateFinishedTrialError",
]


class TuneError(Exception):
    """The base of tune's own exceptions."""


class TrialPruned(TuneError):
    """Raise this in an objective to end its trial as pruned."""


class TrialFailed(TuneError):
    """Raise this in an objective to fail its trial, for the given reason, and go on searching."""


class DuplicatedStudyError(TuneError):
    """The storage already holds a study of that name."""


class StorageInternalError(TuneError):
    """The storage could not be opened, read or written. What it held is unchanged."""


class UpdateFinishedTrialError(TuneError, RuntimeError):
    """A finished trial cannot change."""


class ExperimentalWarning(UserWarning):
    """The feature's results may change with the libraries under it."""

"""How much tune says. Failures are logged at WARNING, and every other trial at INFO."""

import logging
from logging import CRITICAL, DEBUG, ERROR, FATAL, INFO, WARN, WARNING

__all__ = [
    "CRITICAL",
    "DEBUG",
    "ERROR",
    "FATAL",
    "INFO",
    "WARN",
    "WARNING",
    "get_logger",
    "get_verbosity",
    "set_verbosity",
]

_logger = logging.getLogger("tune_core")


def get_logger(name: str = "tune_core") -> logging.Logger:
    """The logger called `name`. Both "tune_core" and "optuna" give the one that tune writes to."""
    return _logger if name == "optuna" else logging.getLogger(name)


def get_verbosity() -> int:
    """The level below which tune's messages are dropped."""
    return _logger.getEffectiveLevel()


def set_verbosity(verbosity: int) -> None:
    """Show messages from this level up: on stderr, unless the program has set up logging."""
    _logger.setLevel(verbosity)
    if _logger.isEnabledFor(INFO) and not _logger.hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("[%(levelname).1s %(asctime)s] %(message)s"))
        _logger.addHandler(handler)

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
    "disable_default_handler",
    "disable_propagation",
    "enable_default_handler",
    "enable_propagation",
    "get_logger",
    "get_verbosity",
    "set_verbosity",
]

_logger = logging.getLogger("tune_core")
_DEFAULT_HANDLER = "tune_core.default"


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
        enable_default_handler()


def enable_default_handler() -> None:
    """Write tune's messages to stderr."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("[%(levelname).1s %(asctime)s] %(message)s"))
    _set_default_handler(handler)


def disable_default_handler() -> None:
    """Leave tune's messages to the program's own handlers, and drop them if it has none."""
    _set_default_handler(logging.NullHandler())


def _set_default_handler(handler: logging.Handler) -> None:
    for earlier in [each for each in _logger.handlers if each.name == _DEFAULT_HANDLER]:
        _logger.removeHandler(earlier)
    handler.name = _DEFAULT_HANDLER
    _logger.addHandler(handler)


def enable_propagation() -> None:
    """Pass tune's messages on to the root logger, as is the default."""
    _logger.propagate = True


def disable_propagation() -> None:
    """Keep tune's messages from the root logger."""
    _logger.propagate = False

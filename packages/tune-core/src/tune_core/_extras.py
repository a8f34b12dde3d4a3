"""Imports of what tune-core does not require."""

from importlib import import_module
from typing import Any


def import_extra(module: str, extra: str, hint: str = "") -> Any:
    """Import `module`, or say which extra of tune-core installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module}, which could not be imported. "
            f'Run: pip install "tune-core[{extra}]". {hint}'.rstrip()
        ) from error

"""When two choices are the same one, in this process or another."""

import enum
import functools
import hashlib
import inspect
import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._checks import plain

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


@dataclass(frozen=True)
class Described:
    """Stands in for a stored object that is not plain data, until the objective offers it again."""

    description: str

    def __repr__(self) -> str:
        return f"<{self.description}>"

    @classmethod
    def is_within(cls, value: Any) -> bool:
        """Whether `value` is a description, or a container that holds one."""
        if isinstance(value, dict):
            value = list(value.items())
        if type(value) in (tuple, list, set, frozenset):
            return any(map(cls.is_within, value))
        return isinstance(value, cls)


def identity(value: Any) -> Hashable:
    """A key that tells 1, True and 1.0 apart, and is equal for objects that are built alike."""
    value = plain(value)
    kind = type(value)
    if value is None or kind in (str, int, bool, bytes):
        return kind.__name__, value
    if kind is float:
        return kind.__name__, repr(value)  # NaN is then equal to itself
    if kind in (tuple, list):
        return kind.__name__, tuple(map(identity, value))
    if isinstance(value, dict):
        return "dict", frozenset((identity(key), identity(item)) for key, item in value.items())
    if kind in (set, frozenset):
        return kind.__name__, frozenset(map(identity, value))
    return Described(describe(value))


def describe(value: Any) -> str:
    """Text for any object, free of memory addresses, so that another process arrives at it too."""
    if isinstance(value, Described):
        return value.description
    if inspect.isclass(value) or inspect.isfunction(value):
        # A spawned worker knows the user's script under another name.
        return f"{value.__module__}.{value.__qualname__}".replace("__mp_main__", "__main__")
    if isinstance(value, enum.Enum):
        return f"{type(value).__qualname__}.{value.name}"
    if isinstance(value, functools.partial):
        return (
            f"partial({describe(value.func)}, {describe(value.args)}, {describe(value.keywords)})"
        )
    if isinstance(value, np.ndarray) and value.dtype != object:
        digest = hashlib.sha256(value.tobytes()).hexdigest()[:16]
        return f"array({value.dtype}, shape={value.shape}, sha256={digest})"
    if type(value) in (list, tuple):
        return f"[{', '.join(map(describe, value))}]"
    if type(value) is dict:
        return "{" + ", ".join(f"{describe(k)}: {describe(v)}" for k, v in value.items()) + "}"
    if type(value) in (set, frozenset):
        return "{" + ", ".join(sorted(map(describe, value))) + "}"
    if callable(getattr(value, "get_params", None)) and hasattr(value, "set_params"):
        # An estimator's repr is abridged, and depends on the display settings.
        settings = ", ".join(f"{k}={describe(v)}" for k, v in value.get_params(deep=False).items())
        return f"{type(value).__qualname__}({settings})"
    return _ADDRESS.sub("", repr(plain(value))).replace("__mp_main__", "__main__")

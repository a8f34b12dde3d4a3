"""Optuna's paths to names that tune keeps in one module."""

import sys
from collections.abc import Iterable, Mapping
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any


def add_submodules(home: str, layout: Mapping[str, Iterable[str]]) -> None:
    """Make each `home.path` importable. It looks up its names in `home` when they are used."""
    for path, names in layout.items():
        module = module_from_spec(ModuleSpec(f"{home}.{path}", None, is_package=True))
        vars(module)["__getattr__"] = partial(_look_up, home, module.__name__, tuple(names))
        sys.modules[module.__name__] = module
        parent, _, child = module.__name__.rpartition(".")
        setattr(sys.modules[parent], child, module)


def _look_up(home: str, module: str, names: tuple[str, ...], name: str) -> Any:
    if name not in names:
        raise no_attribute(module, name)
    return getattr(sys.modules[home], name)


def no_attribute(module: str, name: str) -> AttributeError:
    """The error that a module's `__getattr__` owes for a name that it lacks."""
    return AttributeError(f"module {module!r} has no attribute {name!r}")

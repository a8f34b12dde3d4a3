"""The private paths that the first release's pickles name."""

import sys
from types import ModuleType

from . import distributions, importance, pruners, samplers, storages, study, trial
from ._engine.engine import Engine
from ._engine.strategy import Strategy
from ._engine.writer import HistoryWriter
from .distributions._declared import search_space
from .distributions._stored_names import RELEASED_PATHS
from .storages._rdb import reopen
from .study import Study
from .trial import Trial


def keep_released_paths() -> None:
    """Let `pickle` find each of the core's classes and functions where it was then."""
    packages = distributions, importance, pruners, samplers, storages, study, trial
    today = {name: member for package in packages for name, member in vars(package).items()}
    today["search_space"] = search_space
    paths = {
        f"{module}.{name}": today[name]
        for module, names in RELEASED_PATHS.items()
        if module.startswith("tune_core.")
        for name in names.split()
    }
    paths |= {
        "tune_core._engine.Engine": Engine,
        "tune_core._engine.Strategy": Strategy,
        "tune_core._ledger.Ledger": HistoryWriter,
        "tune_core._trial._rejoin": _rejoin,
        "tune_core.storages._rdb._reopen": reopen,
    }
    for path, member in paths.items():
        module, _, name = path.rpartition(".")
        setattr(sys.modules.setdefault(module, ModuleType(module)), name, member)


def _rejoin(owner: Study, engine: Engine, number: int) -> Trial:
    return Trial(owner, engine, engine.history.trials[number])

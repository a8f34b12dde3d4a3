"""The samplers, and the protocol for writing one."""

from typing import Any

from .._extras import import_extra
from .._history import History
from .._record import Proposal, TrialRecord
from .._sampling.grid import GridSampler
from .._sampling.protocol import BaseSampler, Search
from .._sampling.qmc import QMCSampler
from .._sampling.uniform import RandomSampler

__all__ = [
    "BaseSampler",
    "GridSampler",
    "History",
    "Proposal",
    "QMCSampler",
    "RandomSampler",
    "Search",
    "TrialRecord",
]


def __getattr__(name: str) -> Any:
    if name == "TPESampler":
        hint = 'That adds the tune-tpe-rs wheel. Without it, pass sampler="random".'
        return import_extra("tune_tpe_rs", "tpe", hint).TPESampler
    hint = " Wrap Optuna's in tune_core.interop.from_optuna_sampler." * name.endswith("Sampler")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}.{hint}")

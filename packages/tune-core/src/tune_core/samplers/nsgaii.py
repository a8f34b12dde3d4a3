"""Optuna's crossovers and mutations, for its genetic samplers. Needs the `optuna` extra."""

from typing import Any

from .._extras import import_extra
from .._submodules import no_attribute

__all__: list[str] = []


def __getattr__(name: str) -> Any:
    if name.endswith(("Crossover", "Mutation")):
        return getattr(import_extra("optuna.samplers.nsgaii", "optuna"), name)
    raise no_attribute(__name__, name)

"""How an enqueued value is read under the distribution that the objective then asks with."""

import warnings
from typing import Any

from .._model.history import History
from .._model.record import TrialRecord
from ..distributions import BaseDistribution, Categorical
from ..distributions._identity import Described, identity


def read_enqueued(
    history: History, trial: TrialRecord, name: str, distribution: BaseDistribution, keep_type: bool
) -> tuple[Any, bool]:
    """The value's code, or None if it lies outside; and whether it must be kept verbatim too."""
    value = trial.fixed_params[name]
    code = _code(history, trial, name, distribution)
    if code is None and Described.is_within(value):
        raise ValueError(
            f"{name!r}: the enqueued {value!r} was stored as a description, and the objective "
            "does not offer it as a choice."
        )
    if code is None and not keep_type:
        warnings.warn(
            f"{name!r}: the enqueued value {value!r} lies outside {distribution}. "
            "It is used as given.",
            stacklevel=5,
        )
    verbatim = code is None or (
        keep_type
        and type(value) in (int, float)
        and type(value) is not type(distribution.decode(code))
    )
    return code, verbatim


def _code(history: History, trial: TrialRecord, name: str, distribution: BaseDistribution) -> Any:
    value = trial.fixed_params[name]
    code = distribution.encode(value)
    if not isinstance(distribution, Categorical):
        return code
    if code is None and type(value) in (int, float):
        # A frame or JSON turns the choice 32 into 32.0.
        twins = (c for c in distribution.choices if type(c) in (int, float) and c == value)
        return distribution.encode(next(twins, value))
    # Among choices that look alike, only the first try knows which one a retry means.
    number = trial.system_attrs.get("retry_of", len(history.trials))
    for first in history.trials[number : number + 1]:
        if name in first.codes and identity(first.param(name)) == identity(value):
            return first.code_in(name, distribution)
    return code

"""Values, distributions and trials as JSON. Reading builds plain data and runs nothing.

None, booleans, numbers, strings and lists stand for themselves. Everything else is an object with
one key, which names its type.
"""

import base64
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

import numpy as np

from .._checks import plain
from .._identity import Described, describe
from .._record import TrialRecord, TrialState
from .._suggesting import shared_float, shared_int
from ..distributions import BaseDistribution, Categorical, Float, Int

_ARRAY_KINDS = "biufU"
_DICT_FIELDS = ("verbatim", "intermediate_values", "constraints", "user_attrs", "system_attrs")


def encode(value: Any, on_loss: Callable[[Any], object] = lambda value: None) -> Any:
    """JSON-ready data. What is not plain data is passed to `on_loss` and then described."""
    value = plain(value)
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind in (list, tuple, set, frozenset):
        items = [encode(item, on_loss) for item in value]
        return items if kind is list else {kind.__name__: items}
    if isinstance(value, dict):
        return {"dict": [[encode(k, on_loss), encode(v, on_loss)] for k, v in value.items()]}
    if kind is bytes:
        return {"bytes": base64.b64encode(value).decode()}
    if kind is date or (kind is datetime and value.tzinfo is None):
        return {kind.__name__: value.isoformat()}
    if kind is np.ndarray and value.dtype.kind in _ARRAY_KINDS:
        return {"array": [value.dtype.str, value.shape, base64.b64encode(value.tobytes()).decode()]}
    if kind is not Described:
        on_loss(value)
    return {"described": describe(value)}


def decode(data: Any) -> Any:
    """The inverse of `encode`."""
    if type(data) is list:
        return [decode(item) for item in data]
    if type(data) is not dict:
        return data
    ((tag, content),) = data.items()
    return _READERS[tag](decode(content))


def _array(content: list[Any]) -> Any:
    dtype, shape, data = content
    if np.dtype(dtype).kind not in _ARRAY_KINDS:
        raise ValueError(f"an array of {dtype}")
    return np.frombuffer(base64.b64decode(data), dtype).reshape(shape).copy()


_READERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": dict,
    "bytes": base64.b64decode,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "array": _array,
    "described": Described,
}


def encode_distribution(distribution: BaseDistribution) -> list[Any]:
    """A distribution's kind, then its arguments."""
    if isinstance(distribution, Categorical):
        return ["categorical", *map(encode, distribution.choices)]
    assert isinstance(distribution, Float | Int)
    kind = "float" if isinstance(distribution, Float) else "int"
    return [kind, distribution.low, distribution.high, distribution.log, distribution.step]


def decode_distribution(data: list[Any]) -> BaseDistribution:
    """The inverse of `encode_distribution`."""
    kind, *arguments = data
    if kind == "categorical":
        return Categorical(decode(arguments))
    build: Callable[..., BaseDistribution] = {"float": shared_float, "int": shared_int}[kind]
    return build(*arguments)


def encode_trial(
    trial: TrialRecord, refer: Callable[[str, BaseDistribution], Any]
) -> dict[str, Any]:
    """A whole trial. `refer` gives what stands for a distribution."""
    return {
        "number": trial.number,
        "state": trial.state.name,
        "started": trial.started,
        "ended": trial.ended,
        "owner": trial.owner,
        "values": trial.values,
        "params": [[n, refer(n, trial.distributions[n]), code] for n, code in trial.codes.items()],
    } | {f: encode(held) for f in _DICT_FIELDS if (held := getattr(trial, f))}


def decode_trial(data: dict[str, Any], look_up: Callable[[Any], BaseDistribution]) -> TrialRecord:
    """The inverse of `encode_trial`."""
    return TrialRecord(
        data["number"],
        TrialState[data["state"]],
        data["started"],
        data["ended"],
        data["owner"],
        codes={name: code for name, _, code in data["params"]},
        distributions={name: look_up(reference) for name, reference, _ in data["params"]},
        values=None if data["values"] is None else tuple(data["values"]),
        **{field: decode(data[field]) for field in _DICT_FIELDS if field in data},
    )

"""Carrying users' objects between processes, whether or not they can be pickled."""

import pickle
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ..distributions import BaseDistribution
from ..storages._codec import decode, decode_distribution, encode, encode_distribution

Dumps = Callable[[Any], bytes]


class Parcel(NamedTuple):
    """An object, pickled, and as plain data and descriptions in case that does not arrive."""

    pickled: bytes | None
    plain: Any
    is_distribution: bool

    @classmethod
    def of(cls, value: Any, dumps: Dumps) -> "Parcel":
        """Wrap `value`."""
        pickled = None
        with suppress(Exception):  # pickling raises whatever the object's own code does
            pickled = dumps(value)
        if isinstance(value, BaseDistribution):
            return cls(pickled, encode_distribution(value), True)
        return cls(pickled, encode(value), False)

    def open(self) -> Any:
        """The object, or else the nearest thing to it."""
        if self.pickled is not None:
            with suppress(Exception):
                return pickle.loads(self.pickled)
        return decode_distribution(self.plain) if self.is_distribution else decode(self.plain)


def pack(values: Mapping[str, Any], dumps: Dumps) -> dict[str, Parcel]:
    """Wrap each value apart, so that one that cannot be pickled spoils no other."""
    return {key: Parcel.of(value, dumps) for key, value in values.items()}


def unpack(parcels: Mapping[str, Parcel]) -> dict[str, Any]:
    """The inverse of `pack`."""
    return {key: parcel.open() for key, parcel in parcels.items()}

"""The pruners, which stop unpromising trials early."""

from ._nop import NopPruner
from ._protocol import BasePruner

__all__ = ["BasePruner", "NopPruner"]

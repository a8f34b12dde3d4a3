"""The kinds of trial."""

from .._model.record import TrialState
from ._base import BaseTrial
from ._create import create_trial
from ._frozen import FixedTrial, FrozenTrial
from ._live import Trial

__all__ = ["BaseTrial", "FixedTrial", "FrozenTrial", "Trial", "TrialState", "create_trial"]

"""The kinds of trial."""

from ._frozen import FixedTrial, FrozenTrial, create_trial
from ._record import TrialState
from ._suggesting import BaseTrial
from ._trial import Trial

__all__ = ["BaseTrial", "FixedTrial", "FrozenTrial", "Trial", "TrialState", "create_trial"]

"""An ask-tell core for hyperparameter tuning. Names follow Optuna's wherever it has the feature."""

from . import distributions, exceptions, logging, pruners, samplers, study, terminator, trial
from .distributions import Categorical, Float, Int
from .exceptions import TrialPruned
from .study import Study, create_study
from .trial import Trial, create_trial

__all__ = [
    "Categorical",
    "Float",
    "Int",
    "Study",
    "Trial",
    "TrialPruned",
    "create_study",
    "create_trial",
    "distributions",
    "exceptions",
    "logging",
    "pruners",
    "samplers",
    "study",
    "terminator",
    "trial",
]

"""An ask-tell core for hyperparameter tuning. Names follow Optuna's wherever it has the feature."""

from . import (
    distributions,
    exceptions,
    importance,
    interop,
    logging,
    pruners,
    samplers,
    storages,
    study,
    terminator,
    trial,
    visualization,
)
from ._search_space import search_space
from .distributions import Categorical, Float, Int
from .exceptions import TrialPruned
from .study import Study, copy_study, create_study, delete_study, get_all_study_names, load_study
from .trial import Trial, create_trial

__version__ = "0.1.0"

__all__ = [
    "Categorical",
    "Float",
    "Int",
    "Study",
    "Trial",
    "TrialPruned",
    "copy_study",
    "create_study",
    "create_trial",
    "delete_study",
    "distributions",
    "exceptions",
    "get_all_study_names",
    "importance",
    "interop",
    "load_study",
    "logging",
    "pruners",
    "samplers",
    "search_space",
    "storages",
    "study",
    "terminator",
    "trial",
    "visualization",
]

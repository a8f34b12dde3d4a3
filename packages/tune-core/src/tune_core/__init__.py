"""An ask-tell core for hyperparameter tuning. Names follow Optuna's wherever it has the feature."""

from . import (
    _legacy,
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
from .distributions import Categorical, Float, Int
from .distributions._declared import search_space
from .exceptions import TrialPruned
from .study import Study, copy_study, create_study, delete_study, get_all_study_names, load_study
from .trial import Trial, create_trial

_legacy.keep_released_paths()
# Pickles name a class or function by its module, and only the public ones are sure to stay.
for _package in distributions, importance, pruners, samplers, storages, study, trial:
    for _name in _package.__all__:
        if callable(_member := getattr(_package, _name)):
            _member.__module__ = _package.__name__
distributions.Described.__module__ = distributions.__name__
search_space.__module__ = __name__

__version__ = "0.2.0"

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

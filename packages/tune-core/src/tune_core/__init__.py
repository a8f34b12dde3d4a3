"""An ask-tell core for hyperparameter tuning. Names follow Optuna's wherever it has the feature."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import (
    _legacy,
    _submodules,
    artifacts,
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
from .exceptions import TrialPruned
from .search_space import search_space
from .study import (
    Study,
    copy_study,
    create_study,
    delete_study,
    get_all_study_names,
    get_all_study_summaries,
    load_study,
)
from .trial import Trial, create_trial

if _TYPE_CHECKING:
    from . import integration
else:

    def __getattr__(name: str) -> object:
        # On first use, as tools that search every loaded module would set off its imports.
        if name != "integration":
            raise _submodules.no_attribute(__name__, name)
        return _import_module(f"{__name__}.{name}")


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
    "artifacts",
    "copy_study",
    "create_study",
    "create_trial",
    "delete_study",
    "distributions",
    "exceptions",
    "get_all_study_names",
    "get_all_study_summaries",
    "importance",
    "integration",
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

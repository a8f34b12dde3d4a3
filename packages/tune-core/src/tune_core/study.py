"""Studies, under the submodule that Optuna has them in."""

from ._budget import MaxTrialsCallback
from ._catalogue import copy_study, create_study, delete_study, get_all_study_names, load_study
from ._direction import StudyDirection
from ._study import Study

__all__ = [
    "MaxTrialsCallback",
    "Study",
    "StudyDirection",
    "copy_study",
    "create_study",
    "delete_study",
    "get_all_study_names",
    "load_study",
]

"""Studies, under the submodule that Optuna has them in."""

from ._catalogue import create_study
from ._direction import StudyDirection
from ._study import Study

__all__ = ["Study", "StudyDirection", "create_study"]

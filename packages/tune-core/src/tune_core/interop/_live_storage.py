"""A tune database behind Optuna's storage interface, for reading alone."""

import copy
import itertools
import threading
from collections.abc import Container
from contextlib import suppress
from typing import Any, NoReturn

from optuna.storages import BaseStorage
from optuna.study import StudyDirection
from optuna.study._frozen import FrozenStudy
from optuna.trial import FrozenTrial, TrialState

from ..exceptions import StorageInternalError
from ..storages import RDBStorage
from ..study import get_all_study_names, load_study
from ._live_study import TRIAL_IDS_OF_A_STUDY, LiveStudy

READ_ONLY = "tune-study dashboard only looks at studies, and cannot change them."


class LiveStorage(BaseStorage):
    """Each look reads what is new. A study that is made again under its name gets a new id."""

    def __init__(self, storage: RDBStorage) -> None:
        self._storage = storage
        self._lock = threading.RLock()
        self._studies: dict[str, LiveStudy] = {}
        self._ids = itertools.count()

    def get_all_studies(self) -> list[FrozenStudy]:
        with self._lock:
            known, names = dict(self._studies), get_all_study_names(self._storage)
            studies = []
            for name in names:
                with suppress(KeyError):  # it has just been deleted
                    studies.append(self._current(name, known.get(name)))
            self._studies = {study.study_name: self._studies[study.study_name] for study in studies}
            return studies

    def _current(self, name: str, live: LiveStudy | None) -> FrozenStudy:
        if live is not None:
            with suppress(StorageInternalError):
                return live.frozen()
        study = load_study(study_name=name, storage=self._storage, read_only=True)
        self._studies[name] = LiveStudy(study, next(self._ids))
        return self._studies[name].frozen()

    def _live(self, study_id: int) -> LiveStudy:
        return {live.study_id: live for live in self._studies.values()}[study_id]

    def _study(self, study_id: int) -> FrozenStudy:
        with self._lock:
            return self._live(study_id).frozen()

    def get_study_id_from_name(self, study_name: str) -> int:
        with self._lock:
            return self._studies[study_name].study_id

    def get_study_name_from_id(self, study_id: int) -> str:
        return self._study(study_id).study_name

    def get_study_directions(self, study_id: int) -> list[StudyDirection]:
        return self._study(study_id).directions

    def get_study_user_attrs(self, study_id: int) -> dict[str, Any]:
        return self._study(study_id).user_attrs

    def get_study_system_attrs(self, study_id: int) -> dict[str, Any]:
        return self._study(study_id).system_attrs

    def get_all_trials(
        self, study_id: int, deepcopy: bool = True, states: Container[TrialState] | None = None
    ) -> list[FrozenTrial]:
        with self._lock:
            trials = self._live(study_id).trials()
        trials = [trial for trial in trials if states is None or trial.state in states]
        return copy.deepcopy(trials) if deepcopy else trials

    def get_trial(self, trial_id: int) -> FrozenTrial:
        study_id, number = divmod(trial_id, TRIAL_IDS_OF_A_STUDY)
        trials = self.get_all_trials(study_id, deepcopy=False)
        if number >= len(trials):
            raise KeyError(trial_id)
        return trials[number]

    def best_trials(self, study_id: int) -> list[FrozenTrial]:
        """What tune's `Study` calls best."""
        with self._lock:
            return self._live(study_id).best_trials()

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise StorageInternalError(READ_ONLY)

    create_new_study = delete_study = set_study_user_attr = set_study_system_attr = _refuse
    create_new_trial = set_trial_param = set_trial_state_values = _refuse
    set_trial_intermediate_value = set_trial_user_attr = set_trial_system_attr = _refuse

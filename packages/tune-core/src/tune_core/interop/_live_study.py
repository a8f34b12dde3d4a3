"""A tune study as Optuna's trials, kept current. A finished trial is translated once."""

import sys
from functools import lru_cache
from typing import Any

from optuna.distributions import CategoricalDistribution
from optuna.study import StudyDirection
from optuna.study._frozen import FrozenStudy

from .._analysis.levels import is_number
from .._analysis.text import json_ready, label, labels
from .._analysis.trials import best_of
from .._model.record import DIRECTORY_KEY, TrialRecord
from ..distributions import Categorical, Float, Int
from ..study import Study
from ._vocabulary import (
    METRIC_NAMES,
    TheirDistribution,
    TheirTrial,
    are_plain_choices,
    their_distribution,
    their_trial,
)

TRIAL_IDS_OF_A_STUDY = 10**9


class LiveStudy:
    """Callers take turns.

    Attributes:
        study_id: Optuna's name for the study.
    """

    def __init__(self, study: Study, study_id: int) -> None:
        self.study_id = study_id
        self._study = study
        self._trials: list[TheirTrial] = []
        self._unfinished: list[int] = []
        self._history = study._history()

    def frozen(self) -> FrozenStudy:
        """The study's name, directions and attributes. It raises if the study is gone."""
        history = self._study._history()
        names = history.system_attrs.get("metric_names")
        return FrozenStudy(
            history.study_name,
            None,
            json_ready(history.user_attrs),
            {METRIC_NAMES: names} if names else {},
            self.study_id,
            directions=[StudyDirection[direction.name] for direction in history.directions],
        )

    def trials(self) -> list[TheirTrial]:
        """Every trial as it now stands."""
        records = self._study._history().trials
        stale = [*self._unfinished, *range(len(self._trials), len(records))]
        for number in stale:
            self._trials[number : number + 1] = [self._translated(records[number])]
        self._unfinished = [n for n in stale if not records[n].state.is_finished()]
        return list(self._trials)

    def best_trials(self) -> list[TheirTrial]:
        """The best among the feasible trials, of which the dashboard itself takes no account."""
        trials = self.trials()
        return [trials[record.number] for record in best_of(self._history)]

    def _translated(self, record: TrialRecord) -> TheirTrial:
        params = {name: shown for name in record.codes if (shown := _param(record, name))}
        trial = their_trial(record, params)
        trial._trial_id += self.study_id * TRIAL_IDS_OF_A_STUDY
        # The dashboard shows no system attributes, and takes constraints as a list of finite ones.
        notes, most = record.system_attrs, sys.float_info.max
        trial.user_attrs = json_ready(
            {key: notes[key] for key in ("fail_reason", DIRECTORY_KEY) if key in notes}
            | record.user_attrs
        )
        trial.system_attrs = {"fixed_params": json_ready(dict(record.fixed_params))}
        if record.constraints:
            values = record.constraints.values()
            trial.system_attrs["constraints"] = [max(-most, min(each, most)) for each in values]
        return trial


def _param(record: TrialRecord, name: str) -> tuple[Any, TheirDistribution] | None:
    """Optuna's value and distribution. None for an enqueued value that has no place on its axis."""
    ours, code, value = record.distributions[name], record.codes[name], record.param(name)
    if isinstance(ours, Categorical):
        theirs = _choices(ours)
        if code is None:
            theirs = CategoricalDistribution(labels([*theirs.choices, label(value)]))
        return theirs.choices[-1 if code is None else code], theirs
    assert isinstance(ours, Float | Int)
    return (value, _range(ours)) if is_number(value) and (value > 0 or not ours.log) else None


_range = lru_cache(maxsize=4096)(their_distribution)


@lru_cache(maxsize=4096)
def _choices(ours: Categorical) -> CategoricalDistribution:
    return CategoricalDistribution(
        ours.choices if are_plain_choices(ours.choices) else labels(ours.choices)
    )

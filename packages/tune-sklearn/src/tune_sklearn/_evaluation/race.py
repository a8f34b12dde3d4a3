"""Drops a candidate whose first folds are worse than the best candidate's on the same folds."""

import math
from collections.abc import Callable

import numpy as np

from tune_core.pruners import BasePruner
from tune_core.samplers import History, TrialRecord
from tune_core.trial import TrialState

# In standard errors. A candidate that is dropped in error would have won by little.
_BENEFIT_OF_THE_DOUBT = 0.5
_RECENT = 10


class FoldRace(BasePruner):
    """For a search that reports the mean score of the folds so far."""

    def start(self, history: History) -> Callable[[TrialRecord], bool]:
        cursor = history.cursor()
        complete: list[TrialRecord] = []

        def judge(trial: TrialRecord) -> bool:
            complete.extend(t for t in cursor.read() if t.state is TrialState.COMPLETE)
            if (best := history.best) is None:
                return False
            step = max(trial.intermediate_values)
            lead = best.intermediate_values.get(step, -math.inf) - trial.intermediate_values[step]
            # How far the lead at this step has been from the final one, for earlier rivals.
            slips = [
                _shift(t, step) - _shift(best, step) for t in complete[-_RECENT:] if t is not best
            ]
            error = math.sqrt(np.mean(np.square(slips))) if slips else abs(_shift(best, step)) / 2
            return not lead <= _BENEFIT_OF_THE_DOUBT * np.nan_to_num(error)

        return judge


def _shift(trial: TrialRecord, step: int) -> float:
    return trial.intermediate_values.get(step, math.nan) - (trial.values or (math.nan,))[0]

"""A study's values and parameters as positions on an axis."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._checks import check_text
from ..._direction import StudyDirection
from ..._record import TrialRecord, TrialState
from ..._results import Levels, Target, chosen_names, is_number, records, target_values
from ..._study import Study
from ...distributions import Float, Int
from ._canvas import AS_WRITTEN, colouring, name_axis, shortened

OBJECTIVE = "Objective Value"
Floats = NDArray[np.float64]

_MAX_TICKS = 20
_MAX_TICK_CHARACTERS = 24


class Outcomes:
    """The complete trials with a finite value, and the failed ones.

    Attributes:
        sign: -1 if the values are the objective's and it is maximised, else 1.
    """

    def __init__(self, study: Study, target: Target | None, target_name: str) -> None:
        trials = records(study)
        self._complete = [trial for trial in trials if trial.state is TrialState.COMPLETE]
        self.failed = [trial for trial in trials if trial.state is TrialState.FAIL]
        self.name, self.sign = check_text("target_name", target_name), 1
        if target is not None:
            values = target_values(self._complete, target)
        elif len(study.directions) > 1:
            raise ValueError(
                "With several objectives, say what to show: target=lambda trial: trial.values[0]."
            )
        else:
            values = [trial.values[0] for trial in self._complete if trial.values]
            self.name = objective_names(study, target_name)[0]
            self.sign = -1 if study.direction is StudyDirection.MAXIMIZE else 1
        self.trials = [t for t, v in zip(self._complete, values, strict=True) if math.isfinite(v)]
        self.values = np.array(list(filter(math.isfinite, values)))
        self.numbers = np.array([trial.number for trial in self.trials], int)
        self.feasible = np.array([trial.feasible for trial in self.trials], bool)

    def names(self, params: Sequence[str] | None, limit: int) -> list[str]:
        """The parameters to show; none if there are no trials."""
        names = chosen_names(self._complete, params) if self.trials else []
        if len(names) > limit:
            raise ValueError(
                f"This plot shows {limit} parameters at most, not {len(names)}. Choose with params."
            )
        return names

    def colours(self) -> Any:
        """A colouring of the values, dark for the best."""
        low, high = self.values.min(), self.values.max()
        pad = 0 if low < high else max(abs(low) / 10, 0.1)
        return colouring(low - pad, high + pad, "viridis" if self.sign > 0 else "viridis_r")


def objective_names(study: Study, target_name: str) -> list[str]:
    """What to call each objective."""
    if study.metric_names is not None and target_name == OBJECTIVE:
        return study.metric_names
    count = len(study.directions)
    return [target_name] if count == 1 else [f"{target_name} {index}" for index in range(count)]


class Scale:
    """An axis for one parameter: linear, logarithmic, or a row of labels at 0, 1, 2 and so on."""

    def __init__(self, name: str, trials: Sequence[TrialRecord]) -> None:
        self.name = name
        having = [trial for trial in trials if name in trial.codes]
        distributions = {trial.distributions[name] for trial in having}
        ranges = [each for each in distributions if isinstance(each, Float | Int)]
        values = [trial.param(name) for trial in having]
        numeric = len(ranges) == len(distributions) and all(map(is_number, values))
        self.levels = None if numeric else Levels(name, having)
        self.log = numeric and min(values, default=0) > 0 and all(each.log for each in ranges)
        self.whole = numeric and all(isinstance(each, Int) for each in ranges)

    def positions(self, trials: Sequence[TrialRecord]) -> Floats:
        """Where each trial lies, or NaN if it lacks the parameter."""
        name = self.name
        place = self.levels.index if self.levels else lambda trial: trial.param(name)
        return np.array([place(t) if name in t.codes else math.nan for t in trials], float)

    def labelled_levels(self) -> dict[int, str]:
        """As many of the categories' labels as can be read, by position."""
        labels = self.levels.labels if self.levels else []
        shown = range(0, len(labels), len(labels) // _MAX_TICKS + 1)
        return {index: shortened(labels[index], _MAX_TICK_CHARACTERS) for index in shown}

    def dress(self, axes: Any, side: str) -> None:
        """Set up the "x" or "y" side of `axes` for this parameter."""
        axis = getattr(axes, f"{side}axis")
        name_axis(axis, self.name)
        if self.levels:
            ticks = self.labelled_levels()
            slanted = side == "x" and len(ticks) * max(map(len, ticks.values())) > 24
            style = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
            axis.set_ticks(list(ticks), list(ticks.values()), **style, **AS_WRITTEN)
            axes.set(**{f"{side}lim": (-0.5, len(self.levels.labels) - 0.5)})
        elif self.log:
            axes.set(**{f"{side}scale": "log"})
        elif self.whole:
            axes.locator_params(side, integer=True, min_n_ticks=1)

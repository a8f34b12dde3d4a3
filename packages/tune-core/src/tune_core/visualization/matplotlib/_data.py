"""A study's values and parameters as positions on an axis."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._analysis.trials import Levels, Target, chosen_names, is_number, records, target_values
from ..._model.direction import StudyDirection
from ..._model.record import TrialRecord, TrialState
from ..._validation import check_text
from ...distributions import Float, Int
from ...study import Study
from ._canvas import AS_WRITTEN, NO_TRIALS, colouring, name_axis, shortened

OBJECTIVE = "Objective Value"
Floats = NDArray[np.float64]

_MAX_TICKS = 20
_MAX_TICK_CHARACTERS = 24


def drawable(value: Any) -> bool:
    """Whether `value` is a number that an axis can span. Near the largest float none can."""
    return is_number(value) and abs(value) <= 1e300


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
        self.trials = [t for t, v in zip(self._complete, values, strict=True) if drawable(v)]
        self.values = np.array(list(filter(drawable, values)))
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

    def why_blank(self) -> str:
        """What is lacking, if `names` gives none."""
        return "No parameters to show" if self.trials else NO_TRIALS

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
        numbers = set(filter(is_number, values))
        # An enqueued None has no place among numbers. It is left out if they are too many to label.
        numeric = len(ranges) == len(distributions) and (
            all(map(is_number, values)) or len(numbers) > _MAX_TICKS
        )
        self.levels = None if numeric else Levels(name, having)
        self._extremes = float(min(numbers, default=0)), float(max(numbers, default=0))
        self.log = numeric and self._extremes[0] > 0 and all(each.log for each in ranges)
        self.whole = numeric and all(isinstance(each, Int) for each in ranges)

    def positions(self, trials: Sequence[TrialRecord]) -> Floats:
        """Where each trial lies, or NaN if it lacks the parameter."""
        return np.array(list(map(self._position, trials)), float)

    def _position(self, trial: TrialRecord) -> Any:
        if self.name not in trial.codes:
            return math.nan
        if self.levels:
            return self.levels.index(trial)
        return value if drawable(value := trial.param(self.name)) else math.nan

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
            low, high = np.log10(self._extremes).clip(-300, 300)
            if vast := max(-low, high) > 100:  # matplotlib's own margins and ticks would overflow
                axes.set(**{f"{side}lim": (10 ** (low - 1), 10 ** (high + 1))})
            axes.set(**{f"{side}scale": "log"})
            if vast:
                axis.set_ticks(10 ** np.linspace(low, high, 5).round())
                axis.set_ticks([], minor=True)
        elif self.whole:
            axes.locator_params(side, integer=True, min_n_ticks=1)

"""Reading a trial's reports, and deciding at which steps to judge it."""

import math
from collections.abc import Iterable
from itertools import filterfalse

from .._model.direction import StudyDirection
from .._model.history import History
from .._model.record import TrialRecord


def loss_sign(history: History) -> float:
    """The factor that turns a reported value into a loss."""
    return (
        -1.0
        if history.directions[history.reported_objective or 0] is StudyDirection.MAXIMIZE
        else 1.0
    )


def least_loss(values: Iterable[float], sign: float) -> float:
    """The best of `values` as a loss. NaN only if there is nothing else."""
    best = min if sign > 0 else max
    return sign * best(filterfalse(math.isnan, values), default=math.nan)


def step_due(trial: TrialRecord, n_warmup_steps: int, interval_steps: int) -> int | None:
    """The trial's last step, if it is past the warm-up and the first of its interval."""
    steps = trial.intermediate_values
    last = max(steps, default=-1)
    if last < n_warmup_steps:
        return None
    opening = last - (last - n_warmup_steps) % interval_steps
    if opening < last and any(map(range(opening, last).__contains__, reversed(steps))):
        return None
    return last

"""A line for each trial, and on a terminal a bar under them."""

import math
import time
from datetime import timedelta

from ..._model.record import TrialState
from ...study import Study
from ...trial import FrozenTrial
from .. import terminal
from ..trials import in_a_line
from .resuming import ResumingEngine

_BAR_WIDTH = 20


class Progress:
    """A callback. It counts the study's trials, those of earlier and other runners too."""

    def __init__(self, engine: ResumingEngine) -> None:
        self._engine = engine
        self._start, self._n_at_start = time.monotonic(), engine.n_done()
        self._draw()

    def __call__(self, study: Study, trial: FrozenTrial) -> None:
        if trial.state is not TrialState.FAIL:  # which `optimize` has logged
            terminal.say(in_a_line(trial._record, self._engine.history))
        self._draw()

    def _draw(self) -> None:
        done, total, best = self._engine.n_done(), self._engine.total, self._engine.history.best
        taken = time.monotonic() - self._start
        parts = [f"{done:,} trials", _clock(taken)]
        if done < total < math.inf:
            bar = "#" * int(_BAR_WIDTH * done / total)
            parts[0] = f"[{bar:-<{_BAR_WIDTH}}] {done:,}/{total:,}"
            if done > self._n_at_start:
                parts[1] += f", {_clock(taken / (done - self._n_at_start) * (total - done))} left"
        if best is not None and best.values is not None:
            parts.append(f"best {best.values[0]:.6g} (trial {best.number})")
        terminal.set_status("  ".join(parts))


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(min(seconds, 1e9))))

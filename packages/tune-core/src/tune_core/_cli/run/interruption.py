"""Ctrl-C, SIGTERM and a closed terminal, as a flag that the trials in flight look at."""

import signal
from types import FrameType
from typing import Any, Self


class Interruption:
    """While it is entered, a signal raises nothing, so no program is ever left half started.

    A second Ctrl-C makes it urgent, and a third kills this process.

    Attributes:
        cause: The first signal, if one has come.
        is_urgent: Whether programs should get no time to save their work.
    """

    def __init__(self) -> None:
        self.cause: signal.Signals | None = None
        self.is_urgent = False
        self._before: dict[signal.Signals, Any] = {}

    def __enter__(self) -> Self:
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                self._before[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _note(self, number: int, frame: FrameType | None) -> None:
        if self.cause is None:
            self.cause = signal.Signals(number)
        elif number == signal.SIGINT:
            self.is_urgent = True
            signal.signal(signal.SIGINT, signal.SIG_DFL)

    def check(self) -> None:
        """Raise what marks a trial as interrupted, if a signal has come."""
        if self.cause is not None:
            raise KeyboardInterrupt(f"{self.cause.name}. The next run tries it again.")

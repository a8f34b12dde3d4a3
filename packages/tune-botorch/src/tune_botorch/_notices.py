"""Tells the user when a trial is not chosen in the way that they asked for."""

from collections.abc import Iterable

from tune_core.logging import get_logger
from tune_core.samplers import TrialRecord

_logger = get_logger("tune_core.botorch")


class Notices:
    """Logs one warning for each cause, at the first trial that it affects."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def without_model(
        self,
        trial: TrialRecord,
        cause: str,
        names: Iterable[str] = (),
        error: Exception | None = None,
    ) -> None:
        """The independent sampler draws these parameters of `trial`, or else all of them."""
        listed = ", ".join(map(repr, names))
        what = f"has {listed} drawn" if listed else "is drawn"
        outcome = f"{what} without the model, falling back on the independent sampler"
        self._say(trial, outcome, cause, error)

    def not_replayed(self, trial: TrialRecord, cause: str, error: Exception | None = None) -> None:
        """With `compat`, the default's search chooses `trial`."""
        self._say(trial, "cannot be replayed, and is chosen as without compat", cause, error)

    def _say(self, trial: TrialRecord, outcome: str, cause: str, error: Exception | None) -> None:
        if cause not in self._said:
            self._said.add(cause)
            detail = "" if error is None else f" ({error!r})"
            _logger.warning(
                "Trial %d %s: %s%s. BoTorchSampler says this only once.",
                trial.number,
                outcome,
                cause,
                detail,
            )

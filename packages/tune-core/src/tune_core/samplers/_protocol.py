"""What a study asks of a sampler."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from .._model.history import History
from .._model.record import Proposal, TrialRecord, TrialState
from ..distributions import BaseDistribution


class Search(ABC):
    """A sampler at work on one study.

    The study may discard it at any time (on pickling, or after an exception in it) and start
    another, which must go on alike. So what cannot be rebuilt from the history belongs in a trial's
    `system_attrs`. Calls never overlap, even with `n_jobs`. On an executor, or with `draws_ahead`,
    it may be asked for a parameter before the objective asks, or in vain.
    """

    def propose(self, trial: TrialRecord) -> Proposal | None:
        """Choose several parameters together.

        Called once a trial, at its first parameter that is neither enqueued nor single-valued. A
        proposed code is used if the objective asks for the name with a range that holds it.
        """
        return None

    def propose_batch(
        self, trials: Sequence[TrialRecord], space: Mapping[str, BaseDistribution]
    ) -> Sequence[Proposal] | None:
        """One proposal for each trial of `Study.ask_batch`, or None to sample them in turn."""
        return None

    @abstractmethod
    def draw(self, trial: TrialRecord, name: str, distribution: BaseDistribution) -> Any:
        """The code for a parameter that no proposal covers: a float, an int or a choice's index."""

    def confirm(
        self, trial: TrialRecord, name: str, distribution: BaseDistribution, code: Any
    ) -> Any:
        """Have the last word on a drawn or proposed code, where the values can be counted.

        Other threads and processes learn of the code before they choose, unless the trial already
        has a continuous parameter. So this is the place to step aside from a configuration that is
        taken. Be quick.
        """
        return code

    def after_trial(
        self, trial: TrialRecord, state: TrialState, values: Sequence[float] | None
    ) -> Mapping[str, float] | None:
        """Act just before a trial's end is recorded. Return any constraints to add to it."""
        return None

    def exhausted(self) -> bool:
        """Whether nothing is left to try, which ends `optimize`."""
        return False


class BaseSampler(ABC):
    """A sampler's settings. The state of its work on a study lives in a `Search`."""

    seed: int | None = None
    """If None, the study's `random_state` is used, or else fresh entropy."""
    compat: str | None = None
    """The reference whose sequential runs this sampler replays, if any."""
    draws_ahead: bool = False
    """Whether a stored study may draw parameters before they are asked for, which saves commits.

    Set it if a draw that goes unused changes no later one.
    """

    @abstractmethod
    def start(self, history: History, seed: int) -> Search:
        """Begin work on a study, which may already hold trials. `history` stays current."""

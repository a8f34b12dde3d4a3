"""Running an objective once, and saying how it ended."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._record import TrialRecord, TrialState
from .._trial import Trial
from .._values import objective_values
from ..exceptions import StorageInternalError, TrialPruned

Objective = Callable[[Trial], Any]


class Outcome(NamedTuple):
    """How a trial ended, and the exception if the objective raised one."""

    state: TrialState
    values: tuple[float, ...] | None = None
    fail_reason: str | None = None
    error: BaseException | None = None
    fatal: bool = False

    def in_words(self, trial: TrialRecord) -> str:
        """For a message about an outcome that could not be stored."""
        ending = f"{self.state.name}{'' if self.values is None else f' {list(self.values)}'}"
        return f"Trial {trial.number} with {trial.params} ended {ending}, which was not stored."

    def is_caught(self, catch: tuple[type[BaseException], ...]) -> bool:
        """Whether `catch` lets the search go on. It never covers a fault of the machinery."""
        fatal = self.fatal or isinstance(self.error, StorageInternalError)
        return not fatal and isinstance(self.error, catch)


def evaluate(objective: Objective, trial: Trial, n_objectives: int) -> Outcome:
    """Call the objective. Nothing that it raises escapes."""
    try:
        returned = objective(trial)
    except TrialPruned:
        return Outcome(TrialState.PRUNED)
    except BaseException as error:
        return failure(error)
    return told(returned, None, n_objectives)


def told(values: Any, state: Any, n_objectives: int) -> Outcome:
    """The outcome that the arguments of `Study.tell` describe."""
    if state is None or state == TrialState.COMPLETE:
        try:
            return Outcome(TrialState.COMPLETE, objective_values(values, n_objectives))
        except ValueError as problem:
            if state is not None:
                raise
            return Outcome(TrialState.FAIL, None, str(problem))
    if state not in (TrialState.PRUNED, TrialState.FAIL):
        raise ValueError(f"state must be TrialState.COMPLETE, PRUNED or FAIL, got {state!r}.")
    if values is not None:
        raise ValueError(f"A trial told as {state} takes no values, got {values!r}.")
    return Outcome(TrialState(state), None, "It was told so." if state == TrialState.FAIL else None)


def failure(error: BaseException) -> Outcome:
    """The outcome of a trial that ended in `error`."""
    name, message = type(error).__qualname__, str(error)
    return Outcome(TrialState.FAIL, None, f"{name}: {message}" if message else name, error)

"""What a sampler is given, for code that holds a study or a trial instead."""

from typing import Any

from ..._model.record import TrialRecord


def record_of(trial: Any) -> TrialRecord:
    """The record behind a `Trial` or a `FrozenTrial`. It is not to be changed."""
    record: TrialRecord = trial._record
    return record


def seed_of(study: Any) -> int | None:
    """A study's `random_state`, or the seed that it has drawn for lack of one. None until then."""
    seed: int | None = study._engine.strategy.seed
    return seed

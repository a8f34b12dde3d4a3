"""The default search: keyed randomness, a model for each branch, and no repeats."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from tune_core.distributions import BaseDistribution
from tune_core.samplers import History, Proposal, TrialRecord
from tune_core.samplers.toolkit import KeyedStream, NoRepeats
from tune_core.trial import TrialState

from ._coordinates import Coordinates, Space
from ._groups import Groups
from ._native import Model, Ranking
from ._search import MAX_CACHED_MODELS, Settings, TPESearch, add_to_ranking

# A branch or a new range has a short start-up of its own.
_TRIALS_BEFORE_MODELLING = 5


class _GroupModel:
    """Models some parameters on the trials that have them, which are ranked among themselves."""

    def __init__(
        self, space: Space, history: History, stream: KeyedStream, settings: Settings, joint: bool
    ) -> None:
        self._history = history
        self._coordinates = Coordinates(space, compat=False)
        self._ranking = Ranking(len(history.directions))
        self._cursor = history.cursor()
        self._trials_lacking = max(1, min(settings.n_startup_trials, _TRIALS_BEFORE_MODELLING))
        n_candidates = settings.n_ei_candidates
        names, ranges = list(space), self._coordinates.ranges
        parts = [slice(None)] if joint else [slice(i, i + 1) for i in range(len(names))]
        self._factors = [
            (part, Model(ranges[part], n_candidates), stream.bits(0, f"tpe:{names[part][0]}"))
            for part in parts
        ]
        self._last_question: object = None
        self._last_answer: dict[str, Any] = {}

    def sample(
        self, number: int, others: Sequence[TrialRecord], fresh: bool
    ) -> dict[str, Any] | None:
        """The codes for trial `number`, or None if too few trials have had these parameters."""
        self._catch_up()
        if self._trials_lacking > 0:
            return None
        running = [
            (other.number, point)
            for other in others
            if (point := self._coordinates.point(other, whole=False))
        ]
        # A branch's parameters are asked for one by one, and share the answer.
        question = number, self._cursor.position, running, fresh
        if question != self._last_question:
            positions: list[float] = []
            for part, model, key in self._factors:
                busy = running and [(n, point[part]) for n, point in running]
                positions += model.propose(self._ranking, busy, key, number, fresh)
            self._last_question, self._last_answer = question, self._coordinates.codes(positions)
        return self._last_answer

    def _catch_up(self) -> None:
        for trial in self._cursor.read():
            if trial.interrupted:
                continue
            # A trial that was cut short still speaks for the parameters that it reached.
            if point := self._coordinates.point(trial, whole=trial.state is TrialState.COMPLETE):
                self._trials_lacking -= 1
                add_to_ranking(self._ranking, trial, self._history)
                for part, model, _ in self._factors:
                    model.observe(trial.number, point[part])


class DefaultSearch(TPESearch):
    """Every draw is a function of the seed, the trial's number and the history."""

    def __init__(self, history: History, seed: int, settings: Settings) -> None:
        super().__init__(history, seed, settings, None)
        self._no_repeats = None if settings.allow_repeats else NoRepeats(history)
        self._groups = Groups()
        stream, joint = KeyedStream(seed), self._joint

        def model(space: Space) -> _GroupModel:
            return _GroupModel(space, history, stream, settings, joint)

        self._model_of_group = lru_cache(MAX_CACHED_MODELS)(lambda group: model(group.space))
        self._model_of_newcomer = lru_cache(MAX_CACHED_MODELS)(lambda name, d: model({name: d}))

    def _take_in(self, trial: TrialRecord) -> None:
        if trial.state is TrialState.COMPLETE:
            self._groups.add(trial.distributions)

    def propose(self, trial: TrialRecord) -> Proposal | None:
        if self._is_starting_up() or (group := self._groups.shared) is None:
            return None
        # A proposal would hold a parameter to its old range. Once the trial before has shown a new
        # one, `draw` is left to see what is asked for.
        before = self._history.trials[trial.number - 1].distributions
        if before != group.space and any(before.get(n, d) != d for n, d in group.space.items()):
            return None
        # Only a candidate that is a whole configuration can be known for a repeat.
        fresh = self._no_repeats is not None and self._joint and self._groups.is_static
        model = self._model_of_group(group)
        codes = model.sample(trial.number, self._running_beside(trial), fresh)
        return None if codes is None else Proposal(group.space, codes)

    def draw(self, trial: TrialRecord, name: str, distribution: BaseDistribution) -> Any:
        if not self._is_starting_up():
            if group := self._groups.of(name, distribution):
                model = self._model_of_group(group)
            else:
                model = self._model_of_newcomer(name, distribution)
            codes = model.sample(trial.number, self._running_beside(trial), False)
            if codes is not None:
                return codes[name]
        return self._random.draw(trial, name, distribution)

    def confirm(
        self, trial: TrialRecord, name: str, distribution: BaseDistribution, code: Any
    ) -> Any:
        return (
            code
            if self._no_repeats is None
            else self._no_repeats.confirm(trial, name, distribution, code)
        )

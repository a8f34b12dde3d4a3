"""Joins a history to a sampler and a pruner: the steps of one trial, safe across threads."""

import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from .. import samplers
from .._model.outcome import Outcome
from .._model.record import Proposal, TrialRecord, TrialState
from .._model.values import constraint_entry
from ..distributions import BaseDistribution, Categorical
from ..exceptions import UpdateFinishedTrialError
from ..samplers import BaseSampler, Search
from .enqueued import read_enqueued
from .strategy import Strategy
from .writer import HistoryWriter, TrialField, finished_error

NO_PROPOSAL = Proposal({}, {})
_RUNNING = TrialState.RUNNING


class Engine:
    """The work behind `Study` and `Trial`."""

    def __init__(self, writer: HistoryWriter, strategy: Strategy) -> None:
        self.writer = writer
        self.history = writer.history
        self.lock = writer.lock
        self.strategy = strategy
        self.categoricals: dict[str, Categorical] = {}
        self.late: dict[int, TrialRecord] = {}
        self.restart()

    def restart(self) -> None:
        """Forget the sampler's and the pruner's working state."""
        self._search: Search | None = None
        self._judge: Callable[[TrialRecord], bool] | None = None

    def sampler(self) -> BaseSampler:
        """The sampler, with the default built now if need be."""
        if self.strategy.sampler is None:
            self.strategy.sampler = samplers.TPESampler()
        return self.strategy.sampler

    def search(self) -> Search:
        """The sampler at work. Callers hold the lock."""
        if self._search is None:
            self._search = self.start_search()
        return self._search

    def start_search(self) -> Search:
        """Set the sampler to work."""
        sampler, strategy = self.sampler(), self.strategy
        if strategy.seed is None:
            strategy.seed = secrets.randbits(32)
        return sampler.start(self.history, strategy.seed if sampler.seed is None else sampler.seed)

    def consult(self, question: Callable[[Search], Any]) -> Any:
        """Put a question to the sampler. An exception may leave it half updated, so drops it."""
        with self.lock:
            try:
                return question(self.search())
            except BaseException:
                self._search = None
                raise

    def begin(self, owner: str | None) -> TrialRecord | None:
        """Start a trial. For an `owner`, only if one is enqueued or the sampler has any left."""
        with self.lock:
            if self._search is None:
                self.search()  # one that cannot start leaves no trial behind
            number = self.writer.begin(owner, None if owner is None else self.exhausted)
            return None if number is None else self.history.trials[number]

    def exhausted(self) -> bool:
        """Whether there is neither an enqueued trial nor anything that the sampler has left."""
        try:
            return not self.history.waiting and (self._search or self.search()).exhausted()
        except BaseException:
            self._search = None
            raise

    def sample(self, trial: TrialRecord, name: str, distribution: BaseDistribution) -> Any:
        """Choose and record the code of a new parameter. Kept flat: every `suggest` runs it."""
        with self.lock:
            if trial.state is not _RUNNING:
                raise finished_error(trial)
            size = distribution.size
            if size == 1:
                code = distribution.code_at_rank(0)
                self.writer.set_param(trial, name, distribution, code)
                return code
            search = self._search or self.search()
            try:
                proposal = trial.proposal
                if proposal is None:
                    proposal = trial.proposal = search.propose(trial) or NO_PROPOSAL
                code = proposal.codes.get(name)
                if code is not None and proposal.space[name] is not distribution:
                    code = distribution.recode(code, proposal.space[name])
                if code is None:
                    code = search.draw(trial, name, distribution)
                if size is None:
                    if not distribution.low <= code <= distribution.high:  # type: ignore[attr-defined]
                        raise self._outside(name, distribution, code)
                    code = float(code)
                    self.writer.set_param(trial, name, distribution, code)
                    return code
                return self.writer.atomically(
                    partial(self._confirm, search, trial, name, distribution, code)
                )
            except BaseException:
                self._search = None
                raise

    def _confirm(
        self,
        search: Search,
        trial: TrialRecord,
        name: str,
        distribution: BaseDistribution,
        drawn: Any,
    ) -> Any:
        confirmed = search.confirm(trial, name, distribution, drawn)
        code = distribution.checked_code(confirmed)
        if code is None:
            raise self._outside(name, distribution, confirmed)
        self.writer.set_param(trial, name, distribution, code)
        return code

    def _outside(self, name: str, distribution: BaseDistribution, code: Any) -> ValueError:
        sampler = type(self.sampler()).__name__
        return ValueError(f"{name!r}: {sampler} gave the code {code!r}, outside {distribution}.")

    def plan_batch(self, trials: Sequence[TrialRecord], space: Mapping[str, Any]) -> None:
        """Let the sampler choose for several trials at once."""
        proposals = self.consult(lambda search: search.propose_batch(trials, space))
        if proposals is not None:
            for trial, proposal in zip(trials, proposals, strict=True):
                trial.proposal = proposal

    def impose(
        self, trial: TrialRecord, name: str, distribution: BaseDistribution, keep_type: bool
    ) -> None:
        """Record an enqueued value as a parameter, even one outside the distribution."""
        code, verbatim = read_enqueued(self.history, trial, name, distribution, keep_type)

        def record() -> None:
            if trial.state is not _RUNNING:
                raise finished_error(trial)
            if verbatim:
                self.writer.write(("entry", trial, "verbatim", name, trial.fixed_params[name]))
            self.writer.set_param(trial, name, distribution, code)

        with self.lock:
            self.writer.atomically(record)

    def set_entry(self, trial: TrialRecord, field: TrialField, key: Any, value: Any) -> None:
        """Record one entry in one of a running trial's dicts."""
        with self.lock:
            try:
                if trial.state is not _RUNNING:
                    raise finished_error(trial)
                self.writer.write(("entry", trial, field, key, value))
            except UpdateFinishedTrialError:
                if not trial.given_up:
                    raise
                getattr(self.late_record(trial), field)[key] = value

    def late_record(self, trial: TrialRecord) -> TrialRecord:
        """Collects what a trial goes on to record after it was wrongly given up for dead."""
        return self.late.setdefault(trial.number, trial.copy())

    def should_prune(self, trial: TrialRecord) -> bool:
        """Ask the pruner."""
        with self.lock:
            self.writer.refresh()
            if trial.given_up:
                return False
            if trial.state is not _RUNNING:
                raise finished_error(trial)
            # Put back only after it has answered, so that an exception drops it.
            judge, self._judge = self._judge or self.strategy.pruner.start(self.history), None
            verdict = bool(judge(trial))
            self._judge = judge
            self.writer.keep_notes(trial)
            return verdict

    def finish(self, trial: TrialRecord, outcome: Outcome) -> None:
        """End a running trial. Its result is recorded even if the sampler then raises."""
        state, values, fail_reason, failure = outcome[:4]
        with self.lock:
            if trial.state is not _RUNNING:
                raise finished_error(trial)
            if state is TrialState.PRUNED and trial.intermediate_values:
                last = trial.intermediate_values[max(trial.intermediate_values)]
                values = (last,) if last == last else None
            try:
                # With the default sampler, telling must not need the TPE wheel.
                if self.strategy.sampler is not None:
                    added = (self._search or self.search()).after_trial(trial, state, values)
                    for key, value in added.items() if added else ():
                        self.writer.write(
                            ("entry", trial, "constraints", *constraint_entry(key, value))
                        )
            except BaseException:
                self._search = None
                raise
            finally:
                self.writer.write(
                    ("finish", trial, state, values, fail_reason, time.time(), failure)
                )

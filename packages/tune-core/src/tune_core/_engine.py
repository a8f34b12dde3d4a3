"""Joins a ledger to a sampler and a pruner: the steps of one trial, safe across threads."""

import secrets
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from . import pruners, samplers
from ._checks import check_seed
from ._identity import Described, identity
from ._ledger import Ledger, TrialField, finished_error
from ._record import Proposal, TrialRecord, TrialState
from ._values import constraint_entry
from .distributions import BaseDistribution, Categorical
from .exceptions import UpdateFinishedTrialError
from .pruners import BasePruner
from .samplers import BaseSampler, RandomSampler, Search

NO_PROPOSAL = Proposal({}, {})
_RUNNING = TrialState.RUNNING


def check_sampler(sampler: Any, random_state: int | None) -> BaseSampler | None:
    """`sampler` as an object; None stands for TPE, whose wheel is imported only when needed."""
    if isinstance(sampler, BaseSampler):
        if None not in (sampler.seed, random_state) and sampler.seed != random_state:
            raise ValueError(
                f"random_state={random_state} and the sampler's seed={sampler.seed} disagree. "
                "Give one of them."
            )
        return sampler
    if sampler is None or sampler == "tpe":
        return None
    if sampler == "random":
        return RandomSampler()
    raise (ValueError if isinstance(sampler, str) else TypeError)(
        f"sampler must be 'tpe', 'random' or a tune sampler, got {sampler!r}. "
        "Wrap one of Optuna's in tune_core.interop.from_optuna_sampler."
    )


def check_pruner(pruner: Any) -> BasePruner:
    """`pruner`, or the default for None."""
    if pruner is None:
        return pruners.MedianPruner()
    if not isinstance(pruner, BasePruner):
        raise TypeError(f"pruner must be one of tune_core.pruners, got {pruner!r}.")
    return pruner


class Strategy:
    """How a study samples and prunes. It is checked before a storage is touched."""

    def __init__(self, sampler: Any, pruner: Any, random_state: Any) -> None:
        self.seed = check_seed("random_state", random_state)
        self.sampler = check_sampler(sampler, self.seed)
        self.pruner = check_pruner(pruner)


class Engine:
    """The work behind `Study` and `Trial`."""

    def __init__(self, ledger: Ledger, strategy: Strategy) -> None:
        self.ledger = ledger
        self.history = ledger.history
        self.lock = ledger.lock
        self.strategy = strategy
        self.categoricals: dict[str, Categorical] = {}
        self.late: dict[int, TrialRecord] = {}
        self.restart()

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.ledger, self.strategy)

    def restart(self) -> None:
        """Forget the sampler's and the pruner's caches."""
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
            search = self._search or self.search()  # one that cannot start leaves no trial behind
            may_run_out = owner is not None and type(search).exhausted is not Search.exhausted
            return self.ledger.begin(owner, self.exhausted if may_run_out else None)

    def exhausted(self) -> bool:
        """Whether there is neither an enqueued trial nor anything that the sampler has left."""
        return not self.history.waiting and self.consult(lambda search: search.exhausted())

    def sample(self, trial: TrialRecord, name: str, distribution: BaseDistribution) -> Any:
        """Choose and record the code of a new parameter. Kept flat: every `suggest` runs it."""
        with self.lock:
            if trial.state is not _RUNNING:
                raise finished_error(trial)
            size = distribution.size
            if size == 1:
                code = distribution._nth(0)
                self.ledger.set_param(trial, name, distribution, code)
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
                    self.ledger.set_param(trial, name, distribution, code)
                    return code
                return self.ledger.atomically(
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
        code = distribution._checked(confirmed)
        if code is None:
            raise self._outside(name, distribution, confirmed)
        self.ledger.set_param(trial, name, distribution, code)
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
        value = trial.fixed_params[name]
        code = self._enqueued_code(trial, name, distribution)
        if code is None and Described.is_within(value):
            raise ValueError(
                f"{name!r}: the enqueued {value!r} was stored as a description, and the objective "
                "does not offer it as a choice."
            )
        if code is None and not keep_type:
            warnings.warn(
                f"{name!r}: the enqueued value {value!r} lies outside {distribution}. "
                "It is used as given.",
                stacklevel=4,
            )
        verbatim = code is None or (
            keep_type
            and type(value) in (int, float)
            and type(value) is not type(distribution.decode(code))
        )

        def record() -> None:
            if trial.state is not _RUNNING:
                raise finished_error(trial)
            if verbatim:
                self.ledger.set_entry(trial, "verbatim", name, value)
            self.ledger.set_param(trial, name, distribution, code)

        with self.lock:
            self.ledger.atomically(record)

    def _enqueued_code(self, trial: TrialRecord, name: str, distribution: BaseDistribution) -> Any:
        value = trial.fixed_params[name]
        code = distribution.encode(value)
        if not isinstance(distribution, Categorical):
            return code
        if code is None and type(value) in (int, float):
            # A frame or JSON turns the choice 32 into 32.0.
            twins = (c for c in distribution.choices if type(c) in (int, float) and c == value)
            return distribution.encode(next(twins, value))
        # Among choices that look alike, only the first try knows which one a retry means.
        number = trial.system_attrs.get("retry_of", len(self.history.trials))
        for first in self.history.trials[number : number + 1]:
            if name in first.codes and identity(first.param(name)) == identity(value):
                return first.code_in(name, distribution)
        return code

    def set_entry(self, trial: TrialRecord, field: TrialField, key: Any, value: Any) -> None:
        """Record one entry in one of a running trial's dicts."""
        with self.lock:
            try:
                if trial.state is not _RUNNING:
                    raise finished_error(trial)
                self.ledger.set_entry(trial, field, key, value)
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
            self.ledger.refresh()
            if trial.given_up:
                return False
            if trial.state is not _RUNNING:
                raise finished_error(trial)
            # Put back only after it has answered, so that an exception drops it.
            judge, self._judge = self._judge or self.strategy.pruner.start(self.history), None
            verdict = bool(judge(trial))
            self._judge = judge
            self.ledger.keep_system_attrs(trial)
            return verdict

    def finish(
        self,
        trial: TrialRecord,
        state: TrialState,
        values: tuple[float, ...] | None = None,
        fail_reason: str | None = None,
    ) -> None:
        """End a running trial. Its result is recorded even if the sampler then raises."""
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
                        self.ledger.set_entry(trial, "constraints", *constraint_entry(key, value))
            except BaseException:
                self._search = None
                raise
            finally:
                self.ledger.finish(trial, state, values, fail_reason)

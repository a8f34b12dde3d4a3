"""Samples a trial's parameters before its objective runs, by guessing what that will ask."""

from typing import Any, NamedTuple

from ..._engine.forecast import START, Forecast, Question, after
from ..._model.history import History
from ..._model.record import Proposal, TrialRecord
from ...samplers import Search


class Presample(NamedTuple):
    """A code for every name that the study knows, and the path expected through them."""

    proposal: Proposal
    path: list[tuple[str, Any]]
    """Names and codes in the expected order of asking, which the sampler has confirmed."""


class Presampler:
    """Samples for a worker, which may have no history to sample from."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._forecast = Forecast(history)

    def sample(self, search: Search, trial: TrialRecord) -> Presample:
        """Make a dry run of `trial`, and leave the expected path as its proposal."""
        self._forecast.catch_up()
        joint = trial.proposal = search.propose(trial) or Proposal({}, {})
        try:
            self._walk(search, trial, joint)
        finally:
            path, space = trial.codes, trial.distributions
            trial.codes, trial.distributions = {}, {}
        codes = {name: code for name, code in path.items() if code is not None}
        expected = Proposal(dict(space), dict(codes))
        # Optuna's hooks may read the trial's earlier values, which off the path are unknown.
        known = {} if search._has_hooks else self._history.distributions
        for name, distribution in {**known, **joint.space}.items():
            code = None if name in path else self._draw(search, trial, joint, (name, distribution))
            if code is not None:
                space[name], codes[name] = distribution, code
        codes = {name: code for name, code in codes.items() if space[name].size != 1}
        trial.proposal = expected if path else joint
        return Presample(Proposal(space, codes), list(path.items()))

    def _walk(self, search: Search, trial: TrialRecord, joint: Proposal) -> None:
        context = START
        while question := self._forecast.question(context):
            name, distribution = question
            if name in trial.codes:
                return
            code = self._draw(search, trial, joint, question)
            if name not in trial.fixed_params:
                if code is None:
                    return
                if distribution.size not in (None, 1):
                    code = search.confirm(trial, name, distribution, code)
            trial.distributions[name], trial.codes[name] = distribution, code
            context = after(context, name, distribution, code)

    def _draw(self, search: Search, trial: TrialRecord, joint: Proposal, question: Question) -> Any:
        """The code that the trial would get, or None to leave it to the worker."""
        name, distribution = question
        if name in trial.fixed_params:
            return distribution.encode(trial.fixed_params[name])
        if name in joint.codes:
            return distribution.recode(joint.codes[name], joint.space[name])
        if name in self._forecast.varying:
            return None  # a draw from the wrong range would be biased
        if distribution.size == 1:
            return distribution.code_at_rank(0)
        try:
            return search.draw(trial, name, distribution)
        except ValueError:
            return None  # the worker meets this refusal if the objective does ask

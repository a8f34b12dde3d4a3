"""The running trial that an objective receives."""

import warnings
from datetime import datetime
from typing import Any

from ._checks import check_text
from ._engine import Engine
from ._record import TrialRecord
from ._suggesting import BaseTrial, check_repeated
from ._values import constraint_entry, detached, report_entry
from .distributions import BaseDistribution


class Trial(BaseTrial):
    """One evaluation of the objective. `Study.ask` and `Study.optimize` make these."""

    def __init__(self, study: Any, engine: Engine, record: TrialRecord) -> None:
        self.study = study
        self._engine = engine
        self._record = record
        self._fixed = record.fixed_params
        self._categoricals = engine.categoricals

    def __reduce__(self) -> tuple[Any, ...]:
        return _rejoin, (self.study, self._engine, self.number)

    def _suggest(self, name: str, distribution: BaseDistribution, keep_type: bool) -> Any:
        record = self._record
        if type(name) is not str:
            name = check_text("a parameter's name", name)
        if name in record.codes:
            check_repeated(name, record.distributions[name], distribution)
        elif name in self._fixed:
            self._engine.impose(record, name, distribution, keep_type)
        else:
            return distribution.decode(self._engine.sample(record, name, distribution))
        return record.param(name)

    def report(self, value: float, step: int) -> None:
        self._check_one_objective("report")
        step, value = report_entry(step, value)
        if step in self._record.intermediate_values:
            warnings.warn(f"step {step} was already reported: {value!r} is ignored.", stacklevel=2)
        else:
            self._engine.set_entry(self._record, "intermediate_values", step, value)

    def should_prune(self) -> bool:
        self._check_one_objective("should_prune")
        return self._engine.should_prune(self._record)

    def _check_one_objective(self, method: str) -> None:
        if len(self._engine.history.directions) > 1:
            raise NotImplementedError(f"Trial.{method} needs a study with one objective.")

    def set_user_attr(self, key: str, value: Any) -> None:
        self._engine.set_entry(self._record, "user_attrs", check_text("key", key), detached(value))

    def set_constraint(self, key: str, value: float) -> None:
        key, value = constraint_entry(key, value)
        if key in self._record.constraints:
            warnings.warn(f"constraint {key!r} is already set: {value!r} is ignored.", stacklevel=2)
        else:
            self._engine.set_entry(self._record, "constraints", key, value)

    @property
    def number(self) -> int:
        """The trial's place in its study, from 0."""
        return self._record.number

    @property
    def params(self) -> dict[str, Any]:
        """The values suggested so far."""
        return self._record.params

    @property
    def distributions(self) -> dict[str, BaseDistribution]:
        """The distribution of each value suggested so far."""
        return dict(self._record.distributions)

    @property
    def user_attrs(self) -> dict[str, Any]:
        """A copy of what `set_user_attr` has kept."""
        return {key: detached(value) for key, value in self._record.user_attrs.items()}

    @property
    def constraints(self) -> dict[str, float]:
        """The constraints set so far."""
        return dict(self._record.constraints)

    @property
    def datetime_start(self) -> datetime:
        """When the trial began, in local time."""
        return datetime.fromtimestamp(self._record.started or 0.0)

    def __repr__(self) -> str:
        return f"Trial(number={self.number}, params={self.params})"


def _rejoin(study: Any, engine: Engine, number: int) -> Trial:
    return Trial(study, engine, engine.history.trials[number])

"""What every way of judging importance has in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from .._analysis.trials import Target
from ..study import Study


class BaseImportanceEvaluator(ABC):
    """A method for `get_param_importances`. Subclass it to supply your own."""

    @abstractmethod
    def evaluate(
        self, study: Study, params: Sequence[str] | None = None, *, target: Target | None = None
    ) -> dict[str, float]:
        """`get_param_importances`, not normalised."""


def shares(importances: dict[str, float]) -> dict[str, float]:
    """The importances scaled to a sum of 1; equal if all are 0."""
    total = sum(importances.values())
    return {name: v / total if total else 1 / len(importances) for name, v in importances.items()}

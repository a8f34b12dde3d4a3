"""scikit-learn's own fit callbacks (`set_callbacks`), which it has from version 1.9."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

_Method = TypeVar("_Method", bound=Callable[..., Any])

try:
    from sklearn.callback import CallbackSupportMixin, with_callbacks
except ImportError:

    class CallbackSupportMixin:  # type: ignore[no-redef]
        """scikit-learn 1.8 has no callbacks."""

    def with_callbacks(method: _Method) -> _Method:
        """scikit-learn 1.8 has no callbacks to tear down."""
        return method


__all__ = ["CallbackSupportMixin", "FitCallbacks", "with_callbacks"]


@dataclass(frozen=True)
class FitCallbacks:
    """One task in the tree that the callbacks see. With no context, it does nothing."""

    search: Any = None
    context: Any = None

    @classmethod
    def of(cls, search: Any, n_tasks: int) -> "FitCallbacks":
        """The root task of a search's `fit`."""
        if not hasattr(search, "_skl_callbacks"):
            return cls()
        return cls(search, search._init_callback_context(max_subtasks=n_tasks))

    def subtask(self, name: str, n_tasks: int | None = 0) -> "FitCallbacks":
        """The next task within this one, which itself has at most `n_tasks`."""
        if self.context is None:
            return self
        return FitCallbacks(
            self.search, self.context.subcontext(task_name=name, max_subtasks=n_tasks)
        )

    @contextmanager
    def task(
        self, X: Any = None, y: Any = None, params: Mapping[str, Any] = {}, model: Any = None
    ) -> Iterator[None]:
        """Announce the task's beginning and end, and hand the callbacks on to `model`."""
        if self.context is None:
            yield
            return
        weights = params.get("sample_weight")
        metadata = None if weights is None else {"sample_weight": weights}
        news = {"estimator": self.search, "X": X, "y": y, "metadata": metadata}
        with nullcontext() if model is None else self.context.propagate_callback_context(model):
            self.context.call_on_fit_task_begin(**news)
            try:
                yield
            finally:
                self.context.call_on_fit_task_end(**news)

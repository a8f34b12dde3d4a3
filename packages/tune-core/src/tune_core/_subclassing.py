"""Tells whether a class is Optuna's, or is written to Optuna's interface or to tune's."""

import inspect
from collections.abc import Mapping


def comes_from_optuna(kind: type, base_name: str) -> bool:
    """Whether `kind` derives from Optuna's class of that name. Optuna is not imported."""
    return any(
        each.__name__ == base_name and each.__module__.startswith("optuna.")
        for each in kind.__mro__
    )


def own_hooks(kind: type, base: type, n_arguments: Mapping[str, int]) -> list[str]:
    """The hooks that `kind` defines in place of those of `base`, given what Optuna passes each."""
    return [
        name
        for name, count in n_arguments.items()
        if getattr(kind, name) is not getattr(base, name) and _is_a_hook(kind, name, count)
    ]


def _is_a_hook(kind: type, name: str, n_arguments: int) -> bool:
    """A helper may share a hook's name, as `prune(self, trial)` does."""
    method = getattr(kind, name)
    takes_self = not isinstance(inspect.getattr_static(kind, name), staticmethod | classmethod)
    try:
        bound = inspect.signature(method).bind(*[None] * (takes_self + n_arguments))
    except (TypeError, ValueError):
        return False
    return list(bound.arguments)[takes_self : takes_self + 1] != ["trial"]


def prefer_later_bases(kind: type, base: type, names: Mapping[str, int]) -> None:
    """Keep the default hooks of `base` from hiding methods of the bases that are listed after it.

    In `class Mine(BaseSampler, Search)`, `after_trial` must remain that of `Search`.
    """
    later = kind.__mro__[kind.__mro__.index(base) + 1 :]
    for name in names:
        hidden = next((vars(each)[name] for each in later if name in vars(each)), None)
        if hidden is not None and getattr(kind, name) is getattr(base, name):
            setattr(kind, name, hidden)

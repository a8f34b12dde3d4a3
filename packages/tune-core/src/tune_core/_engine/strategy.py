"""A study's choice of sampler, pruner and seed."""

from typing import Any

from .._validation import check_seed
from ..pruners import BasePruner, MedianPruner
from ..samplers import BaseSampler, RandomSampler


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
        return MedianPruner()
    if not isinstance(pruner, BasePruner):
        raise TypeError(f"pruner must be one of tune_core.pruners, got {pruner!r}.")
    return pruner


class Strategy:
    """How a study samples and prunes. It is checked before a storage is touched."""

    def __init__(self, sampler: Any, pruner: Any, random_state: Any) -> None:
        self.seed = check_seed("random_state", random_state)
        self.sampler = check_sampler(sampler, self.seed)
        self.pruner = check_pruner(pruner)

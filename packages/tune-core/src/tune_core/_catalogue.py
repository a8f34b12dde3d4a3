"""Creating, finding, copying and deleting studies."""

from collections.abc import Sequence
from typing import Any

from ._direction import Direction, check_directions
from ._engine import Engine, Strategy
from ._history import new_history
from ._ledger import Ledger
from ._study import Study
from .pruners import BasePruner
from .samplers import BaseSampler


def create_study(
    *,
    sampler: BaseSampler | str | None = None,
    pruner: BasePruner | None = None,
    study_name: str | None = None,
    direction: Direction | None = None,
    directions: Sequence[Direction] | None = None,
    random_state: Any = None,
) -> Study:
    """A new study, which minimises unless told otherwise."""
    if direction is None and directions is None:
        direction = "minimize"
    history = new_history(study_name, check_directions(direction, directions))
    return Study._over(Engine(Ledger(history), Strategy(sampler, pruner, random_state)))

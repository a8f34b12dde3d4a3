"""Hyperband (Li et al., 2018): several ladders of successive halving, from eager to lenient."""

import math
import zlib
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate

from .._checks import check_int
from .._history import History
from .._record import TrialRecord
from ._ladder import FullLength, Ladder, check_resource
from ._protocol import BasePruner


class HyperbandPruner(BasePruner):
    """Deals the trials into brackets, each a successive halving that starts one rung later.

    A trial's bracket follows from its number and the study's name, if it was given one.

    Args:
        min_resource: The step of the lowest rung.
        max_resource: How many steps a full trial takes. "auto" learns it from the first complete
            trial, and prunes nothing before that.
        reduction_factor: How much rarer, and how much longer, each rung is than the one before.
        bootstrap_count: How many trials must have reached a rung before any passes it.
    """

    def __init__(
        self,
        min_resource: int = 1,
        max_resource: int | str = "auto",
        reduction_factor: int = 3,
        bootstrap_count: int = 0,
    ) -> None:
        bootstrap_count = check_int("bootstrap_count", bootstrap_count, 0)
        self.min_resource = check_int("min_resource", min_resource, 1)
        self.max_resource = check_resource(
            "max_resource", max_resource, self.min_resource, bootstrap_count
        )
        self.reduction_factor = check_int("reduction_factor", reduction_factor, 2)
        self.bootstrap_count = bootstrap_count

    def start(self, history: History) -> Callable[[TrialRecord], bool]:
        brackets = _Brackets(self, history)
        ladder = Ladder(history, self.reduction_factor, self.bootstrap_count, brackets)

        def judge(trial: TrialRecord) -> bool:
            if self.max_resource == "auto":
                brackets.length.settle(trial)
            if not brackets.bounds():
                return False
            skipped: int = self.reduction_factor ** brackets(trial.number)
            return ladder.falls(trial, self.min_resource * skipped)

        return judge

    def _bracket(self, history: History) -> Callable[[int], int]:
        return _Brackets(self, history)


class _Brackets:
    """Maps a trial's number to its bracket. All are in the first until "auto" is settled."""

    def __init__(self, pruner: HyperbandPruner, history: History) -> None:
        self._pruner = pruner
        self.length = FullLength(history)
        # A made-up name is random, and would keep a seeded study from repeating.
        self._name = history.study_name.removesuffix(history.study_id)

    def bounds(self) -> tuple[int, ...]:
        """The running sum of the brackets' shares. Empty while there are no brackets."""
        pruner = self._pruner
        if isinstance(pruner.max_resource, int):
            return _bounds(pruner.max_resource / pruner.min_resource, pruner.reduction_factor)
        if (last_step := self.length.settled()) is None:
            return ()
        return _bounds((last_step + 1) / pruner.min_resource, pruner.reduction_factor)

    def __call__(self, number: int) -> int:
        if not (bounds := self.bounds()):
            return 0
        lot = zlib.crc32(f"{self._name}_{number}".encode(errors="surrogatepass"))
        return bisect_right(bounds, lot % bounds[-1])


@lru_cache(maxsize=64)
def _bounds(resource_ratio: float, factor: int) -> tuple[int, ...]:
    """Algorithm 1's number of configurations for each bracket, accumulated."""
    n_brackets = math.floor(math.log(resource_ratio, factor)) + 1
    shares = (math.ceil(n_brackets * factor**s / (s + 1)) for s in reversed(range(n_brackets)))
    return tuple(accumulate(shares))

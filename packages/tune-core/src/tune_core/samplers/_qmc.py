"""Quasi-random search, which covers the space more evenly than independent draws."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._extras import import_extra
from .._model.history import History
from .._model.record import TrialRecord
from .._validation import check_flag, check_seed
from ..distributions import BaseDistribution, Categorical, Float, Int
from ._copies import Copies
from ._protocol import BaseSampler, Search
from .toolkit import Axis

_ROWS = 256
_MIN_WIDTH = 16
_MAX_DIMENSIONS = 16_384


class QMCSampler(BaseSampler):
    """Gives trial `n` the `n`-th point of a low-discrepancy sequence. Needs the `qmc` extra.

    Each name takes the next dimension when it first appears, so conditional and categorical
    parameters are covered too. A Sobol sequence is at its most even after a power of two of trials.

    Args:
        qmc_type: "sobol" or "halton".
        scramble: Randomise the sequence. Without it, trial 0 takes every lower bound.
        seed: Seeds the scrambling. Workers that share a study should share it, or else each
            follows a sequence of its own.
    """

    draws_ahead = True

    def __init__(
        self, *, qmc_type: str = "sobol", scramble: bool = True, seed: int | None = None
    ) -> None:
        if qmc_type not in ("sobol", "halton"):
            raise ValueError(f"qmc_type must be 'sobol' or 'halton', got {qmc_type!r}.")
        import_extra("scipy.stats.qmc", "qmc")
        self.qmc_type = qmc_type
        self.scramble = check_flag("scramble", scramble)
        self.seed = check_seed("seed", seed)

    def start(self, history: History, seed: int) -> Search:
        return _QMCSearch(self, history, seed)

    def __repr__(self) -> str:
        return f"QMCSampler(qmc_type={self.qmc_type!r}, scramble={self.scramble}, seed={self.seed})"


class _QMCSearch(Search):
    def __init__(self, sampler: QMCSampler, history: History, seed: int) -> None:
        self._sampler = sampler
        self._seed = seed
        self._cursor = history.cursor()
        self._dimensions: dict[str, int] = {}
        self._sequences: dict[int, _Sequence] = {}
        self._copies = Copies(history)
        self._last: tuple[TrialRecord | None, int] = None, 0

    def draw(self, trial: TrialRecord, name: str, distribution: BaseDistribution) -> Any:
        if trial is not self._last[0]:
            self._last = trial, self._index(trial) if self._copies.exist() else trial.number
        return self._coordinate(trial, self._last[1], name, distribution)

    def _index(self, trial: TrialRecord) -> int:
        """If a copied trial holds this one's point, take the point that it left unused."""
        index, seen = trial.number, set()
        while index not in seen:
            seen.add(index)
            holder = self._copies.holder(partial(self._coordinate, trial, index))
            index = index if holder is None else holder
        return index

    def _coordinate(
        self, trial: TrialRecord, index: int, name: str, distribution: BaseDistribution
    ) -> Any:
        dimension = self._dimension(trial, name)
        if dimension >= _MAX_DIMENSIONS:
            raise ValueError(f"{name!r}: QMCSampler handles {_MAX_DIMENSIONS:,} names at most.")
        # SciPy's scrambling depends on the width. So a dimension always comes from the same
        # sequence, whatever names turn up later.
        width = max(_MIN_WIDTH, 1 << dimension.bit_length())
        if width not in self._sequences:
            self._sequences[width] = _Sequence(self._sampler, width, self._seed)
        fraction = float(self._sequences[width].point(index)[dimension])
        if isinstance(distribution, Categorical):
            return int(fraction * distribution.size)
        assert isinstance(distribution, Float | Int)
        return Axis.of(distribution).code_at(fraction)

    def _dimension(self, trial: TrialRecord, name: str) -> int:
        """Names are numbered as the finished trials show them, and then as this one does."""
        known = self._dimensions
        for finished in self._cursor.read():
            for new in self._new_names(finished):
                known[new] = len(known)
        return known[name] if name in known else len(known) + len(self._new_names(trial))

    def _new_names(self, trial: TrialRecord) -> list[str]:
        known, distributions = self._dimensions, trial.distributions
        return [name for name in trial.codes if name not in known and distributions[name].size != 1]


class _Sequence:
    """Any point of one of SciPy's engines, generated a block at a time."""

    def __init__(self, sampler: QMCSampler, width: int, seed: int) -> None:
        kind = getattr(import_extra("scipy.stats.qmc", "qmc"), sampler.qmc_type.title())
        generator = np.random.default_rng([seed, width])
        self._engine = kind(width, scramble=sampler.scramble, rng=generator)
        self._blocks: dict[int, NDArray[np.float64]] = {}

    def point(self, index: int) -> NDArray[np.float64]:
        block, row = divmod(index, _ROWS)
        if block not in self._blocks:
            if self._engine.num_generated > block * _ROWS:
                self._engine.reset()
            if skipped := block * _ROWS - self._engine.num_generated:
                self._engine.fast_forward(skipped)
            # Running trials may still read the block before.
            self._blocks = {b: points for b, points in self._blocks.items() if b == block - 1}
            self._blocks[block] = self._engine.random(_ROWS)
        point: NDArray[np.float64] = self._blocks[block][row]
        return point

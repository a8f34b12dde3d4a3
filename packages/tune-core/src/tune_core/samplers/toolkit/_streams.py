"""The two sources of randomness: keyed by trial and name, or one sequence as in Optuna."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from ..._model.history import History
from ..._model.record import TrialRecord

_BLOCK_BITS = 6
_BLOCK = 1 << _BLOCK_BITS
_MAX_CACHED_NAMES = 4096


class KeyedStream:
    """Numbers that depend on the seed, a trial's number and a name, and on no earlier draw."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._blocks: dict[str, tuple[int, list[float]]] = {}

    def fraction(self, number: int, name: str) -> float:
        """A uniform number in [0, 1)."""
        block = number >> _BLOCK_BITS
        cached = self._blocks.get(name)
        if cached is None or cached[0] != block:
            # Hashing for many trials at once takes most of the cost out of a draw.
            words = np.frombuffer(self._bytes("fraction", block, name, 8 * _BLOCK), "<u8")
            if len(self._blocks) > _MAX_CACHED_NAMES:
                self._blocks.clear()
            cached = self._blocks[name] = block, ((words >> 11) * 2.0**-53).tolist()
        return cached[1][number & (_BLOCK - 1)]

    def bits(self, number: int, name: str = "", n_bytes: int = 8) -> int:
        """A uniform integer of `n_bytes` bytes, independent of `fraction`. Good as a seed."""
        return int.from_bytes(self._bytes("bits", number, name, n_bytes))

    def _bytes(self, use: str, number: int, name: str, length: int) -> bytes:
        key = f"{use}:{self._seed}:{number}:{name}".encode(errors="surrogatepass")
        return hashlib.shake_128(key).digest(length)


class ReplayStream:
    """The uniform numbers of `numpy.random.RandomState(seed)`, taken up where the study left off.

    Each trial that draws notes the position under `key`, which should carry a version.
    """

    def __init__(self, seed: int, history: History, key: str) -> None:
        self._key = key
        self._history = history
        self._generator = np.random.RandomState(seed)
        self._position = 0
        self._cursor = history.cursor()
        self._last: TrialRecord | None = None

    def take(self, trial: TrialRecord, count: int) -> NDArray[np.float64]:
        """The next `count` numbers in [0, 1), drawn for `trial`."""
        if trial is not self._last or len(self._history.running) > 1:
            self._last = trial
            self._catch_up()
        self._position = trial.system_attrs[self._key] = self._position + count
        return self._generator.random_sample(count)

    def _catch_up(self) -> None:
        """Skip what earlier runs, or other processes, have taken."""
        trials = *self._cursor.read(), *self._history.running.values()
        taken = max((trial.system_attrs.get(self._key, 0) for trial in trials), default=0)
        for start in range(self._position, taken, 2**20):
            self._generator.random_sample(min(2**20, taken - start))
        self._position = max(self._position, taken)

from collections.abc import Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

@final
class Ranking:
    def __new__(cls, n_objectives: int, compat: bool) -> Ranking: ...
    def add_complete(self, number: int, losses: Sequence[float]) -> None: ...
    def add_pruned(self, number: int, step: float, loss: float) -> None: ...
    def add_curve(self, number: int, reports: Sequence[tuple[float, float]]) -> None: ...
    def add_infeasible(self, number: int, violation: float) -> None: ...
    def add_failed(self, number: int) -> None: ...

@final
class Model:
    def __new__(
        cls, ranges: Sequence[int | tuple[float, float, float, bool]], n_candidates: int
    ) -> Model: ...
    @property
    def n_uniforms(self) -> int: ...
    def observe(self, number: int, positions: Sequence[float]) -> None: ...
    def observe_column(
        self, numbers: NDArray[np.float64], positions: NDArray[np.float64]
    ) -> None: ...
    def observe_excerpt(
        self,
        numbers: NDArray[np.float64],
        positions: NDArray[np.float64],
        ranking: Ranking,
        n_others: int,
    ) -> None: ...
    def propose(
        self,
        ranking: Ranking,
        running: Sequence[tuple[int, Sequence[float]]],
        key: int,
        number: int,
        fresh: bool,
    ) -> list[float]: ...
    def replay(
        self,
        ranking: Ranking,
        running: Sequence[tuple[int, Sequence[float]]],
        uniforms: NDArray[np.float64],
    ) -> list[float]: ...

@final
class Guide:
    def __new__(cls, n_objectives: int) -> Guide: ...
    def add_dimension(
        self, range: int | tuple[float, float, float, bool], frozen: bool
    ) -> None: ...
    def observe(
        self,
        positions: Sequence[float],
        losses: Sequence[float],
        reports: Sequence[tuple[float, float]],
        constraints: Sequence[float],
        failed: bool,
    ) -> None: ...
    def propose(
        self, running: Sequence[Sequence[float]], key: int, number: int, fresh: bool
    ) -> list[float] | None: ...

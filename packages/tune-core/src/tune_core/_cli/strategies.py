"""The samplers and pruners that the command line can name."""

import math
from collections.abc import Callable, Mapping

from .. import pruners, samplers
from .._extras import import_extra
from ..distributions import BaseDistribution
from ..samplers._grid import _MAX_POINTS

Space = Mapping[str, BaseDistribution]


def _grid(space: Space, seed: int) -> samplers.BaseSampler:
    sizes = {name: each.size or 0 for name, each in space.items()}
    for name, size in sizes.items():
        if not size:
            raise ValueError(f"--sampler grid needs a step for {name!r}, as in float:0:1:0.25.")
    if (n_points := math.prod(sizes.values())) > _MAX_POINTS:
        raise ValueError(f"The grid has {n_points:,} points, over the limit of {_MAX_POINTS:,}.")
    grid = {
        name: [each.decode(each.code_at_rank(rank)) for rank in range(sizes[name])]
        for name, each in space.items()
    }
    return samplers.GridSampler(grid, seed)


def _of_a_wheel(module: str, extra: str, kind: str) -> Callable[[Space, int], samplers.BaseSampler]:
    def build(space: Space, seed: int) -> samplers.BaseSampler:
        wheel = import_extra(module, extra, "Or give --sampler random.")
        sampler: samplers.BaseSampler = getattr(wheel, kind)(seed=seed)
        return sampler

    return build


SAMPLERS: dict[str, Callable[[Space, int], samplers.BaseSampler]] = {
    "auto": _of_a_wheel("tune_tpe_rs", "tpe", "AutoSampler"),
    "tpe": _of_a_wheel("tune_tpe_rs", "tpe", "TPESampler"),
    "random": lambda space, seed: samplers.RandomSampler(seed),
    "qmc": lambda space, seed: samplers.QMCSampler(seed=seed),
    "grid": _grid,
    "botorch": _of_a_wheel("tune_botorch", "botorch", "BoTorchSampler"),
}
PRUNERS: dict[str, Callable[[], pruners.BasePruner]] = {
    "median": pruners.MedianPruner,
    "auto": pruners.AutoPruner,
    "hyperband": pruners.HyperbandPruner,
    "halving": pruners.SuccessiveHalvingPruner,
    "none": pruners.NopPruner,
}

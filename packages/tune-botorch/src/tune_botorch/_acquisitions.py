"""The eleven acquisitions, as a table of how they differ."""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import torch
from botorch.acquisition.logei import qLogExpectedImprovement
from botorch.acquisition.monte_carlo import qExpectedImprovement
from botorch.utils.sampling import sample_simplex
from torch import Tensor

from . import _builders as build
from ._builders import Builder
from ._hypervolume import log_expected_gain


class CandidatesFunc(enum.StrEnum):
    """The acquisitions that `BoTorchSampler` can maximise."""

    AUTO = "auto"
    """Chosen from the number of objectives, the constraints and `consider_running_trials`."""
    LOGEI = "logei"
    """Log expected improvement, in closed form. One objective."""
    QEI = "qei"
    """Monte Carlo expected improvement. One objective."""
    QLOGEI = "qlogei"
    """Monte Carlo log expected improvement. One objective."""
    QNEI = "qnei"
    """Expected improvement over noisy observations. One objective."""
    QEHVI = "qehvi"
    """Expected hypervolume improvement. Several objectives."""
    EHVI = "ehvi"
    """Expected hypervolume improvement, in closed form. Several objectives, no constraints."""
    QNEHVI = "qnehvi"
    """Expected hypervolume improvement over noisy observations. Several objectives."""
    QPAREGO = "qparego"
    """Expected improvement of a random scalarisation. Several objectives."""
    QLOGEI_PAREGO = "qlogei_parego"
    """Log expected improvement of a random scalarisation. Several objectives."""
    QKG = "qkg"
    """Knowledge gradient. One objective."""
    QHVKG = "qhvkg"
    """Hypervolume knowledge gradient. Several objectives."""


class Effort(NamedTuple):
    """How hard `compat` searches: the arguments that Optuna gives BoTorch's `optimize_acqf`."""

    restarts: int
    raw_samples: int
    batch_limit: int
    nonnegative: bool = False


@dataclass(frozen=True)
class Acquisition:
    """One row of the table.

    Attributes:
        build: Makes the acquisition function from a fitted model.
        several_objectives: Whether it is for several objectives, rather than for one.
        effort: The search that `compat` runs.
        direct: What the default builds instead, on a `DirectPosterior` of the model.
        weights: Draws the weights of a scalarisation of so many objectives.
        takes_pending: Whether it can allow for pending points itself.
        vanishes: Whether it falls to zero rather than being a logarithm.
        looks_ahead: Whether it is a knowledge gradient, optimised together with its fantasies.
    """

    build: Builder
    several_objectives: bool
    effort: Effort
    direct: Builder | None = None
    weights: Callable[[int, torch.device], Tensor] | None = None
    takes_pending: bool = True
    vanishes: bool = False
    looks_ahead: bool = False


def _weights(n_objectives: int, device: torch.device) -> Any:
    return sample_simplex(n_objectives, device=device, dtype=torch.float64)[0]


def _cpu_weights(n_objectives: int, device: torch.device) -> Any:
    # Optuna draws these on the CPU in the default dtype, which gives other numbers for one seed.
    return sample_simplex(n_objectives)[0].to(device, torch.float64)


_ONE, _SEVERAL = False, True
_SMALL, _LARGE = Effort(10, 512, 5), Effort(20, 1024, 5)
_NONNEGATIVE = _LARGE._replace(nonnegative=True)
_qei = partial(build.sampled_improvement, qExpectedImprovement)
_qlogei = partial(build.sampled_improvement, qLogExpectedImprovement)
_gain = partial(log_expected_gain, noisy=False)
_noisy_gain = partial(log_expected_gain, noisy=True)

TABLE = {
    "logei": Acquisition(build.logei, _ONE, _SMALL, direct=build.logei, takes_pending=False),
    "qei": Acquisition(_qei, _ONE, _SMALL, vanishes=True),
    "qlogei": Acquisition(_qlogei, _ONE, _SMALL),
    "qnei": Acquisition(build.qnei, _ONE, _SMALL, vanishes=True),
    "qehvi": Acquisition(build.qehvi, _SEVERAL, _NONNEGATIVE, direct=_gain),
    "ehvi": Acquisition(build.ehvi, _SEVERAL, _LARGE, direct=_gain, takes_pending=False),
    "qnehvi": Acquisition(build.qnehvi, _SEVERAL, _NONNEGATIVE, direct=_noisy_gain),
    "qparego": Acquisition(_qei, _SEVERAL, _LARGE, weights=_weights, vanishes=True),
    "qlogei_parego": Acquisition(_qlogei, _SEVERAL, _LARGE, weights=_cpu_weights),
    "qkg": Acquisition(build.qkg, _ONE, Effort(10, 512, 8), looks_ahead=True),
    "qhvkg": Acquisition(build.qhvkg, _SEVERAL, Effort(1, 1024, 4, True), looks_ahead=True),
}


def check_objectives(name: CandidatesFunc, n_objectives: int) -> None:
    """Refuse an acquisition that is not made for this many objectives."""
    several = n_objectives > 1
    if name != "auto" and TABLE[name].several_objectives != several:
        fitting = (other for other, row in TABLE.items() if row.several_objectives == several)
        raise ValueError(
            f"candidates_func={name.value!r} does not fit a study with {n_objectives} "
            f"objective(s). Use one of auto, {', '.join(fitting)}."
        )


def choose(
    name: str, n_objectives: int, constrained: bool, consider_running_trials: bool
) -> Acquisition:
    """The row for `name`. None of the arguments can change within a study, so neither can it."""
    if name == "ehvi" and constrained:
        raise ValueError("candidates_func='ehvi' takes no constraints. Use 'qehvi' or 'qparego'.")
    if name != "auto":
        return TABLE[name]
    if n_objectives > 3:
        return TABLE["qparego" if constrained or consider_running_trials else "ehvi"]
    if n_objectives > 1:
        return TABLE["qehvi"]
    return TABLE["qei" if consider_running_trials else "logei"]

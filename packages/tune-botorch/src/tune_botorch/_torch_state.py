"""torch's devices, and its state that is shared by the whole process."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from botorch.acquisition.multi_objective import logei
from filelock import FileLock


def check_device(device: Any) -> torch.device:
    """`device` as a CPU or an available CUDA device."""
    expected = f"device must be None, 'cpu', 'cuda' or 'cuda:N', got {device!r}."
    if not isinstance(device, str | torch.device | None):
        raise TypeError(expected)
    try:
        checked = torch.device("cpu" if device is None else device)
    except RuntimeError:
        raise ValueError(expected) from None
    if checked.type not in ("cpu", "cuda"):
        raise ValueError(expected)
    if checked.type == "cuda":
        count = torch.cuda.device_count() if torch.cuda.is_available() else 0
        if not 0 <= (checked.index or 0) < count:
            raise ValueError(
                f"device={device!r} is not available: torch {torch.__version__} finds {count} CUDA "
                "device(s). Check the driver and torch's build, or pass device='cpu'."
            )
    return checked


@contextlib.contextmanager
def isolated(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the generators that BoTorch draws from and allow gradients, then put all back."""
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus), torch.inference_mode(False), torch.enable_grad():
        # Not torch.manual_seed, which would also seed every other GPU.
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def load_hypervolume_kernel() -> None:
    """Have BoTorch compile or load its C++ kernel, whatever a killed compile has left behind.

    Older versions of torch mark a compile with a file, and wait for ever for it to go. The lock
    taken here ends with its process, so whoever holds it can tell that such a file is stale.
    """
    if logei._load_attempted:
        return
    from torch.utils.cpp_extension import _get_build_directory  # slow to import

    # Where the cache cannot be written there is no compile, and BoTorch warns that it does without.
    with contextlib.suppress(OSError):
        directory = Path(_get_build_directory("logei_fused_ext", verbose=False))
        with FileLock(directory / "tune.lock"):
            (directory / "lock").unlink(missing_ok=True)
            logei._try_load_fused_kernel()

"""As much of device placement as a CPU can show, and the lock of BoTorch's C++ kernel."""

import sys

import pytest
import torch
from botorch.acquisition.multi_objective import logei
from botorch_studies import (
    SQUARE,
    bowls,
    constrained_bowls,
    make_study,
    objectives_of,
    triangle_and_branches,
)
from torch.overrides import TorchFunctionMode
from torch.utils import cpp_extension

from tune_botorch import _candidates
from tune_botorch._torch_state import load_hypervolume_kernel

FACTORIES = {"arange", "as_tensor", "empty", "eye", "full", "linspace", "ones", "tensor", "zeros"}
FACTORIES |= {"rand", "randint", "randn", "randperm"}


class Audit(TorchFunctionMode):
    """Notes the calls in our own source that would go wrong on a GPU, or lose precision."""

    def __init__(self):
        super().__init__()
        self.faults, self.n_calls = set(), 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        caller, name = sys._getframe(1), function.__name__
        if caller.f_globals["__name__"].startswith("tune_botorch"):
            self.n_calls += 1
            place = caller.f_code.co_name, name
            if name in FACTORIES and "device" not in (kwargs or {}):
                self.faults.add(place)
            if isinstance(result, torch.Tensor) and result.dtype is torch.float32:
                self.faults.add(place)
        return result


@pytest.mark.parametrize("name", ["logei", "qnei", "qehvi", "qnehvi", "qparego"])
def test_every_tensor_is_given_a_device_and_is_float64(name):
    study = make_study(objectives_of(name), candidates_func=name, consider_running_trials=True)
    study.optimize(constrained_bowls, 10)
    with Audit() as audit:
        study.ask_batch(2, SQUARE)
    assert audit.n_calls > 100
    assert not audit.faults


def test_so_is_every_tensor_of_a_conditional_study():
    study = make_study()
    study.optimize(triangle_and_branches, 10)
    with Audit() as audit:
        study.ask_batch(2)
    assert audit.n_calls > 100
    assert not audit.faults


def test_the_inputs_are_not_copied_on_the_cpu(monkeypatch):
    shared, convert = [], torch.as_tensor

    def spy(data, **options):
        tensor = convert(data, **options)
        if sys._getframe(1).f_globals is vars(_candidates) and tensor.numel():
            shared.append(tensor.data_ptr() == data.ctypes.data)
        return tensor

    monkeypatch.setattr(torch, "as_tensor", spy)
    for compat in None, "optuna-5":
        make_study(n_startup_trials=4, compat=compat).optimize(bowls, 5)
    assert shared == [True] * 4


@pytest.mark.parametrize("name", ["qehvi", "qnehvi"])
def test_the_default_never_compiles(monkeypatch, name):
    monkeypatch.setattr(logei, "_load_attempted", False)
    make_study(2, candidates_func=name).optimize(bowls, 11)
    assert not logei._load_attempted


def test_the_lock_file_of_a_killed_compile_is_cleared_first(monkeypatch, tmp_path):
    stale = tmp_path / "logei_fused_ext" / "lock"
    stale.parent.mkdir()
    stale.touch()
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path))
    monkeypatch.setattr(logei, "_load_attempted", False)
    monkeypatch.setattr(logei, "_C", None)
    monkeypatch.setattr(cpp_extension, "load", lambda **_: "hangs" if stale.exists() else "builds")
    load_hypervolume_kernel()
    assert logei._C == "builds"

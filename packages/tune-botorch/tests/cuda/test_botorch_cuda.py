"""Every acquisition on a GPU."""

import pytest
import torch
from botorch_studies import (
    ACQUISITIONS,
    SQUARE,
    bowls,
    constrained_bowls,
    make_study,
    objectives_of,
    points_of,
)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no CUDA device")


@pytest.mark.parametrize("compat", [None, "optuna-5"])
@pytest.mark.parametrize("constrained", [False, True])
@pytest.mark.parametrize("name", ACQUISITIONS)
def test_candidates_are_valid_and_come_from_the_gpu(name, constrained, compat, caplog):
    study = make_study(
        objectives_of(name),
        candidates_func=name,
        consider_running_trials=True,
        device="cuda:0" if constrained else "cuda",
        compat=compat,
    )
    study.optimize(constrained_bowls if constrained and name != "ehvi" else bowls, 10)
    generators = torch.get_rng_state(), torch.cuda.get_rng_state()
    torch.cuda.reset_peak_memory_stats()
    resting = torch.cuda.memory_allocated()
    points = points_of([study.ask(SQUARE), study.ask(SQUARE)])
    assert ((points >= 0) & (points <= 1)).all()
    assert torch.cuda.max_memory_allocated() > resting
    assert not [record for record in caplog.records if record.name == "tune_core.botorch"]
    assert all(map(torch.equal, generators, (torch.get_rng_state(), torch.cuda.get_rng_state())))


def test_the_gpu_finds_the_optimum():
    study = make_study(device="cuda")
    study.optimize(bowls, 20)
    assert study.best_value < 1e-3

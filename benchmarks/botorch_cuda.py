"""Wall time for one suggestion of BoTorchSampler, on the CPU and on a GPU."""

import statistics
import time
import warnings

import numpy as np
import torch
from measure import print_table, seconds

import tune_core
from tune_botorch import BoTorchSampler

SPACE = {f"x{i}": tune_core.Float(0, 1) for i in range(6)}
ROUNDS = 3
CASES = [("logei", 1), ("qlogei", 1), ("qehvi", 2), ("qnehvi", 2), ("ehvi", 4)]


def suggestion_seconds(device, acquisition, n_objectives, n_observations):
    sampler = BoTorchSampler(candidates_func=acquisition, seed=0, device=device)
    study = tune_core.create_study(directions=["minimize"] * n_objectives, sampler=sampler)
    generator = np.random.default_rng(0)
    centres = generator.random((n_objectives, len(SPACE)))
    for point in generator.random((n_observations, len(SPACE))):
        params, values = dict(zip(SPACE, point, strict=True)), ((point - centres) ** 2).sum(axis=1)
        study.add_trial(tune_core.create_trial(params=params, distributions=SPACE, values=values))
    # The candidate is copied back to the CPU, so the GPU has finished by the time ask returns.
    return seconds(lambda: study.ask(SPACE), time.perf_counter)


def row(acquisition, n_objectives, n_observations):
    times = {"cpu": [], "cuda": []}
    for device in times:
        suggestion_seconds(device, acquisition, n_objectives, 10)  # warms the device up
    for _ in range(ROUNDS):
        for device, taken in times.items():
            taken.append(suggestion_seconds(device, acquisition, n_objectives, n_observations))
    cpu, gpu = map(statistics.median, times.values())
    return [
        acquisition,
        n_objectives,
        n_observations,
        f"{1e3 * cpu:,.0f}",
        f"{1e3 * gpu:,.0f}",
        f"{cpu / gpu:.1f}x",
    ]


if __name__ == "__main__":
    if torch.cuda.is_available():
        warnings.simplefilter("ignore", tune_core.exceptions.ExperimentalWarning)
        print(f"{torch.cuda.get_device_name()} and {torch.get_num_threads()} CPU thread(s).\n")
        header = ["acquisition", "objectives", "observations", "CPU, ms", "GPU, ms", "CPU / GPU"]
        print_table(header, (row(*case, n) for case in CASES for n in (100, 1000)))
    else:
        print("Skipped: torch finds no CUDA device.")

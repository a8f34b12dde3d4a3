"""CPU time for one suggestion: tune's BoTorchSampler, optuna-integration's, and GPSampler.

All three are given the same random observations and one thread. Memory is the peak resident size
of a fresh process that makes the one suggestion.
"""

import multiprocessing
import statistics
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import botorch_problems as problems
import numpy as np
from measure import print_table, seconds

CONTENDERS = ("tune", "reference", "GPSampler")
# The function and its dimensions, for each number of objectives.
FUNCTIONS = {
    1: ("Hartmann6", problems.hartmann6, 6),
    2: ("Branin-Currin", problems.branin_currin, 2),
    4: ("DTLZ2", partial(problems.dtlz2, n_objectives=4), 6),
}
# Acquisition, objectives, observations, and data sets to average over.
CASES = [
    *(("logei", 1, n, 4) for n in (10, 30, 60, 100)),
    ("qehvi", 2, 20, 2),
    ("qnehvi", 2, 20, 2),
    ("ehvi", 4, 20, 1),
    *((name, 1, 30, 2) for name in ("qei", "qlogei", "qnei")),
    *((name, 2, 20, 1) for name in ("qparego", "qlogei_parego", "qhvkg")),
    ("qkg", 1, 30, 1),
]


def suggestion_seconds(contender, acquisition, n_objectives, n_observations, seed):
    _, function, n_dims = FUNCTIONS[n_objectives]
    study = problems.make_study(contender, acquisition, n_objectives, seed)
    for point in np.random.default_rng(seed).random((n_observations, n_dims)):
        study.enqueue_trial({f"x{i}": float(value) for i, value in enumerate(point)})
    study.optimize(lambda trial: function(problems.suggest_point(trial, n_dims)), n_observations)
    return seconds(lambda: problems.suggest_point(study.ask(), n_dims))


def warm_up():
    """Keep lazy imports, and the compile of the reference's C++ kernel, out of the timings."""
    from botorch.acquisition.multi_objective.logei import _try_load_fused_kernel

    _try_load_fused_kernel()
    for contender in CONTENDERS:
        suggestion_seconds(contender, "qei", 1, 10, 0)
    suggestion_seconds("GPSampler", None, 2, 10, 0)


def timing_row(acquisition, n_objectives, n_observations, n_seeds):
    rounds = [
        [suggestion_seconds(c, acquisition, n_objectives, n_observations, seed) for c in CONTENDERS]
        for seed in range(n_seeds)
    ]
    ours, *peers = map(statistics.mean, zip(*rounds, strict=True))
    name = FUNCTIONS[n_objectives][0]
    times = (f"{1e3 * taken:,.0f}" for taken in (ours, *peers))
    ratios = (f"{taken / ours:.1f}x" for taken in peers)
    return [acquisition, name, n_objectives, n_observations, *times, *ratios]


def peak_megabytes(case):
    if case:
        suggestion_seconds("tune", *case, seed=0)
    # Not getrusage, whose peak a child inherits from its parent.
    status = Path("/proc/self/status").read_text()
    return round(int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6)


def memory_rows():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        yield "the imports", fresh.submit(peak_megabytes, None).result()
        for n in 20, 100:
            step = f"ehvi, 4 objectives, {n} observations"
            yield step, fresh.submit(peak_megabytes, ("ehvi", 4, n)).result()


if __name__ == "__main__":
    warm_up()
    header = ["acquisition", "function", "objectives", "observations"]
    header += [f"{c}, ms" for c in CONTENDERS] + [f"{c} / tune" for c in CONTENDERS[1:]]
    print_table(header, (timing_row(*case) for case in CASES))
    print_table(["tune, after", "peak MB"], memory_rows())

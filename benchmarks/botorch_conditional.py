"""Regret of BoTorchSampler over that of Optuna's TPE, on real tasks with conditional parameters.

With a directory as its argument, the script keeps each finished run there and picks up where it
stopped. `real_data.py` says where the tasks' data comes from.
"""

import json
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import optuna
import torch
from measure import print_table
from real_tasks import REGRET_FLOOR, load

import tune_core
from tune_botorch import BoTorchSampler

# Drawn at random before the sampler was designed, which was done on `real_tasks.TUNING`.
FAMILIES = {
    "svm": [334, 38, 1063, 1590, 40981, 40975, 375, 22],
    "pipeline": [41146, 40498, 470, 1510, 41212, 1479, 29, 469],
}
BUDGETS = 30, 100
BASELINE = "Optuna's TPE"
CONTENDERS = {  # the library, the sampler, and how many seeds
    BASELINE: (optuna, optuna.samplers.TPESampler, 12),
    "BoTorchSampler": (tune_core, BoTorchSampler, 3),
    "random": (tune_core, tune_core.samplers.RandomSampler, 12),
}
N_RESAMPLES = 4000


def run(name, contender, seed):
    """The regret after each of `BUDGETS`, and the CPU time of a trial."""
    task, (library, sampler, _) = load(name), CONTENDERS[contender]
    study = library.create_study(sampler=sampler(seed=seed))
    start = time.process_time()
    study.optimize(task, max(BUDGETS))
    seconds = (time.process_time() - start) / max(BUDGETS)
    values = [trial.value for trial in study.trials]
    return [*(float(task.regret(min(values[:budget]))) for budget in BUDGETS), seconds]


def runs(cache, name, contender):
    """One row of `run` for each seed."""
    rows = []
    for seed in range(CONTENDERS[contender][2]):
        path = cache / f"{name.replace('/', '-')}-{contender}-{seed}.json"
        if not path.exists():
            path.write_text(json.dumps(run(name, contender, seed)))
        rows.append(json.loads(path.read_text()))
    return np.array(rows)


def ratio(ours, theirs):
    """The ratio of geometric means, with a 95% interval from resampling tasks, then their seeds."""
    generator = np.random.default_rng(0)
    tasks = generator.integers(len(ours), size=(N_RESAMPLES, len(ours), 1))

    def resampled(logs):
        seeds = generator.integers(logs.shape[1], size=(N_RESAMPLES, *logs.shape))
        return logs[tasks, seeds].mean(axis=(1, 2))

    low, high = np.exp(np.quantile(resampled(ours) - resampled(theirs), [0.025, 0.975]))
    return f"{np.exp(ours.mean() - theirs.mean()):.2f} ({low:.2f}-{high:.2f})"


def main(cache):
    warnings.simplefilter("ignore")
    for library in optuna, tune_core:
        library.logging.set_verbosity(library.logging.ERROR)
    torch.set_num_threads(1)
    cache.mkdir(parents=True, exist_ok=True)
    groups = {family: [f"{family}/{n}" for n in numbers] for family, numbers in FAMILIES.items()}
    groups["both"] = [name for names in groups.values() for name in names]
    results = {(n, c): runs(cache, n, c) for n in groups["both"] for c in CONTENDERS}

    def logs(names, contender):
        """The axes are: budget, task, seed."""
        regrets = np.array([results[name, contender][:, :-1] for name in names])
        return np.log(regrets + REGRET_FLOOR).transpose(2, 0, 1)

    rows = []
    for contender in list(CONTENDERS)[1:]:
        for group, names in groups.items():
            ours, theirs = logs(names, contender), logs(names, BASELINE)
            wins = (ours[-1].mean(axis=1) < theirs[-1].mean(axis=1)).sum()
            rows.append([contender, group, *map(ratio, ours, theirs), f"{wins} of {len(names)}"])
    print_table(["sampler", "tasks", *(f"{n} trials" for n in BUDGETS), "tasks won"], rows)

    def by_task(name):
        ours, theirs = (logs([name], each)[-1].mean() for each in ("BoTorchSampler", BASELINE))
        times = (1e3 * results[name, each][:, -1].mean() for each in ("BoTorchSampler", BASELINE))
        return [name, f"{np.exp(ours - theirs):.2f}", *(f"{each:.0f}" for each in times)]

    header = ["task", f"{max(BUDGETS)} trials", "ms a trial", f"{BASELINE}, ms a trial"]
    print_table(header, map(by_task, groups["both"]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))

"""Pruning scenarios that run alike on Optuna and on tune_core."""

import itertools
import math
import random

PRUNERS = {
    "median": lambda p: p.MedianPruner(),
    "median-late": lambda p: p.MedianPruner(2, 3, 4, n_min_trials=3),
    "percentile-25": lambda p: p.PercentilePruner(25.0, 0),
    "percentile-90": lambda p: p.PercentilePruner(90.0, 3, 1.5, 2),
    "percentile-0": lambda p: p.PercentilePruner(0.0),
    "percentile-100": lambda p: p.PercentilePruner(100.0),
    "halving": lambda p: p.SuccessiveHalvingPruner(),
    "halving-late": lambda p: p.SuccessiveHalvingPruner(2, 2, 1),
    "halving-bootstrap": lambda p: p.SuccessiveHalvingPruner(1, 3, 0, 2),
    "hyperband": lambda p: p.HyperbandPruner(),
    "hyperband-given": lambda p: p.HyperbandPruner(2, 32, 2, 1),
    "hyperband-243": lambda p: p.HyperbandPruner(1, 243),
    "patient": lambda p: p.PatientPruner(None, 2, 0.05),
    "patient-median": lambda p: p.PatientPruner(p.MedianPruner(), 1),
    "patient-hyperband": lambda p: p.PatientPruner(p.HyperbandPruner(), 0),
    "threshold": lambda p: p.ThresholdPruner(0.3, 1.7),
    "threshold-late": lambda p: p.ThresholdPruner(upper=1.0, n_warmup_steps=3, interval_steps=5),
    "wilcoxon": lambda p: p.WilcoxonPruner(),
    "wilcoxon-strict": lambda p: p.WilcoxonPruner(p_threshold=0.001, n_startup_steps=14),
    "nop": lambda p: p.NopPruner(),
}
CURVES = ("smooth", "tied", "broken", "sparse", "shuffled")
DIRECTIONS = ("minimize", "maximize")
N_TRIALS = 40


def _reports(curve, rng):
    """A trial's steps and values. Only `random()` is used, which is the same in every Python."""
    level, decay = rng.random(), rng.random()
    steps = list(range(60 if curve == "shuffled" else 20))
    if curve == "sparse":
        steps = [17 * step for step in steps if rng.random() < 0.7]
    if curve == "shuffled":
        steps.sort(key=lambda step: rng.random())
    for step in steps:
        value = level + decay / (1 + step) + rng.random() * (1.5 if curve == "shuffled" else 0.3)
        if curve == "tied":
            value = round(value * 4) / 4
        if curve == "broken" and rng.random() < 0.06:
            value = (math.nan, math.nan, math.inf, -math.inf)[int(4 * rng.random())]
        yield step, value


def _trial(library, study, reports, fails, log):
    """Run one trial, pausing after each report. The log gets each decision."""
    trial, states = study.ask(), library.trial.TrialState
    for step, value in reports:
        trial.report(value, step)
        pruned = trial.should_prune()
        log.append(pruned)
        if pruned:
            study.tell(trial, state=states.PRUNED)
            return
        yield True
    if fails:
        study.tell(trial, state=states.FAIL)
    else:
        finite = [value for _, value in reports if math.isfinite(value)]
        study.tell(trial, math.fsum(finite) / len(finite))


def decisions(library, pruner, curve, direction, after_each=lambda study: None):
    """For each trial, how many reports it made: negative if it was pruned.

    Three trials run at a time when maximising, and one when minimising.
    """
    study = library.create_study(
        study_name="pruning",
        direction=direction,
        sampler=library.samplers.RandomSampler(),
        pruner=PRUNERS[pruner](library.pruners),
    )
    rng = random.Random(f"{curve} {direction}")
    logs = [[] for _ in range(N_TRIALS)]
    waiting = (
        _trial(library, study, list(_reports(curve, rng)), rng.random() < 0.1, log) for log in logs
    )
    width, running = (3 if direction == "maximize" else 1), []
    while running := running + list(itertools.islice(waiting, width - len(running))):
        running = [trial for trial in running if next(trial, False)]
        after_each(study)
    return [-len(log) if log[-1] else len(log) for log in logs]


def signed_rank_samples():
    """Paired gaps of the sizes at which SciPy changes method, with and without ties and zeros."""
    rng = random.Random(0)
    for size, digits in itertools.product((2, 3, 7, 13, 14, 30, 50, 51, 200), (0, 1, 12)):
        yield [round(3 * rng.random() - 1.2, digits) for _ in range(size)]
    yield [0.0] * 5
    yield [0.0] * 20

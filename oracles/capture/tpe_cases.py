"""The studies that Optuna runs for the capture, and that tune runs again in the tests.

`library` is either `optuna` or `tune_core`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple


def floats(trial, library):
    x = [trial.suggest_float(name, -3, 5) for name in "cab"]
    return sum((value - 1) ** 2 - math.cos(3 * value) for value in x) + x[0] * x[1]


def logs(trial, library):
    rate = trial.suggest_float("rate", 1e-6, 1, log=True)
    return (math.log10(rate) + 3.3) ** 2 + abs(trial.suggest_float("momentum", 0, 1) - 0.9)


def choices(trial, library):
    first = trial.suggest_categorical("first", list("abcdefghij"))
    second = trial.suggest_categorical("second", [None, 2, 5])
    return math.sin(ord(first)) + math.cos(3 * (second or 0) + ord(first))


def floats_and_choices(trial, library):
    shift = trial.suggest_categorical("shift", [0.0, 1.5, -2.0, 3.0])
    return floats(trial, library) + (trial.suggest_float("z", -4, 4) - shift) ** 2 + shift


def conditional(trial, library):
    x = trial.suggest_float("x", -2, 2)
    if trial.suggest_categorical("branch", ["left", "right"]) == "left":
        return x * x + (trial.suggest_float("left", 0, 1) - 0.3) ** 2 + 0.1
    scale = trial.suggest_float("right", 0.01, 100, log=True)
    return (x - 1) ** 2 + abs(math.log(scale)) + trial.suggest_categorical("toll", [0, 0.2, 0.4])


def branches(trial, library):
    """Groups that split as the trials go on."""
    value = conditional(trial, library)
    for layer in range(trial.suggest_categorical("depth", [1, 2, 3])):
        rate = trial.suggest_float(f"rate {layer}", 1e-3, 1, log=True)
        value += abs(rate - trial.suggest_float(f"drop {layer}", 0, 1)) - 0.1
    return value + trial.suggest_float("one", 1, 1)


def pruned_in_a_branch(trial, library):
    if trial.number % 9 == 4:
        trial.suggest_float("rate 0", 1e-3, 1, log=True)
        raise library.TrialPruned
    return branches(trial, library)


def two_branching_objectives(trial, library):
    return conditional(trial, library), trial.params["x"]


def ring(trial):
    radius = math.hypot(trial.params["a"] - 2, trial.params["b"] - 2)
    return radius - 2, 1.5 - radius


def dependent_range(trial, library):
    top = trial.suggest_float("top", 0.01, 100, log=True)
    return (trial.suggest_float("below", 0, top) - 0.7) ** 2 + 0.01 * top


def pruned(trial, library):
    value = floats(trial, library)
    if value > 30:
        raise library.TrialPruned
    for step in range(4):
        trial.report(math.nan if trial.number % 11 == 5 else value + 3 / (step + 1), step)
        if value > -1 - 0.5 * step and trial.number % 4 == step:
            raise library.TrialPruned
    return value


def pruned_by_the_pruner(trial, library):
    value = floats(trial, library)
    for step in range(9):
        trial.report(value + math.sin(trial.number + step), step)
        if trial.should_prune():
            raise library.TrialPruned
    return value


def constrained(trial, library):
    value = floats(trial, library)
    a, b = trial.params["a"], trial.params["b"]
    trial.set_constraint("disc", (a - 3) ** 2 + (b - 3) ** 2 - 1)
    trial.set_constraint("order", a - b)
    return value


def two_objectives(trial, library):
    x, y = trial.suggest_float("x", 0, 5), trial.suggest_float("y", 0, 3)
    return 4 * x * x + 4 * y * y, -((x - 5) ** 2) - (y - 5) ** 2


def two_objectives_constrained(trial, library):
    values = two_objectives(trial, library)
    trial.set_constraint("strip", abs(trial.params["x"] - 2 * trial.params["y"] - 1) - 0.3)
    return values


def two_rounded_objectives(trial, library):
    return [round(value / 40) for value in two_objectives(trial, library)]


def distances(count):
    def objective(trial, library):
        x, y = trial.suggest_float("x", -2, 2), trial.suggest_float("y", -2, 2)
        return [math.hypot(x - math.cos(2 * k), y - math.sin(2 * k)) for k in range(count)]

    return objective


def ints(trial, library):
    depth, leaf = trial.suggest_int("depth", 1, 20), trial.suggest_int("leaf", 1, 10)
    return (depth - 7.3) ** 2 + (leaf - 4.1) ** 2 + trial.suggest_int("even", -6, 6, step=2) * 0.7


def every_kind(trial, library):
    units = trial.suggest_int("units", 1, 5000, log=True)
    dropout = trial.suggest_float("dropout", 0, 0.9, step=0.1)
    wide = trial.suggest_int("wide", 0, 10**6) + trial.suggest_int("one", 3, 3)
    kind = trial.suggest_categorical("kind", ["relu", "tanh", "gelu"])
    fit = abs(math.log(units / 70)) + (dropout - 0.33) ** 2 + abs(wide / 1e6 - 0.2)
    return logs(trial, library) + fit + 0.3 * (kind != "gelu")


def run_in_turn(study, objective, n_trials):
    study.optimize(objective, n_trials)


def run_in_fours(study, objective, n_trials):
    """Four trials are open at once, and finish in reverse."""
    for _ in range(n_trials // 4):
        opened = [(trial := study.ask(), objective(trial)) for _ in range(4)]
        for trial, value in reversed(opened):
            study.tell(trial, value)


def run_with_enqueued(study, objective, n_trials):
    for params in {"a": 1.0, "b": 0.5, "c": 0.0}, {"a": -0.2}, {"b": 5.5}:
        study.enqueue_trial(params)
        study.optimize(objective, n_trials // 3)


class Case(NamedTuple):
    objective: Callable
    n_trials: int = 60
    directions: tuple[str, ...] = ("minimize",)
    options: tuple = ()
    sampler: str = "TPESampler"
    pruner: str = "NopPruner"
    drive: Callable = run_in_turn
    stable_sort: bool = False
    """Whether Optuna's Parzen estimator is made to sort stably, which only equal numbers need."""

    def run(self, library, **options):
        study = library.create_study(
            study_name="oracle",
            directions=self.directions,
            sampler=getattr(library.samplers, self.sampler)(**dict(self.options), **options),
            pruner=getattr(library.pruners, self.pruner)(),
        )
        self.drive(study, lambda trial: self.objective(trial, library), self.n_trials)
        return study


ALONE = (("multivariate", False),)
MIN_MAX = ("minimize", "maximize")
GROUPED = (("group", True),)
SEEDS = (0, 1)
CASES = {
    "random": Case(every_kind, 20, sampler="RandomSampler"),
    "random, conditional": Case(conditional, 20, sampler="RandomSampler"),
    "start-up, ints": Case(ints, 10),
    "start-up, every kind": Case(every_kind, 10),
    "joint": Case(floats, 300),
    "joint, maximised": Case(floats, directions=("maximize",)),
    "joint, logs": Case(logs),
    "joint, choices": Case(choices),
    "joint, floats and choices": Case(floats_and_choices),
    "univariate": Case(floats, 120, options=ALONE),
    "univariate, choices": Case(choices, options=ALONE),
    "other counts": Case(logs, 30, options=(("n_startup_trials", 0), ("n_ei_candidates", 5))),
    "conditional": Case(conditional),
    "grouped": Case(branches, options=GROUPED),
    "grouped, pruned": Case(pruned_in_a_branch, options=GROUPED),
    "grouped, running": Case(branches, options=GROUPED, drive=run_in_fours),
    "grouped, two objectives": Case(two_branching_objectives, 60, MIN_MAX, GROUPED),
    "dependent range": Case(dependent_range),
    "enqueued": Case(floats, drive=run_with_enqueued),
    "running": Case(conditional, drive=run_in_fours),
    "running, no liar": Case(logs, options=(("constant_liar", False),), drive=run_in_fours),
    "pruned": Case(pruned),
    "pruned, maximised": Case(pruned, directions=("maximize",)),
    "median pruner": Case(pruned_by_the_pruner, pruner="MedianPruner"),
    "hyperband": Case(pruned_by_the_pruner, pruner="HyperbandPruner"),
    "constrained": Case(constrained),
    "constraints_func": Case(pruned, options=(("constraints_func", ring),)),
    "two objectives": Case(two_objectives, 300, MIN_MAX),
    "two objectives, joint": Case(two_objectives, 60, MIN_MAX, (("multivariate", True),)),
    "two objectives, constrained": Case(two_objectives_constrained, 60, MIN_MAX),
    "two objectives, tied": Case(two_rounded_objectives, 100, MIN_MAX),
    "three objectives": Case(distances(3), 80, ("minimize",) * 3),
    "four objectives": Case(distances(4), 80, ("minimize",) * 4),
    "ints": Case(ints, 40, stable_sort=True),
    "ints, univariate": Case(ints, 40, options=ALONE, stable_sort=True),
    "every kind": Case(every_kind, 120, stable_sort=True),
    "every kind, univariate": Case(every_kind, 40, options=ALONE, stable_sort=True),
}

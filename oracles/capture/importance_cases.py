"""Studies for the importance oracle, built alike in Optuna and in tune_core."""

import math
import random

STUDIES = {
    "one": (["minimize"], 150),
    "maximized": (["maximize"], 60),
    "tied": (["minimize"], 80),
    "few": (["minimize"], 7),
    "two": (["minimize", "maximize"], 120),
    "three": (["minimize", "maximize", "minimize"], 120),
    "four": (["minimize"] * 4, 90),
    "two-tied": (["minimize", "minimize"], 100),
}
OPTIONS = {
    "default": lambda importance: {},
    "raw": lambda importance: {"normalize": False, "params": ["x", "kind", "depth"]},
    "target": lambda importance: {"target": lambda trial: trial.params["stepped"]},
    "local": lambda importance: {
        "evaluator": importance.PedAnovaImportanceEvaluator(
            target_quantile=0.2, region_quantile=0.6
        )
    },
    "global": lambda importance: {
        "evaluator": importance.PedAnovaImportanceEvaluator(evaluate_on_local=False)
    },
}


def importances(library, study, options):
    """What `library` finds for one study under one set of options."""
    directions, n_trials = STUDIES[study]
    made, rng = library.create_study(directions=directions), random.Random(study)
    for number in range(n_trials):
        params, distributions = _point(library.distributions, rng, number)
        values = _values(params, rng)[: len(directions)]
        if study.endswith("tied"):
            values = [float(round(value)) for value in values]
        if number % 23 == 5:
            values[0] = math.inf
        ending = {"state": library.trial.TrialState.FAIL} if number == 3 else {"values": values}
        made.add_trial(library.create_trial(params=params, distributions=distributions, **ending))
    return library.importance.get_param_importances(made, **OPTIONS[options](library.importance))


def _point(kinds, rng, number):
    def below(n):
        return int(n * rng.random())

    floats, ints = kinds.FloatDistribution, kinds.IntDistribution
    drawn = {
        "x": (6 * rng.random() - 3, floats(-3, 3)),
        "rate": (10 ** (-4 * rng.random()), floats(1e-4, 1, log=True)),
        "stepped": (below(9) / 4, floats(0, 2, step=0.25)),
        "width": (below(99), ints(0, 98)),
        "units": (int(2 ** (9 * rng.random())), ints(1, 512, log=True)),
        "kind": ("abc"[number % 3], kinds.CategoricalDistribution(["a", "b", "c", "unused"])),
        "constant": (1, ints(1, 1)),
        "moving": (rng.random(), floats(0, 1 if number % 2 else 2)),
    }
    if drawn["kind"][0] != "a":
        drawn["depth"] = 2 + 2 * below(4), ints(2, 8, step=2)
    return {k: v for k, (v, _) in drawn.items()}, {k: d for k, (_, d) in drawn.items()}


def _values(params, rng):
    x, rate, depth = params["x"], math.log10(params["rate"]), params.get("depth", 5)
    first = x * x + abs(rate + 2) + depth / 4 + rng.random()
    return [first, x + params["width"] / 50, params["stepped"] - x + rate, rng.random() - depth]

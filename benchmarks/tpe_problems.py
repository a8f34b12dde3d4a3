"""The problems that search quality is measured on. Each is minimised, and works on any library.

`TPESampler`'s rule was settled on the synthetic problems of `TUNING` and some two dozen other test
functions. `HELD_OUT` holds none of those, and was first run once the rule was fixed.
`RUGGED` has the kind of problem on which that rule is weakest. `AutoSampler` was designed on real
tasks, with `TUNING` and `RUGGED` as checks.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np


class Problem(NamedTuple):
    """An objective whose least value is `optimum`, or is unknown for None."""

    name: str
    kind: str
    objective: Callable[[Any], float]
    optimum: float | None = 0.0
    noise: float = 0.0
    """The standard deviation of what is added to the value that the sampler sees."""


def box(trial: Any, count: int, low: float, high: float) -> list[float]:
    """A point in a cube."""
    return [trial.suggest_float(f"x{index}", low, high) for index in range(count)]


def shifted(trial: Any, count: int, reach: float) -> list[float]:
    """A point relative to an optimum that lies off the centre of the cube."""
    point = box(trial, count, -reach, reach)
    return [x - 0.6 * reach * math.sin(2.4 * index + 1) for index, x in enumerate(point)]


def _branin(trial: Any) -> float:
    x, y = trial.suggest_float("x", -5, 10), trial.suggest_float("y", 0, 15)
    valley = y - 5.1 / (4 * math.pi**2) * x * x + 5 / math.pi * x - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10


def _sphere(trial: Any) -> float:
    return sum(x * x for x in shifted(trial, 10, 5))


def _rosenbrock(trial: Any) -> float:
    x = box(trial, 5, -2, 2)
    return sum(100 * (x[i + 1] - x[i] ** 2) ** 2 + (1 - x[i]) ** 2 for i in range(4))


def _rastrigin(trial: Any, count: int = 5) -> float:
    return sum(x * x + 10 - 10 * math.cos(2 * math.pi * x) for x in shifted(trial, count, 5.12))


_HARTMANN = [
    (1.0, (10, 3, 17, 3.5, 1.7, 8), (0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886)),
    (1.2, (0.05, 10, 17, 0.1, 8, 14), (0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991)),
    (3.0, (3, 3.5, 1.7, 10, 17, 8), (0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650)),
    (3.2, (17, 8, 0.05, 10, 0.1, 14), (0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381)),
]


def _hartmann(trial: Any) -> float:
    point = box(trial, 6, 0, 1)
    return -sum(
        depth * math.exp(-sum(s * (x - c) ** 2 for s, x, c in zip(steep, point, at, strict=True)))
        for depth, steep, at in _HARTMANN
    )


def _bowl(trial: Any) -> float:
    return sum(x * x for x in shifted(trial, 4, 1))


def _network(trial: Any) -> float:
    rate = math.log10(trial.suggest_float("rate", 1e-5, 1, log=True))
    units = math.log2(trial.suggest_int("units", 8, 1024, log=True))
    layers, dropout = trial.suggest_int("layers", 1, 8), trial.suggest_float("dropout", 0, 0.8)
    toll, best_rate = {"sgd": (0.3, -1.2), "adam": (0.0, -3.1), "rms": (0.15, -2.6)}[
        trial.suggest_categorical("solver", ["sgd", "adam", "rms"])
    ]
    toll += 0.1 * trial.suggest_categorical("activation", [2, 0, 1, 3])
    size = 0.05 * (units - 7) ** 2 + 0.04 * (layers - 3) ** 2
    return toll + size + 0.3 * (rate - best_rate) ** 2 + 2 * (dropout - 0.04 * units) ** 2


def _three_models(trial: Any) -> float:
    shared = (trial.suggest_float("scale", 0, 1) - 0.7) ** 2
    model = trial.suggest_categorical("model", ["linear", "kernel", "trees"])
    if model == "linear":
        return (
            shared + 0.2 + 0.02 * math.log10(trial.suggest_float("alpha", 1e-4, 100, log=True)) ** 2
        )
    if model == "trees":
        depth, share = trial.suggest_int("depth", 1, 16), trial.suggest_float("share", 0.1, 1)
        return shared + 0.08 + 0.004 * (depth - 9) ** 2 + 0.5 * (share - 0.4) ** 2
    c = math.log10(trial.suggest_float("c", 1e-2, 1e3, log=True))
    gamma = math.log10(trial.suggest_float("gamma", 1e-5, 1, log=True))
    return shared + 0.03 * (c - 1.5) ** 2 + 0.1 * (gamma + 0.5 * c + 2) ** 2


def _camel(trial: Any) -> float:
    x, y = trial.suggest_float("x", -3, 3), trial.suggest_float("y", -2, 2)
    return (4 - 2.1 * x * x + x**4 / 3) * x * x + x * y + (4 * y * y - 4) * y * y


def _styblinski_tang(trial: Any) -> float:
    return sum(x**4 - 16 * x * x + 5 * x for x in box(trial, 4, -5, 5)) / 2


_ROTATION = np.linalg.qr(np.sin(np.arange(1.0, 37.0) ** 2).reshape(6, 6))[0]


def _ellipsoid(trial: Any) -> float:
    return float(np.logspace(0, 3, 6) @ (_ROTATION @ shifted(trial, 6, 5)) ** 2)


def _ackley(trial: Any) -> float:
    point = shifted(trial, 5, 32.768)
    funnel = math.exp(-0.2 * math.sqrt(sum(x * x for x in point) / 5))
    return 20 + math.e - 20 * funnel - math.exp(sum(math.cos(2 * math.pi * x) for x in point) / 5)


def _levy(trial: Any) -> float:
    *rest, last = w = [1 + x / 4 for x in shifted(trial, 12, 10)]
    middle = sum((v - 1) ** 2 * (1 + 10 * math.sin(math.pi * v + 1) ** 2) for v in rest)
    end = (last - 1) ** 2 * (1 + math.sin(2 * math.pi * last) ** 2)
    return math.sin(math.pi * w[0]) ** 2 + middle + end


def _cone(trial: Any) -> float:
    return sum(abs(x) * (index + 1) / 3 for index, x in enumerate(shifted(trial, 6, 1)))


def _boosting(trial: Any) -> float:
    rounds = trial.suggest_int("rounds", 20, 1000, step=20)
    rate = trial.suggest_float("rate", 1e-3, 1, log=True)
    leaves = trial.suggest_int("leaves", 2, 256, log=True)
    share = trial.suggest_float("share", 0.1, 1, step=0.05)
    decay = trial.suggest_float("decay", 1e-4, 100, log=True)
    toll = trial.suggest_categorical("booster", [0.12, 0.0, 0.3])
    toll += trial.suggest_categorical("loss", [0.05, 0.0])
    fit = 0.1 * math.log(rounds * rate / 20) ** 2 + 0.2 * (1 - rounds / 1000) ** 2
    size = 0.06 * math.log(leaves / 24) ** 2 + 0.004 * math.log(decay / 2) ** 2
    return toll + fit + size + (share - 0.75) ** 2


def _layers(trial: Any) -> float:
    count = trial.suggest_int("layers", 1, 4)
    loss = 0.05 * (count - 3) ** 2
    for layer in range(count):
        loss += 0.4 * (trial.suggest_float(f"width{layer}", 0, 1) - 0.8 + 0.2 * layer) ** 2
    if trial.suggest_categorical("solver", ["sgd", "adam"]) == "adam":
        return (
            loss + 0.04 + 0.05 * (math.log10(trial.suggest_float("a", 1e-5, 1, log=True)) + 3) ** 2
        )
    rate = math.log10(trial.suggest_float("b", 1e-4, 1, log=True))
    return (
        loss + 0.05 * (rate + 1.5) ** 2 + 0.3 * (trial.suggest_float("momentum", 0, 1) - 0.9) ** 2
    )


def _schwefel(trial: Any, count: int) -> float:
    point = box(trial, count, -500, 500)
    return sum(418.9828872724338 - x * math.sin(math.sqrt(abs(x))) for x in point)


def _eggholder(trial: Any) -> float:
    x, y = box(trial, 2, -512, 512)
    y += 47
    return -y * math.sin(math.sqrt(abs(x / 2 + y))) - x * math.sin(math.sqrt(abs(x - y)))


def _griewank(trial: Any) -> float:
    x, y = shifted(trial, 2, 100)
    return 1 + (x * x + y * y) / 4000 - math.cos(x) * math.cos(y / math.sqrt(2))


def _drop_wave(trial: Any) -> float:
    radius = math.hypot(*shifted(trial, 2, 5.12))
    return 1 - (1 + math.cos(12 * radius)) / (radius * radius / 2 + 2)


@cache
def _folds(loader: str) -> list[tuple[Any, Any, Any, Any]]:
    from sklearn import datasets, model_selection, preprocessing

    X, y = getattr(datasets, loader)(return_X_y=True)
    X, y = preprocessing.scale(X), preprocessing.minmax_scale(y)
    splits = model_selection.KFold(3, shuffle=True, random_state=0).split(X)
    return [(X[train], y[train], X[test], y[test]) for train, test in splits]


def _svr(trial: Any) -> float:
    from sklearn.svm import SVR

    model = SVR(
        C=trial.suggest_float("C", 1e-3, 10, log=True),
        gamma=trial.suggest_float("gamma", 1e-4, 10, log=True),
        epsilon=trial.suggest_float("epsilon", 0.01, 0.5, log=True),
    )
    folds = _folds("load_diabetes")
    return float(np.mean([np.mean((model.fit(X, y).predict(T) - t) ** 2) for X, y, T, t in folds]))


def _tree(trial: Any) -> float:
    from sklearn.tree import DecisionTreeClassifier

    model = DecisionTreeClassifier(
        criterion=trial.suggest_categorical("criterion", ["gini", "entropy"]),
        max_depth=trial.suggest_int("max_depth", 1, 12),
        min_samples_leaf=trial.suggest_int("min_samples_leaf", 1, 100, log=True),
        max_features=trial.suggest_float("max_features", 0.05, 1),
        ccp_alpha=trial.suggest_float("ccp_alpha", 1e-5, 0.1, log=True),
        random_state=0,
    )
    errors = [
        np.mean((model.fit(X, y > 0.5).predict_proba(T)[:, 1] - t) ** 2)
        for X, y, T, t in _folds("load_breast_cancer")
    ]
    return float(np.mean(errors))


TUNING = [
    Problem("Branin 2", "smooth", _branin, 5 / (4 * math.pi)),
    Problem("sphere 10", "smooth", _sphere),
    Problem("Rosenbrock 5", "ill-conditioned", _rosenbrock),
    Problem("Rastrigin 5", "rugged", _rastrigin),
    Problem("Hartmann 6", "several basins", _hartmann, -3.32236801141551),
    Problem("bowl 4", "noisy", _bowl, noise=0.1),
    Problem("network 6", "mixed", _network),
    Problem("three models", "conditional", _three_models),
    Problem("SVR on diabetes", "real", _svr, None),
]
HELD_OUT = [
    Problem("six-hump camel 2", "smooth", _camel, -1.0316284534898774),
    Problem("Levy 12", "rugged", _levy),
    Problem("rotated ellipsoid 6", "ill-conditioned", _ellipsoid),
    Problem("Ackley 5", "rugged", _ackley),
    Problem("Styblinski-Tang 4", "several basins", _styblinski_tang, -4 * 39.16616570377142),
    Problem("cone 6", "noisy", _cone, noise=0.2),
    Problem("boosting 7", "mixed", _boosting),
    Problem("layers", "conditional", _layers),
    Problem("tree on breast cancer", "real", _tree, None),
]
RUGGED = [
    *(Problem(f"Rastrigin {n}", "rugged", partial(_rastrigin, count=n)) for n in (2, 3)),
    *(Problem(f"Schwefel {n}", "rugged", partial(_schwefel, count=n)) for n in (2, 3)),
    Problem("eggholder 2", "rugged", _eggholder, -959.6407),
    Problem("Griewank 2", "rugged", _griewank),
    Problem("drop-wave 2", "rugged", _drop_wave),
]

"""Held-out loss of LightGBM after a time budget, beside optuna-integration's search and FLAML.

Arguments: the seconds, and the number of seeds. Everything runs on one thread.
"""

import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import optuna
from flaml import AutoML
from forest_tables import TABLES, Table
from measure import print_table
from optuna.distributions import FloatDistribution, IntDistribution
from optuna_integration import OptunaSearchCV
from search_learners import learner
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from tune_sklearn import AutoTune

OPTUNAS_TIME = 4
OPTUNAS_SPACE = {
    "n_estimators": IntDistribution(50, 1000, log=True),
    "learning_rate": FloatDistribution(0.02, 0.3, log=True),
    "num_leaves": IntDistribution(4, 256, log=True),
    "min_child_samples": IntDistribution(2, 128, log=True),
    "colsample_bytree": FloatDistribution(0.3, 1.0),
    "reg_lambda": FloatDistribution(1e-3, 100, log=True),
}


def contenders(table: Table, seconds: float, seed: int) -> dict[str, Callable[[Any, Any], Any]]:
    """Each takes the training rows and gives a fitted model."""
    classes, model = table.kind == "classes", learner("lightgbm", table)

    def flaml(X: Any, y: Any) -> Any:
        task, metric = ("classification", "log_loss") if classes else ("regression", "rmse")
        automl = AutoML(estimator_list=["lgbm"], n_jobs=1, verbose=0, seed=seed)
        automl.fit(X, y, task=task, metric=metric, time_budget=seconds)
        return automl

    theirs = OptunaSearchCV(
        model,
        OPTUNAS_SPACE,
        cv=(StratifiedKFold if classes else KFold)(3, shuffle=True, random_state=seed),
        scoring="neg_log_loss" if classes else "neg_root_mean_squared_error",
        n_trials=None,
        timeout=OPTUNAS_TIME * seconds,
        random_state=seed,
    )
    ours = AutoTune(model, scoring="auto", cv="auto", time_budget=seconds, random_state=seed)
    return {"as given": model.fit, "AutoTune": ours.fit, "FLAML": flaml, "Optuna": theirs.fit}


def measured(table: Table, seconds: float, seed: int) -> dict[str, tuple[float, float]]:
    """Each contender's held-out loss, and the seconds that it took."""
    X, y = table.encoded()
    classes = table.kind == "classes"
    X, unseen_X, y, unseen_y = train_test_split(
        X, y, test_size=0.25, random_state=seed, stratify=y if classes else None
    )
    results = {}
    for name, fit in contenders(table, seconds, seed).items():
        start = time.perf_counter()
        model = fit(X, y)
        taken = time.perf_counter() - start
        if classes:
            results[name] = log_loss(unseen_y, model.predict_proba(unseen_X)), taken
        else:
            results[name] = root_mean_squared_error(unseen_y, model.predict(unseen_X)), taken
    return results


def main(seconds: float = 8, n_seeds: float = 3) -> None:
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    names, ratios = ["AutoTune", "FLAML", "Optuna"], []

    def row(table: Table) -> list[str]:
        runs = [measured(table, seconds, seed) for seed in range(int(n_seeds))]
        logs = np.log([[run[name][0] / run["as given"][0] for name in names] for run in runs])
        ratios.append(logs.mean(axis=0))
        times = (f"{max(run[name][1] for run in runs):.1f}" for name in names)
        return [table.name, *(f"{ratio:.3f}" for ratio in np.exp(ratios[-1])), *times]

    print_table(["loss over that as given", *names, *(f"{n}, s" for n in names)], map(row, TABLES))
    print("Geometric means:", np.exp(np.mean(ratios, axis=0)).round(3))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))

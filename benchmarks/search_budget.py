"""Held-out loss of LightGBM after a time budget, beside optuna-integration's search and FLAML.

Each search has one thread, and two run at a time. A seed takes 20 minutes, so the results are
added to a file as they come, and those that are in it already are not measured again.
"""

import argparse
import json
import multiprocessing
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from flaml import AutoML
from forest_tables import BY_NAME, TABLES
from measure import print_table
from optuna.distributions import FloatDistribution, IntDistribution
from optuna_integration import OptunaSearchCV
from search_learners import learner
from sklearn.base import clone, is_classifier
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from tune_sklearn import AutoTune

BUDGETS = 8, 30
OPTUNAS_TIME = 4
OPTUNAS_SPACE = {
    "n_estimators": IntDistribution(50, 1000, log=True),
    "learning_rate": FloatDistribution(0.02, 0.3, log=True),
    "num_leaves": IntDistribution(4, 256, log=True),
    "min_child_samples": IntDistribution(2, 128, log=True),
    "colsample_bytree": FloatDistribution(0.3, 1.0),
    "reg_lambda": FloatDistribution(1e-3, 100, log=True),
}

# Each contender yields a fitted model for each budget.


def as_given(model: Any, X: Any, y: Any, seed: int) -> Iterator[Any]:
    yield from [model.fit(X, y)] * len(BUDGETS)


def ours(model: Any, X: Any, y: Any, seed: int) -> Iterator[Any]:
    for seconds in BUDGETS:
        search = AutoTune(model, scoring="auto", cv="auto", time_budget=seconds, random_state=seed)
        yield search.fit(X, y)


def flaml(model: Any, X: Any, y: Any, seed: int) -> Iterator[Any]:
    task, metric = (
        ("classification", "log_loss") if is_classifier(model) else ("regression", "rmse")
    )
    for seconds in BUDGETS:
        automl = AutoML(estimator_list=["lgbm"], n_jobs=1, verbose=0, seed=seed)
        automl.fit(X, y, task=task, metric=metric, time_budget=seconds)
        yield automl


def optunas(model: Any, X: Any, y: Any, seed: int) -> Iterator[Any]:
    """A seeded search with a shorter timeout runs the first trials of a longer one."""
    classes = is_classifier(model)
    search = OptunaSearchCV(
        model,
        OPTUNAS_SPACE,
        cv=(StratifiedKFold if classes else KFold)(3, shuffle=True, random_state=seed),
        scoring="neg_log_loss" if classes else "neg_root_mean_squared_error",
        n_trials=None,
        timeout=OPTUNAS_TIME * max(BUDGETS),
        random_state=seed,
        refit=False,
    )
    trials = [trial for trial in search.fit(X, y).trials_ if trial.value is not None]
    for seconds in BUDGETS:
        starts = [(t.datetime_start - trials[0].datetime_start).total_seconds() for t in trials]
        in_time = trials[: np.searchsorted(starts, OPTUNAS_TIME * seconds)]
        yield clone(model).set_params(**max(in_time, key=lambda t: t.value).params).fit(X, y)


CONTENDERS = {"as given": as_given, "AutoTune": ours, "FLAML": flaml, "Optuna": optunas}


def measured(job: tuple[int, str, str]) -> list[dict[str, Any]]:
    """For each budget, a contender's held-out loss and the seconds that it took."""
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seed, name, contender = job
    (X, y), model = BY_NAME[name].encoded(), learner("lightgbm", BY_NAME[name])
    X, unseen_X, y, unseen_y = train_test_split(
        X, y, test_size=0.25, random_state=seed, stratify=y if is_classifier(model) else None
    )
    results, models = [], CONTENDERS[contender](model, X, y, seed)
    for budget in BUDGETS:
        start = time.perf_counter()
        fitted = next(models)
        taken = time.perf_counter() - start
        if is_classifier(model):
            loss = log_loss(unseen_y, fitted.predict_proba(unseen_X))
        else:
            loss = root_mean_squared_error(unseen_y, fitted.predict(unseen_X))
        run = {"seed": seed, "table": name, "contender": contender, "budget": budget}
        results.append({**run, "loss": float(loss), "seconds": taken})
    return results


def report(results: pd.DataFrame) -> None:
    losses = np.log(results.pivot(index=["table", "seed"], columns=["budget", "contender"]).loss)
    ratios = losses.sub(losses[BUDGETS[0], "as given"], axis=0).drop(columns="as given", level=1)
    by_table = ratios.sort_index(axis=1).groupby("table", sort=False).mean()
    by_table.loc["geometric mean"] = by_table.mean()
    print_table(
        ["loss over that as given", *(f"{name}, {budget} s" for budget, name in by_table)],
        ([name, *(f"{r:.3f}" for r in np.exp(row))] for name, row in by_table.iterrows()),
    )
    timed = results[results.contender.isin(["AutoTune", "FLAML"])]
    print("Time taken over the budget:")
    print((timed.seconds / timed.budget).groupby(timed.contender).agg(["min", "max"]).round(2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    options = parser.parse_args()
    with options.results.open("a+") as file, multiprocessing.get_context("spawn").Pool(2) as pool:
        file.seek(0)
        done = {(run["seed"], run["table"], run["contender"]) for run in map(json.loads, file)}
        jobs = [(s, t.name, c) for s in range(options.seeds) for t in TABLES for c in options.only]
        for runs in pool.imap_unordered(measured, [job for job in jobs if job not in done]):
            print(*map(json.dumps, runs), sep="\n", file=file, flush=True)
    report(pd.read_json(options.results, lines=True))


if __name__ == "__main__":
    main()

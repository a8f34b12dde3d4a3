"""Captures folds, scores and whole searches from optuna-integration over scikit-learn.

Run it once under each version of scikit-learn: it writes a file for the one that is installed.
"""

import json
import warnings
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path

import optuna
from optuna_integration import OptunaSearchCV
from search_cases import DATA, FOREST_PARAMS, SCORINGS, SEARCHES, SPLITTERS, summary
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_validate
from tpe import stable_sort

VALUES = Path(__file__).parents[1] / "values"


def cross_validation(X, y, cv, scoring):
    forest = RandomForestRegressor(**FOREST_PARAMS)
    options = {"cv": cv, "scoring": scoring, "return_train_score": True, "return_indices": True}
    results = cross_validate(forest, X, y, **options)
    return {
        "test_rows": [rows.tolist() for rows in results["indices"]["test"]],
        "test_scores": results["test_score"].tolist(),
        "train_scores": results["train_score"].tolist(),
        "refitted_score": get_scorer(scoring)(forest.fit(X, y), X, y),
    }


def search(case):
    X, y = case.data()
    built = case.build(OptunaSearchCV, RandomForestRegressor, optuna.distributions.IntDistribution)
    with stable_sort() if case.stable_sort else nullcontext():
        built.fit(X, y)
    options = {"options": repr(case.options), "stable_sort": case.stable_sort}
    return options | {"result": summary(built, X)}


def main():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    references = "scikit-learn", "optuna", "optuna-integration", "numpy"
    entries = {"versions": {name: version(name) for name in references}}
    for data, load in DATA.items():
        for folds, cv in SPLITTERS.items():
            for scoring in SCORINGS:
                entries[f"{data}, {folds}, {scoring}"] = cross_validation(*load(), cv, scoring)
    entries |= {name: search(case) for name, case in SEARCHES.items()}
    lines = (f"{json.dumps(k)}:{json.dumps(v, separators=(',', ':'))}" for k, v in entries.items())
    release = version("scikit-learn").rpartition(".")[0]
    (VALUES / f"search-sklearn-{release}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()

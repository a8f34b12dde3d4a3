"""The learners of the AutoTune benchmarks, quiet and on one thread. Running this does nothing."""

from importlib import import_module
from typing import Any

from forest_tables import Table

LEARNERS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "lightgbm": ("lightgbm", "LGBM", {"n_jobs": 1, "verbose": -1}),
    "HistGradientBoosting": ("sklearn.ensemble", "HistGradientBoosting", {}),
    "RandomForest": ("tune_forest_rs", "RandomForest", {}),
    "ExtraTrees": ("tune_forest_rs", "ExtraTrees", {}),
    "xgboost": ("xgboost", "XGB", {"n_jobs": 1}),
    "catboost": (
        "catboost",
        "CatBoost",
        {"thread_count": 1, "verbose": 0, "allow_writing_files": False},
    ),
}


def learner(name: str, table: Table) -> Any:
    """The classifier or regressor that suits the table, otherwise with its defaults."""
    module, stem, settings = LEARNERS[name]
    return getattr(import_module(module), table.estimator(stem))(random_state=0, **settings)

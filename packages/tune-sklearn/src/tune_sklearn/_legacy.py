"""The private modules that the first release's pickles name."""

import sys

from ._estimators import autotune, search_cv
from ._evaluation import backend, problem, scoring
from ._results import studies


def keep_released_paths() -> None:
    """Let `pickle` find each class where it was then."""
    moved = {
        "_autotune": autotune,
        "_backend": backend,
        "_journal": studies,
        "_problem": problem,
        "_scoring": scoring,
        "_search_cv": search_cv,
    }
    sys.modules.update({f"tune_sklearn.{name}": module for name, module in moved.items()})

    # Searches and backends hold these private classes. Their pickles keep to the old paths too.
    for name, kind in (
        ("_journal", studies._Url),
        ("_problem", problem.Problem),
        ("_scoring", scoring.Scoring),
    ):
        kind.__module__ = f"tune_sklearn.{name}"

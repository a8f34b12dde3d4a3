"""Strong configurations to begin with, cheapest first, as benchmarks/search_starts.py finds."""

from typing import Any

from sklearn.pipeline import Pipeline

from .boosters import booster_ranges, is_tree_booster, library_of

_STARTS: dict[str, list[dict[str, Any]]] = {}


def starts_of(model: Any) -> list[dict[str, Any]]:
    """For an estimator, or the one at the end of a pipeline, by the names of its `set_params`."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return [{f"{name}__{n}": value for n, value in each.items()} for each in starts_of(last)]
    if is_tree_booster(model):
        names = list(booster_ranges(model))[1:]  # as the user spells them
        return [
            dict(zip(names, s.values(), strict=True))
            for s in _STARTS.get(library_of(model) or "", [])
        ]
    stems = (
        kind.__name__.removesuffix("Classifier").removesuffix("Regressor")
        for kind in type(model).__mro__
    )
    return next((_STARTS[stem] for stem in stems if stem in _STARTS), [])

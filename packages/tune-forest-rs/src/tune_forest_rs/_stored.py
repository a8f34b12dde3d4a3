"""The attributes that a forest's pickle holds. Its trees carry a format version of their own.

Format 2 adds those for categorical features. A forest that has no use for them is still stored in
format 1, since the names of stored searches are digests of their estimators' pickled state.
"""

from typing import Any

import numpy as np

_FITTED_LATER = ("is_categorical_", "_categories")
_LATER = ("categorical_features", *_FITTED_LATER)


def stored(attributes: dict[str, Any]) -> dict[str, Any]:
    """The state to pickle."""
    if any(attributes.get(name) is not None for name in _LATER):
        return attributes | {"_format": 2}
    return {name: value for name, value in attributes.items() if name not in _LATER} | {
        "_format": 1
    }


def restored(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a pickled state."""
    if state.get("_format") not in (1, 2):
        raise ValueError(
            f"This pickled forest has format version {state.get('_format')}. "
            "It is damaged, or needs a newer tune-forest-rs."
        )
    attributes = {name: value for name, value in state.items() if name != "_format"}
    for name in _LATER:
        if "_trees" in state or name not in _FITTED_LATER:
            attributes.setdefault(name, None)
    if "_trees" in state and not _is_consistent(attributes):
        raise ValueError("This pickled forest is damaged: its attributes contradict its trees.")
    return attributes


def _is_consistent(state: dict[str, Any]) -> bool:
    try:
        trees, counts = state["_trees"], state["_class_counts"]
        return bool(
            len(trees) == len(state["_seeds"]) == len(state["_tree_params"])
            and trees.features == state["n_features_in_"]
            and len(counts) == state["n_outputs_"]
            and trees.width == len(counts) * max(counts)
            and np.flatnonzero(trees.categorical()).tolist() == list(state["_categories"] or ())
        )
    except (AttributeError, KeyError, TypeError):
        return False

"""Builds the scikit-learn objects that equal a fitted forest."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np

from ._native import Trees
from ._parameters import feature_count

try:
    from sklearn import ensemble, tree
    from sklearn.tree._tree import NODE_DTYPE, Tree
except ImportError as error:
    raise ImportError("to_sklearn() and estimators_ need scikit-learn. Install it.") from error

_FIELDS = {"left_child": "children_left", "right_child": "children_right"}
# scikit-learn 1.10 can split on categories. An export says that it does not.
_KNOWS_CATEGORIES = "split_kind" in NODE_DTYPE.names
_NO_CATEGORIES = dict.fromkeys(
    ("is_categorical_", "_categorical_counts", "_categorical_encoder", "_preprocessor")
    if _KNOWS_CATEGORIES
    else ()
)


def sklearn_forest(name: str, params: Mapping[str, Any], fitted: Mapping[str, Any]) -> Any:
    """The forest class of this name, with those of `params` that it takes, and fitted."""
    forest_type = getattr(ensemble, name)
    taken = signature(forest_type).parameters
    forest = forest_type(**{key: value for key, value in params.items() if key in taken})
    vars(forest).update(fitted, estimator_=forest.estimator, **_NO_CATEGORIES)
    return forest


def sklearn_tree(
    name: str,
    params: Mapping[str, Any],
    trees: Trees,
    index: int,
    features: int,
    class_counts: list[int],
) -> Any:
    """The tree class of this name, fitted to equal `trees[index]`."""
    arrays = trees.arrays(index)
    category_counts = []
    if _KNOWS_CATEGORIES:
        is_leaf = arrays["children_left"] < 0
        arrays |= {"split_kind": np.where(is_leaf, -1, 0), "left_cat_bitset": np.zeros(1)}
        category_counts.append(np.full(features, -1, dtype=np.intp))
    nodes = np.zeros(len(arrays["feature"]), dtype=NODE_DTYPE)
    for field in NODE_DTYPE.names:
        nodes[field] = arrays[_FIELDS.get(field, field)]
    outputs, counts = len(class_counts), np.array(class_counts, dtype=np.intp)
    state = {
        "max_depth": trees.depth(index),
        "node_count": len(nodes),
        "nodes": nodes,
        "values": arrays["value"].reshape(len(nodes), outputs, -1),
    }
    estimator = getattr(tree, name)(**params)
    vars(estimator).update(_NO_CATEGORIES)
    estimator.tree_ = Tree(features, counts, outputs, *category_counts)
    estimator.tree_.__setstate__(state)
    estimator.n_features_in_, estimator.n_outputs_ = features, outputs
    estimator.max_features_ = feature_count(params["max_features"], features)
    if name.endswith("Classifier"):
        # Inside a forest, a tree knows its classes by their numbers.
        classes = [np.arange(count, dtype=np.float64) for count in counts]
        estimator.classes_ = classes[0] if outputs == 1 else classes
        estimator.n_classes_ = counts[0] if outputs == 1 else counts
    return estimator

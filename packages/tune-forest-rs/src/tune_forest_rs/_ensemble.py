"""The attributes through which scikit-learn's forests let their trees be changed.

These forests cannot follow such a change, so each attribute refuses it.
"""

from functools import cached_property
from importlib.util import find_spec
from inspect import signature
from typing import Any, ClassVar, NoReturn

from ._bases import SKLEARN_RELEASE, AutoRequestMixin, BaseEstimator

READ_ONLY = (
    "estimators_ cannot be changed: it lists copies of the forest's trees. Add trees with "
    "warm_start=True, or change the estimators_ of the forest that to_sklearn() returns."
)
TREE_PARAMETERS = (
    "criterion",
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "max_features",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "random_state",
    "ccp_alpha",
    "monotonic_cst",
)
_WITH_CATEGORIES = (*TREE_PARAMETERS, "categorical_features")


class TreeList(list[Any]):
    """A list that can only be read. Its slices, sums, copies and pickles are plain lists."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError(READ_ONLY)

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class Ensemble(AutoRequestMixin, BaseEstimator):
    """Tells what kind of tree a forest grows, in scikit-learn's terms."""

    _sklearn_tree: ClassVar[str]

    estimator_params: tuple[str, ...] = (
        _WITH_CATEGORIES if SKLEARN_RELEASE >= (1, 10) else TREE_PARAMETERS
    )

    @cached_property
    def estimator(self) -> Any:
        """The unfitted scikit-learn tree that `estimator_params` turn into the forest's trees."""
        return self._default_estimator()

    def _default_estimator(self) -> Any:
        if find_spec("sklearn") is None:
            raise AttributeError("estimator and estimator_ need scikit-learn. Install it.")
        from sklearn import tree

        return getattr(tree, self._sklearn_tree)()

    def _holds_default_estimator(self) -> bool:
        held = vars(self).get("estimator")
        if held is None or type(held).__name__ != self._sklearn_tree:
            return False
        default = self._default_estimator()
        return type(held) is type(default) and repr(vars(held)) == repr(vars(default))

    def _check_tree_kind(self) -> None:
        unchanged = {
            "estimator": "estimator" not in vars(self) or self._holds_default_estimator(),
            "estimator_params": vars(self).get("estimator_params", TREE_PARAMETERS)
            in (TREE_PARAMETERS, _WITH_CATEGORIES),
        }
        for name, is_unchanged in unchanged.items():
            # A subclass may have a parameter of its own by that name.
            if not is_unchanged and name not in signature(type(self)).parameters:
                raise ValueError(
                    f"{type(self).__name__} cannot grow its trees with a changed {name}. Got "
                    f"{vars(self)[name]!r}. Set the forest's own parameters instead."
                )

"""What each value of `compat` means."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Behaviour(NamedTuple):
    """The ways in which forests differ by `compat`. The defaults are scikit-learn 1.9's."""

    # Short ranges of rows are sorted stably.
    stable_when_short: bool = True
    # A bootstrap draws rows by their weight, rather than drawing evenly and then weighing.
    draws_by_weight: bool = True
    # class_weight="balanced" evens out the classes' weights, rather than their numbers of rows.
    balances_weights: bool = True
    fits_nan: bool = True
    # criterion="friedman_mse" is another name for "squared_error".
    friedman_is_squared_error: bool = True
    # Extra trees draw the side for NaN before the threshold, rather than after it.
    draws_side_first: bool = False
    # A leaf that best-first growth had no turn for keeps the kind of split that it would have got.
    leaves_keep_kind: bool = False
    # categorical_features may be given, which brings in what else scikit-learn 1.10 changed.
    takes_categories: bool = True
    # Float targets are summed in fixed point, so that no sum depends on the order of the rows.
    order_free: bool = False


DEFAULT = "sklearn-1.9"
RELEASES = {(1, 8): "sklearn-1.8", (1, 9): "sklearn-1.9", (1, 10): "sklearn-1.10"}
BEHAVIOURS: dict[str | None, Behaviour] = {
    "sklearn-1.10": Behaviour(draws_side_first=True, leaves_keep_kind=True),
    "sklearn-1.9": Behaviour(),
    "sklearn-1.8": Behaviour(
        stable_when_short=False,
        draws_by_weight=False,
        balances_weights=False,
        fits_nan=False,
        friedman_is_squared_error=False,
        takes_categories=False,
    ),
    None: Behaviour(order_free=True),
}


def behaviour_of(params: Mapping[str, Any]) -> Behaviour:
    """What a forest with these checked parameters does."""
    behaviour = BEHAVIOURS[params["compat"]]
    if params.get("categorical_features") is None:
        return behaviour
    if not behaviour.takes_categories:
        raise ValueError(
            f"categorical_features is not supported with compat={params['compat']!r}, since it "
            "came with scikit-learn 1.10. Use the default compat."
        )
    return BEHAVIOURS["sklearn-1.10"]._replace(order_free=behaviour.order_free)


def is_compat(value: object) -> bool:
    """Whether `value` is a key of `BEHAVIOURS`."""
    return isinstance(value, str | None) and value in BEHAVIOURS

"""What each value of `compat` means."""

from typing import NamedTuple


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
    # Float targets are summed in fixed point, so that no sum depends on the order of the rows.
    order_free: bool = False


BEHAVIOURS: dict[str | None, Behaviour] = {
    "sklearn-1.9": Behaviour(),
    "sklearn-1.8": Behaviour(
        stable_when_short=False,
        draws_by_weight=False,
        balances_weights=False,
        fits_nan=False,
        friedman_is_squared_error=False,
    ),
    None: Behaviour(order_free=True),
}


def is_compat(value: object) -> bool:
    """Whether `value` is a key of `BEHAVIOURS`."""
    return isinstance(value, str | None) and value in BEHAVIOURS

"""A default that can be told from the same number given."""


class DefaultCount(int):
    """An int in all but its type."""

    def __call__(self) -> int:
        """scikit-learn's checks allow a default of an unusual type only if it is callable."""
        return int(self)

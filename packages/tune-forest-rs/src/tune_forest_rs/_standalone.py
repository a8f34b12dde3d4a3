"""What the forests inherit from scikit-learn, for where it is not installed."""

import inspect
from typing import Any, Self


class BaseEstimator:
    """Reads and writes the constructor's parameters."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name. A forest has no nested ones for `deep` to add."""
        names = sorted(inspect.signature(type(self)).parameters)
        return {name: getattr(self, name) for name in names}

    def set_params(self, **params: Any) -> Self:
        """Change parameters by name."""
        valid = list(self.get_params())
        for name in params:
            if name not in valid:
                raise ValueError(
                    f"Invalid parameter {name!r} for estimator {self!r}. "
                    f"Valid parameters are: {valid}."
                )
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"


class AutoRequestMixin:
    """Has metadata routing pass `sample_weight` unasked, from scikit-learn 1.10 on."""


class ClassifierMixin:
    """Marks a classifier."""


class RegressorMixin:
    """Marks a regressor."""


class NotFittedError(ValueError, AttributeError):
    """A forest was used before `fit`."""


class DataConversionWarning(UserWarning):
    """Input had to be reshaped."""


class UndefinedMetricWarning(UserWarning):
    """A score has no value for this input."""

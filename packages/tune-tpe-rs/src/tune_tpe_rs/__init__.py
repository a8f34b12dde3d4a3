"""The Tree-structured Parzen Estimator, and tune's default sampler, which builds on it."""

from ._auto import AutoSampler
from ._sampler import TPESampler

__all__ = ["AutoSampler", "TPESampler"]


AutoSampler.__module__ = TPESampler.__module__ = __name__  # which pickles then name

"""The Tree-structured Parzen Estimator, tune's default sampler."""

from ._sampler import TPESampler

__all__ = ["TPESampler"]


TPESampler.__module__ = __name__  # which pickles then name

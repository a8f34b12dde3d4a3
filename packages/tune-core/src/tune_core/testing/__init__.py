"""Suites of pytest tests for samplers, storages and executors. Needs the `testing` extra."""

from .._extras import import_extra

import_extra("pytest", "testing").register_assert_rewrite(
    *(f"{__name__}._{name}" for name in ("executors", "samplers", "storages"))
)

from ._executors import ExecutorContract  # noqa: E402
from ._samplers import SamplerContract  # noqa: E402
from ._storages import StorageContract  # noqa: E402

__all__ = ["ExecutorContract", "SamplerContract", "StorageContract"]

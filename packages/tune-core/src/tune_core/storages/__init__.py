"""Where studies are kept. Wherever a storage is asked for, its URL will do as well."""

from ._memory import InMemoryStorage
from ._protocol import BaseStorage
from ._rdb import RDBStorage
from ._retry_callback import RetryHeartbeatStaleTrialCallback

RetryFailedTrialCallback = RetryHeartbeatStaleTrialCallback

__all__ = [
    "BaseStorage",
    "InMemoryStorage",
    "RDBStorage",
    "RetryFailedTrialCallback",
    "RetryHeartbeatStaleTrialCallback",
]

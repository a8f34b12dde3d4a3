"""Failed trials, grouped by cause."""

import re
from collections.abc import Iterable
from typing import TypedDict

from .._model.record import TrialRecord

_MAX_LINE = 300
# An exit status or a signal is the cause. Other numbers are the trial's own: values, sizes, times.
_STATUS = re.compile(r"(?:status|signal) (-?\d+)")
# So are digests and the names of temporary files, though they may begin with a letter.
_INCIDENTAL = re.compile(r"(?:-?\d|[\da-f]{8}|\btmp\.?\w{8})[\w.+-]*")


class Failures(TypedDict):
    """Trials that failed alike, and the first one's reason."""

    cause: str
    trials: list[int]


def grouped(failed: Iterable[TrialRecord]) -> list[Failures]:
    """The groups whose reasons differ only in numbers, the largest first."""
    groups: dict[tuple[object, ...], Failures] = {}
    for trial in failed:
        cause = gist(trial)
        key = trial.failure, _INCIDENTAL.sub("#", cause), *_STATUS.findall(cause)
        groups.setdefault(key, {"cause": cause, "trials": []})["trials"].append(trial.number)
    return sorted(groups.values(), key=lambda group: -len(group["trials"]))


def gist(trial: TrialRecord) -> str:
    """The first line of why a trial failed, and the last, where a traceback names its error."""
    reason = str(trial.system_attrs.get("fail_reason") or "").strip() or "No reason was recorded."
    first, _, rest = reason.partition("\n")
    last = rest.rpartition("\n")[2]
    return f"{first[:_MAX_LINE].strip()} {last[:_MAX_LINE].strip()}".strip()

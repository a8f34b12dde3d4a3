"""The small notations of the command line: numbers, durations, parameters and objectives."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import TypeVar

from ..distributions import BaseDistribution, Categorical, Float, Int

T = TypeVar("T")

NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf(inity)?|nan)\Z", re.I | re.A)
"""Stricter than `float`, which would read 1_0 as ten."""
KINDS = "float:LOW:HIGH[:STEP], logfloat:LOW:HIGH, int:LOW:HIGH[:STEP], logint:LOW:HIGH, choice:A,B"

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DIRECTIONS = {"min": "minimize", "max": "maximize", "minimize": "minimize", "maximize": "maximize"}


def number(text: str) -> float:
    """A number, which may be infinite or NaN."""
    if not NUMBER.match(text.strip()):
        raise ValueError(f"{text!r} is not a number")
    return float(text)


def whole(low: float = -math.inf, high: float = math.inf) -> Callable[[str], int]:
    """A reader of integers within the inclusive bounds. 1e3 will do."""

    def read(text: str) -> int:
        if not math.isfinite(number(text)) or (exact := Decimal(text)) != int(exact):
            raise ValueError(f"{text!r} is not a whole number")
        if not low <= exact <= high:
            raise ValueError(
                f"{text} is not {f'{low} or more' if high == math.inf else f'in {low}..{high}'}"
            )
        return int(exact)

    return read


def duration(text: str) -> float:
    """Seconds, from a number with an optional unit."""
    count, unit = (text[:-1], text[-1]) if text[-1:] in _SECONDS_IN else (text, "s")
    if not NUMBER.match(count) or not float(count) > 0:
        raise ValueError(f"{text!r} is not a time above zero, such as 90, 15m or 2h")
    return float(count) * _SECONDS_IN[unit]


def entry(text: str) -> tuple[str, str]:
    """The two sides of NAME=VALUE."""
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ValueError(f"{text!r} is not NAME=VALUE")
    return name, value


def constraint(text: str) -> tuple[str, float]:
    """A name and a number."""
    name, value = entry(text)
    return name, number(value)


def directions(text: str) -> list[tuple[str, str]]:
    """Each objective's name, which may be empty, and direction."""
    objectives = []
    for item in text.split(","):
        name, _, direction = item.strip().rpartition("=")
        if direction not in _DIRECTIONS:
            raise ValueError(f"{direction!r} is neither minimize nor maximize")
        objectives.append((name, _DIRECTIONS[direction]))
    names = [name for name, _ in objectives]
    if any(names) and (not all(names) or len(set(names)) < len(names)):
        raise ValueError("give each objective a name of its own, or name none")
    return objectives


def parameter(text: str) -> tuple[str, BaseDistribution]:
    """A name and a distribution, from NAME=KIND:..."""
    name, equals, definition = text.partition("=")
    if not (name and equals):
        raise ValueError(f"{text!r} is not NAME=KIND:..., such as rate=float:0:1")
    try:
        return name, _distribution(*definition.partition(":")[::2])
    except ValueError as error:
        raise ValueError(f"{text}: {error}") from None


def _distribution(kind: str, rest: str) -> BaseDistribution:
    if kind == "choice" and rest:
        choices = [each.replace(r"\,", ",") for each in re.split(r"(?<!\\),", rest)]
        return Categorical(list(without_repeats("the choice", ((c, c) for c in choices))))
    fields, log = rest.split(":"), kind.startswith("log")
    if kind.removeprefix("log") not in ("float", "int") or not 2 <= len(fields) <= 3 - log:
        raise ValueError(f"expected one of {KINDS}")
    if log and number(fields[0]) <= 0:
        raise ValueError(f"{kind} needs a range above zero")
    if kind.endswith("int"):
        first, last, *stride = map(whole(), fields)
        return Int(first, last, log, *stride)
    low, high, *step = map(number, fields)
    return Float(low, high, log, *step)


def spelled(distribution: BaseDistribution) -> str:
    """A distribution as `parameter` reads it."""
    if isinstance(distribution, Categorical):
        return "choice:" + ",".join(str(c).replace(",", r"\,") for c in distribution.choices)
    assert isinstance(distribution, Float | Int)
    kind, usual_step = ("int", 1) if isinstance(distribution, Int) else ("float", None)
    step = "" if distribution.step == usual_step else f":{distribution.step}"
    return f"{'log' * distribution.log}{kind}:{distribution.low}:{distribution.high}{step}"


def without_repeats(what: str, entries: Iterable[tuple[str, T]]) -> dict[str, T]:
    """The entries as a dict."""
    listed = list(entries)
    for name, count in Counter(name for name, _ in listed).items():
        if count > 1:
            raise ValueError(f"{what} {name!r} is given twice.")
    return dict(listed)

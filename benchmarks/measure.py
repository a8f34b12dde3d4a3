"""Timing, peak memory and table printing shared by the benchmarks."""

import multiprocessing
import re
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    """Time one call, in CPU seconds unless another clock is given."""
    start = clock()
    work()
    return clock() - start


def interleaved(
    contenders: Mapping[str, Callable[[], object]],
    rounds: int = 3,
    clock: Callable[[], float] = time.process_time,
) -> dict[str, float]:
    """Median seconds of each contender. They take turns, so that noise hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            times[name].append(seconds(work, clock))
    return {name: statistics.median(taken) for name, taken in times.items()}


def _mebibytes(field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def seconds_and_memory(work: Callable[[], object]) -> tuple[float, float, float]:
    """One call's CPU seconds, the process's peak MiB during it, and how many it added (Linux)."""
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = _mebibytes("VmRSS")
    taken = seconds(work)
    peak = _mebibytes("VmHWM")
    return taken, peak, peak - before


def in_new_process(work: Callable[..., Any], *arguments: object) -> Any:
    """Call `work` where no earlier call has left memory behind."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(work, arguments)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is known."""
    print("| " + " | ".join(header) + " |")
    print("|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()

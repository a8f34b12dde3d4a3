"""Ways to call tune-study in tests: in this process, which is quick, or as a process."""

import io
import os
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import tune_core
from tune_core._cli import main

COMMAND = sys.executable, "-m", "tune_core"


class Said(NamedTuple):
    status: int
    out: str
    err: str


def call(line, *more):
    """`line` is split as a shell would, and `more` are whole arguments."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([*shlex.split(line), *map(str, more)])
    return Said(status, out.getvalue(), err.getvalue())


def succeed(line, *more):
    said = call(line, *more)
    assert said.status == 0, said.err
    return said


def refuse(line, *more):
    """The one line that a mistake gets. It must leave the directory as it was."""
    before = files()
    said = call(line, *more)
    assert (said.status in (1, 2), said.out, said.err.count("\n")) == (True, "", 1), said
    assert files().keys() - before.keys() <= {name for name in files() if name.endswith("-shm")}
    return said.err


def files():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@contextmanager
def started(line, *more, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, *shlex.split(line), *more], **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def stored(name=None, path="s.db"):
    return tune_core.load_study(study_name=name, storage=f"sqlite:///{path}", read_only=True)


def states(name=None):
    return [trial.state.name for trial in stored(name).trials]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(pid):
    try:
        os.kill(pid, 0)
        return sys.platform != "linux" or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False

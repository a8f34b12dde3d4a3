"""compat beside the live reference, for all eleven acquisitions. It takes several minutes."""

import os
import signal
import subprocess
import sys
import time

import pytest
from botorch_replay import assert_replays, script, suggest_mixed, suggest_plain
from botorch_studies import ACQUISITIONS, objectives_of


@pytest.mark.parametrize("name", ACQUISITIONS)
def test_a_mixed_space(name):
    assert_replays(script(suggest_mixed, 7), name, objectives_of(name))


@pytest.mark.parametrize("name", ACQUISITIONS)
def test_pending_points_and_constraints(name):
    # The reference refuses constraints for ehvi, and has no sound answer for the other two.
    limits = () if name in ("ehvi", "qkg", "qhvkg") else (1.5, 1.0)
    play = script(suggest_plain, 5, limits, n_open=2)
    assert_replays(play, name, objectives_of(name), consider_running_trials=True)


@pytest.mark.parametrize("name", ["logei", "qei", "qlogei", "qnei", "qparego"])
def test_no_feasible_point(name):
    assert_replays(script(suggest_plain, 7, [-1.0]), name, objectives_of(name))


@pytest.mark.parametrize(("n_objectives", "limits"), [(4, ()), (4, [1.5]), (5, ())])
def test_auto_with_many_objectives(n_objectives, limits):
    assert_replays(script(suggest_plain, 7, limits), "auto", n_objectives)


def test_a_killed_compile_does_not_hang_the_next_process(tmp_path):
    # The stand-in compiler stalls the first build, and fails the second at once.
    started, compiler = tmp_path / "started", tmp_path / "c++"
    compiler.write_text(f"#!/bin/sh\n[ -e {started} ] && exit 1\ntouch {started}\nsleep 120\n")
    compiler.chmod(0o755)
    environment = os.environ | {"CXX": str(compiler), "TORCH_EXTENSIONS_DIR": str(tmp_path)}
    load = "from tune_botorch._torch_state import load_hypervolume_kernel as load; load()"
    command = [sys.executable, "-c", load]
    with subprocess.Popen(command, env=environment, start_new_session=True) as first:
        while not started.exists() and first.poll() is None:
            time.sleep(0.05)
        os.killpg(first.pid, signal.SIGKILL)
    assert started.exists()
    assert (tmp_path / "logei_fused_ext" / "lock").exists()
    subprocess.run(command, env=environment, check=True, timeout=120)

import runpy
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tune_core as tune
from tune_core.trial import TrialState

EXAMPLE = str(Path(__file__).parents[4] / "examples/torch_pruning.py")
KILLED_IN_TRIAL_2 = """
import os, runpy, signal, sys, tune_core

def report(trial, value, step, real=tune_core.Trial.report):
    if (trial.number, step) == (2, 3):
        os.kill(os.getpid(), signal.SIGKILL)
    real(trial, value, step)

tune_core.Trial.report = report
runpy.run_path(sys.argv[1], run_name="__main__")
"""


@pytest.mark.filterwarnings("ignore::tune_core.exceptions.ExperimentalWarning")
def test_the_example_resumes_from_its_checkpoint_after_a_kill(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    first_run = subprocess.run([sys.executable, "-c", KILLED_IN_TRIAL_2, EXAMPLE])
    assert first_run.returncode == -signal.SIGKILL

    script = runpy.run_path(EXAMPLE, run_name="__main__")
    study = script["study"]
    assert "Trial 3 resumes trial 2 at epoch 4." in capsys.readouterr().out
    killed, retry = study.trials[2:4]
    assert (killed.state, retry.state) == (TrialState.FAIL, TrialState.COMPLETE)

    unbroken = tune.create_study(sampler="random")
    unbroken.enqueue_trial(killed.params)
    unbroken.optimize(script["objective"], 1, directory="unbroken")
    assert retry.intermediate_values == unbroken.trials[0].intermediate_values

    assert len(study.trials) == 26
    assert study.get_trials(states=[TrialState.PRUNED])
    assert study.best_value > 0.9
    assert (study.best_trial.directory / "checkpoint.pt").exists()
    assert len(list(Path("checkpoints").iterdir())) == 3

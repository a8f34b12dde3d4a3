import multiprocessing
import os
import runpy
import signal
from pathlib import Path

import pytest
import torch

import tune_core as tune
from tune_core.trial import TrialState

EXAMPLE = str(Path(__file__).parents[4] / "examples/torch_pruning.py")


def run_until_killed_in_trial_2():
    def report(trial, value, step, real=tune.Trial.report):
        if (trial.number, step) == (2, 3):
            os.kill(os.getpid(), signal.SIGKILL)
        real(trial, value, step)

    torch.set_num_threads(1)  # the parent's pool of threads is not forked
    tune.Trial.report = report
    runpy.run_path(EXAMPLE, run_name="__main__")


@pytest.mark.filterwarnings("ignore::tune_core.exceptions.ExperimentalWarning")
def test_the_example_resumes_from_its_checkpoint_after_a_kill(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(EXAMPLE)  # so that both runs share its slow imports
    first_run = multiprocessing.get_context("fork").Process(target=run_until_killed_in_trial_2)
    first_run.start()
    first_run.join()
    assert first_run.exitcode == -signal.SIGKILL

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

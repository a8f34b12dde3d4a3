import os
import signal
from pathlib import Path

import dask
import pytest
from distributed import Client, KilledWorker, LocalCluster

from tune_core.testing import ExecutorContract
from tune_core.testing._executors import new_study


@pytest.fixture(scope="module")
def executor():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client.get_executor()


class TestDask(ExecutorContract):
    @pytest.fixture
    def where(self, executor):
        return {"executor": executor}


def killing(marker, every_time):
    def objective(trial):
        value = trial.suggest_float("x", 0, 1)
        if trial.number == 2 and (every_time or not Path(marker).exists()):
            Path(marker).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return value

    return objective


def test_dask_runs_the_trial_of_a_killed_worker_again(executor, tmp_path):
    study = new_study(storage=f"sqlite:///{tmp_path}/s.db")
    study.optimize(killing(tmp_path / "killed", False), 6, n_jobs=2, executor=executor)
    assert (tmp_path / "killed").exists()
    assert [trial.value for trial in study.trials] == [trial.params["x"] for trial in study.trials]


def test_when_dask_gives_up_the_trial_fails_and_the_study_is_whole(executor, tmp_path):
    study = new_study()
    with pytest.raises(KilledWorker):
        study.optimize(killing(tmp_path / "killed", True), 6, executor=executor)
    assert [trial.state.name for trial in study.trials] == ["COMPLETE", "COMPLETE", "FAIL"]

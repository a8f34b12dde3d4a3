"""optuna-integration's classes for Lightning, torch.distributed and MLflow, in a tune study."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import optuna_integration
import pytest
import torch
from lightning.pytorch import LightningModule, Trainer

import tune_core as tune
from tune_core import integration

pytestmark = pytest.mark.filterwarnings(
    "ignore::optuna.exceptions.ExperimentalWarning", "ignore::FutureWarning", "ignore:::lightning"
)
fork = multiprocessing.get_context("fork")


class Falling(LightningModule):
    """Its score is `start`, less one for each epoch."""

    def __init__(self, start):
        super().__init__()
        self.layer, self.start = torch.nn.Linear(1, 1), start

    def training_step(self, batch):
        return self.layer(batch).sum()

    def validation_step(self, batch):
        self.log("score", self.start - self.current_epoch, sync_dist=True)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


def fit(callback_class, options, trial):
    callback = callback_class(trial, "score")
    quiet = ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary")
    options = dict.fromkeys(quiet, False) | options
    trainer = Trainer(accelerator="cpu", max_epochs=3, callbacks=[callback], **options)
    data = torch.utils.data.DataLoader(torch.ones(2, 1))
    trainer.fit(Falling(trial.suggest_float("start", 0, 9)), data, data)
    callback.check_pruned()
    return trainer.callback_metrics["score"]


def assert_prunes(objective, storage=None, **where):
    pruner = tune.pruners.MedianPruner(n_startup_trials=1, n_warmup_steps=1)
    study = tune.create_study(sampler="random", pruner=pruner, storage=storage)
    for start in 4, 8:
        study.enqueue_trial({"start": start})
    study.optimize(objective, 2, **where)
    assert [(t.state.name, t.value, t.intermediate_values) for t in study.trials] == [
        ("COMPLETE", 2, {0: 4, 1: 3, 2: 2}),
        ("PRUNED", 7, {0: 8, 1: 7}),
    ]


@pytest.mark.parametrize("module", [optuna_integration, integration], ids=["theirs", "ours"])
def test_lightnings_callback_prunes_here_and_on_an_executor(module, tmp_path):
    objective = partial(fit, module.PyTorchLightningPruningCallback, {})
    assert_prunes(objective)
    with ProcessPoolExecutor(1, mp_context=fork) as pool:
        assert_prunes(objective, executor=pool)
        assert_prunes(objective, f"sqlite:///{tmp_path}/s.db", executor=pool)


@pytest.mark.parametrize("module", [optuna_integration, integration], ids=["theirs", "ours"])
def test_lightnings_callback_prunes_under_ddp(module, tmp_path, recwarn):
    options = {"strategy": "ddp_fork", "devices": 2}
    objective = partial(fit, module.PyTorchLightningPruningCallback, options)
    assert_prunes(objective, f"sqlite:///{tmp_path}/s.db")
    assert not [each for each in recwarn if "already reported" in str(each.message)]
    with pytest.raises(Exception, match=r"supports only optuna\.storages\.RDBStorage in DDP"):
        assert_prunes(objective)


def test_every_rank_of_a_distributed_trial_gets_its_values_and_its_verdict(tmp_path):
    def objective(seen, trial):
        trial = integration.TorchDistributedTrial(trial)
        n = trial.suggest_int("n", 0, 9)
        seen.append((trial.number, n))
        trial.report(n, 0)
        if trial.should_prune():
            seen.append("pruned")
            raise tune.TrialPruned
        return n

    def rank(index):
        store, seen = f"file://{tmp_path}/store", []
        torch.distributed.init_process_group("gloo", store, rank=index, world_size=2)
        if index == 0:
            pruner = tune.pruners.ThresholdPruner(upper=5)
            study = tune.create_study(sampler="random", pruner=pruner)
            for n in 7, 2:
                study.enqueue_trial({"n": n})
            study.optimize(partial(objective, seen), 2)
            assert [trial.state.name for trial in study.trials] == ["PRUNED", "COMPLETE"]
        else:
            with pytest.raises(tune.TrialPruned):
                objective(seen, None)
            objective(seen, None)
        assert seen == [(0, 7), "pruned", (1, 2)]

    ranks = [fork.Process(target=rank, args=(index,), daemon=True) for index in range(2)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join(60)
    assert [process.exitcode for process in ranks] == [0, 0]


def scores(trial):
    trial.set_user_attr("note", "seen")
    if (x := trial.suggest_int("x", trial.number, trial.number)) == 1:
        raise tune.TrialPruned
    return x


def test_mlflows_callback_logs_each_trial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    import mlflow

    callback = integration.MLflowCallback((tmp_path / "mlruns").as_uri(), "loss")

    @callback.track_in_mlflow()
    def tracked(trial):
        mlflow.log_metric("inside", 5)
        return scores(trial)

    study = tune.create_study(study_name="logged", sampler="random", direction="maximize")
    with ProcessPoolExecutor(1, mp_context=fork) as pool:
        study.optimize(scores, 2, callbacks=[callback], executor=pool)
    study.optimize(tracked, 1, callbacks=[callback])

    runs = mlflow.search_runs(experiment_names=["logged"], output_format="list")
    logged = sorted((run.data for run in runs), key=lambda data: data.tags["number"])
    assert [(data.params, data.metrics, data.tags["state"]) for data in logged] == [
        ({"x": "0"}, {"loss": 0}, "COMPLETE"),
        ({"x": "1"}, {}, "PRUNED"),
        ({"x": "2"}, {"loss": 2, "inside": 5}, "COMPLETE"),
    ]
    assert {(data.tags["direction"], data.tags["note"]) for data in logged} == {
        ("MAXIMIZE", "seen")
    }


def test_the_botorch_sampler_is_our_own():
    assert integration.botorch.BoTorchSampler.__module__.startswith("tune_botorch")

"""Scripts as Optuna's users write them. Each is run under both libraries, and must agree."""

import importlib
import math
import pickle
import time
from unittest import mock

import pytest

pytestmark = pytest.mark.filterwarnings(
    "ignore::optuna.exceptions.ExperimentalWarning", "ignore::FutureWarning"
)


def seeded(optuna, sampler):
    """The one change besides the import, and only so that the numbers can be compared."""
    replay = {"compat": "optuna-5"} if optuna.__name__ == "tune_core" else {}
    return getattr(optuna.samplers, sampler)(seed=0, **replay)


def quadratic(optuna, tmp_path):
    def objective(trial: optuna.Trial):
        x = trial.suggest_float("x", -10, 10)
        y = trial.suggest_categorical("y", [-1, 0, 1])
        return (x - 2) ** 2 + y

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=seeded(optuna, "TPESampler"))
    study.optimize(objective, n_trials=30, timeout=600)
    trial = study.best_trial
    lines = [f"Number of finished trials: {len(study.trials)}", f"Value: {trial.value:.6f}"]
    lines += [f"{key}: {value:.6f}" for key, value in trial.params.items()]
    return lines, trial.number, study.best_params == trial.params, study.best_value == trial.value


def model_selection(optuna, tmp_path):
    def objective(trial):
        if trial.suggest_categorical("model", ["linear", "trees"]) == "linear":
            return -abs(math.log10(trial.suggest_float("C", 1e-10, 1e10, log=True)))
        depth = trial.suggest_int("max_depth", 2, 32, log=True)
        trial.set_user_attr("leaves", 2**depth)
        return -abs(depth - 6) - trial.suggest_int("n_estimators", 10, 100, step=10) / 100

    study = optuna.create_study(direction="maximize", sampler=seeded(optuna, "RandomSampler"))
    study.optimize(objective, n_trials=20)
    frame = study.trials_dataframe(attrs=("number", "value", "params", "user_attrs", "state"))
    return frame.to_string(), str(study.direction.name)


def training_loop(optuna, tmp_path):
    trial_state = importlib.import_module(f"{optuna.__name__}.trial").TrialState

    def objective(trial):
        rate, accuracy = trial.suggest_float("lr", 1e-5, 1e-1, log=True), 0.0
        for epoch in range(10):
            accuracy += (1 - accuracy) / (2 + (math.log10(rate) + 3) ** 2)
            trial.report(accuracy, epoch)
            if trial.should_prune():
                raise optuna.exceptions.TrialPruned()
        return accuracy

    counts = []
    for pruner in None, optuna.pruners.MedianPruner(n_warmup_steps=3), optuna.pruners.NopPruner():
        sampler = seeded(optuna, "TPESampler")
        study = optuna.create_study(direction="maximize", pruner=pruner, sampler=sampler)
        study.optimize(objective, n_trials=25)
        pruned = study.get_trials(deepcopy=False, states=[trial_state.PRUNED])
        complete = [t for t in study.trials if t.state == trial_state.COMPLETE]
        counts.append(([(t.number, t.last_step) for t in pruned], len(complete)))
    assert counts[0][0]
    return counts


def resuming(optuna, tmp_path):
    url = f"sqlite:///{tmp_path}/{optuna.__name__}.db"

    def objective(trial):
        trial.set_user_attr("run", trial.study.user_attrs["runs"])
        return abs(trial.number - 3) + 0 * trial.suggest_float("x", 0, 1)

    for storage in url, optuna.storages.RDBStorage(url):
        study = optuna.create_study(study_name="demo", storage=storage, load_if_exists=True)
        study.set_user_attr("runs", study.user_attrs.get("runs", 0) + 1)
        study.optimize(objective, n_trials=3)
    with pytest.raises(optuna.exceptions.DuplicatedStudyError):
        optuna.create_study(study_name="demo", storage=url)
    study = optuna.load_study(study_name="demo", storage=url)
    return len(study.trials), study.best_trial.user_attrs, optuna.get_all_study_names(url)


def callbacks_and_failures(optuna, tmp_path):
    seen = []

    def objective(trial):
        if trial.number == 1:
            raise optuna.TrialPruned
        return [1 / (trial.number - 2), math.nan][trial.number == 3]

    def callback(study, trial):
        seen.append((str(trial.state), trial.value, study.best_value))
        if trial.number == 4:
            study.stop()

    study = optuna.create_study()
    with mock.patch("gc.collect") as collect:  # which is slow with every library loaded
        study.optimize(objective, None, None, 1, (ZeroDivisionError,), [callback], True)
    return seen, collect.call_count


def two_objectives(optuna, tmp_path):
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 5), trial.suggest_float("y", 0, 3)
        trial.set_constraint("c", x + y - 6)
        return 4 * x**2 + 4 * y**2, (x - 5) ** 2 + (y - 5) ** 2

    sampler = seeded(optuna, "TPESampler")
    study = optuna.create_study(directions=["minimize", "minimize"], sampler=sampler)
    study.set_metric_names(["cost", "error"])
    study.optimize(objective, n_trials=25)
    return [(t.number, [f"{value:.6f}" for value in t.values]) for t in study.best_trials]


def ask_and_tell(optuna, tmp_path):
    space = {
        "x": optuna.distributions.FloatDistribution(-1, 1),
        "n": optuna.distributions.IntDistribution(1, 9),
        "c": optuna.distributions.CategoricalDistribution(["a", "b"]),
    }
    study = optuna.create_study(sampler=seeded(optuna, "RandomSampler"))
    study.enqueue_trial({"x": 0.5, "n": 2})
    known = optuna.trial.create_trial(
        params={"x": 0.0, "n": 1, "c": "a"}, distributions=space, value=9
    )
    study.add_trial(known)
    for trial in [study.ask(space) for _ in range(4)]:
        study.tell(trial.number, trial.params["x"] * trial.params["n"])
    study.tell(study.ask(), state=optuna.trial.TrialState.FAIL)
    replayed = optuna.trial.FixedTrial(study.best_params).suggest_int("n", 1, 9)
    return [(t.params, t.value, t.state.name) for t in study.trials], replayed


def threads_and_a_time_limit(optuna, tmp_path):
    def objective(trial):
        time.sleep(0.01)
        return trial.suggest_int("n", 0, 0)

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=2, seed=1))
    study.optimize(objective, n_trials=8, n_jobs=3)
    numbers = [trial.number for trial in study.trials]
    study.optimize(objective, timeout=0.05)
    return numbers, {trial.state.name for trial in study.trials}, study.best_params


def a_budget_for_all_workers(optuna, tmp_path):
    url, state = f"sqlite:///{tmp_path}/{optuna.__name__}.db", optuna.trial.TrialState
    for _ in range(2):
        study = optuna.create_study(study_name="shared", storage=url, load_if_exists=True)
        enough = optuna.study.MaxTrialsCallback(5, states=(state.COMPLETE,))
        study.optimize(lambda trial: abs(trial.number - 2), n_trials=3, callbacks=[enough])
    frame = study.trials_dataframe()
    (summary,) = optuna.get_all_study_summaries(url)
    listed = summary.study_name, summary.direction.name, summary.n_trials, summary.best_trial.number
    return len(frame[frame.state == "COMPLETE"]), listed


def files_and_retries(optuna, tmp_path):
    (folder := tmp_path / optuna.__name__).mkdir()
    artifacts = importlib.import_module(f"{optuna.__name__}.artifacts")
    store, retry = (
        artifacts.FileSystemArtifactStore(folder),
        optuna.storages.RetryFailedTrialCallback,
    )
    storage = optuna.storages.RDBStorage(
        f"sqlite:///{folder}.db", heartbeat_interval=1, failed_trial_callback=retry()
    )

    def objective(trial):
        (folder / "weights.txt").write_text(f"of trial {trial.number}")
        path = str(folder / "weights.txt")
        artifacts.upload_artifact(artifact_store=store, file_path=path, study_or_trial=trial)
        return -trial.number

    study = optuna.create_study(storage=storage)
    study.optimize(objective, n_trials=2)
    (meta,) = artifacts.get_all_artifact_meta(study.best_trial, storage=storage)
    best = folder / "best.txt"
    artifacts.download_artifact(artifact_store=store, artifact_id=meta.artifact_id, file_path=best)
    return best.read_text(), meta.filename, retry.retry_history(study.best_trial)


def a_search_with_a_terminator(optuna, tmp_path):
    from sklearn.datasets import load_iris
    from sklearn.svm import SVC

    parts = importlib.import_module(f"{optuna.__name__}.terminator")
    stop = parts.Terminator(parts.BestValueStagnationEvaluator(2), min_n_trials=3)
    search = optuna.integration.OptunaSearchCV(
        SVC(),
        {"C": optuna.distributions.FloatDistribution(1e-3, 1e3, log=True)},
        n_trials=10,
        random_state=0,
        callbacks=[parts.TerminatorCallback(stop)],
    )
    study = search.fit(*load_iris(return_X_y=True)).study_
    assert len(study.trials) < 10
    return len(study.trials), study.best_trial.value, study.best_trial.params


def numpy_results_and_shuffled_steps(optuna, tmp_path):
    import numpy as np

    def objective(trial):
        size = trial.suggest_int("size", 1000, 6000, step=500)
        for step in np.random.default_rng(trial.number).permutation(3):
            trial.report(np.array(size + step, np.float32), step)
        return np.array(size, np.float32)

    study = optuna.create_study(sampler=seeded(optuna, "RandomSampler"))
    study.optimize(objective, n_trials=4)
    study = pickle.loads(pickle.dumps(study))  # as from a process of torch.multiprocessing
    assert objective(study.best_trial) == study.best_value
    return [(t.value, t.intermediate_values, t.duration.days) for t in study.trials]


@pytest.mark.parametrize(
    "script",
    [
        quadratic,
        model_selection,
        training_loop,
        resuming,
        callbacks_and_failures,
        two_objectives,
        ask_and_tell,
        threads_and_a_time_limit,
        a_budget_for_all_workers,
        files_and_retries,
        a_search_with_a_terminator,
        numpy_results_and_shuffled_steps,
    ],
)
def test_a_script_gives_the_same_result_with_the_import_changed(script, tmp_path, caplog):
    for logger in "optuna", "tune_core":
        caplog.set_level("ERROR", logger)  # and restores the level that a script sets
    theirs, ours = (script(importlib.import_module(n), tmp_path) for n in ("optuna", "tune_core"))
    assert ours == theirs

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import optuna
import pytest
from tune_core.artifacts.exceptions import ArtifactNotFound

import tune_core as tune
from tune_core.artifacts import (
    FileSystemArtifactStore,
    download_artifact,
    get_all_artifact_meta,
    upload_artifact,
)


@pytest.fixture
def store(tmp_path):
    (tmp_path / "store").mkdir()
    return FileSystemArtifactStore(tmp_path / "store")


def uploads(store, folder, trial):
    x = trial.suggest_float("x", 0, 1)
    (path := folder / f"{trial.number}.txt").write_text(str(x))
    artifact_id = upload_artifact(artifact_store=store, file_path=path, study_or_trial=trial)
    assert [meta.artifact_id for meta in get_all_artifact_meta(trial)] == [artifact_id]
    return x


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("stored", [False, True])
def test_the_best_trials_file_comes_back(store, tmp_path, stored, remote):
    url = f"sqlite:///{tmp_path}/s.db" if stored else None
    study = tune.create_study(storage=url)
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("fork")) as pool:
        study.optimize(partial(uploads, store, tmp_path), 4, executor=pool if remote else None)
    if stored:
        study = tune.load_study(study_name=None, storage=url, read_only=True)
    (meta,) = get_all_artifact_meta(study.best_trial, storage=url)
    assert (meta.filename, meta.mimetype) == (f"{study.best_trial.number}.txt", "text/plain")
    download_artifact(artifact_store=store, artifact_id=meta.artifact_id, file_path=tmp_path / "a")
    assert float((tmp_path / "a").read_text()) == study.best_value
    assert get_all_artifact_meta(study) == []


def test_optuna_finds_the_artifacts_of_a_converted_study(store, tmp_path):
    study = tune.create_study()
    study.optimize(partial(uploads, store, tmp_path), 1)
    upload_artifact(study, tmp_path / "0.txt", store, mimetype="a/b", encoding="c")
    (meta,) = get_all_artifact_meta(study)
    assert (meta.mimetype, meta.encoding) == ("a/b", "c")
    theirs = tune.interop.to_optuna(study)
    assert optuna.artifacts.get_all_artifact_meta(theirs) == [meta]
    assert optuna.artifacts.get_all_artifact_meta(
        theirs.best_trial, storage=theirs._storage
    ) == get_all_artifact_meta(study.best_trial)


def test_a_refused_upload_leaves_nothing_in_the_store(store, tmp_path):
    url = f"sqlite:///{tmp_path}/s.db"
    study = tune.create_study(storage=url)
    told = study.tell(over := study.ask(), 0)
    for subject, path, error in [
        (told, __file__, TypeError),
        (over, __file__, tune.exceptions.UpdateFinishedTrialError),
        (
            tune.load_study(study_name=None, storage=url, read_only=True),
            __file__,
            tune.exceptions.StorageInternalError,
        ),
        (0, __file__, TypeError),
        (study, tmp_path / "missing", FileNotFoundError),
    ]:
        with pytest.raises(error):
            upload_artifact(subject, path, store)
    assert not list((tmp_path / "store").iterdir())
    with pytest.raises(ArtifactNotFound):
        download_artifact(artifact_store=store, artifact_id="none", file_path=tmp_path / "a")

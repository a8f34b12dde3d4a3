"""Files that belong to a trial or a study, kept in Optuna's artifact stores.

`FileSystemArtifactStore`, `Boto3ArtifactStore`, `GCSArtifactStore`, `Backoff`, `ArtifactMeta` and
`download_artifact` are Optuna's own. All of this module needs the `optuna` extra.
"""

import os
from typing import Any

from ._engine.read_only import ReadOnlyWriter
from ._engine.writer import finished_error
from ._extras import import_extra
from ._submodules import add_submodules, no_attribute
from .study import Study
from .trial import FrozenTrial, Trial

__all__ = ["get_all_artifact_meta", "upload_artifact"]


def upload_artifact(
    study_or_trial: Study | Trial,
    file_path: str | os.PathLike[str],
    artifact_store: Any,
    *,
    storage: Any = None,
    mimetype: str | None = None,
    encoding: str | None = None,
) -> str:
    """Copy a file into the store, note it on a study or a running trial, and return its id.

    `storage` is not needed, since a study and its trials know their own.
    """
    if isinstance(study_or_trial, FrozenTrial):
        raise TypeError(
            f"This is a copy of trial {study_or_trial.number}, so an artifact would not reach the "
            "study. Upload it to the running trial, or to the study."
        )
    notes = _Notes(study_or_trial)
    # Whatever would refuse the note must do so before the file is copied.
    if isinstance(study_or_trial, Trial):
        record = study_or_trial._record
        if record.state.is_finished() and not record.given_up:
            raise finished_error(record)
    elif isinstance(writer := study_or_trial._engine.writer, ReadOnlyWriter):
        writer.refuse()
    artifact_id: str = _theirs().upload_artifact(
        artifact_store=artifact_store,
        file_path=os.fspath(file_path),
        study_or_trial=notes,
        storage=notes,
        mimetype=mimetype,
        encoding=encoding,
    )
    return artifact_id


def get_all_artifact_meta(
    study_or_trial: Study | Trial | FrozenTrial, *, storage: Any = None
) -> list[Any]:
    """An `ArtifactMeta` for each file that was uploaded to a study, or to a trial.

    `storage` is not needed, since even a finished trial holds its own list.
    """
    notes = _Notes(study_or_trial)
    return list(_theirs().get_all_artifact_meta(notes, storage=notes))


class _Notes:
    """One study's or trial's `system_attrs`. Optuna takes it for a study and its storage."""

    _study_id = 0

    def __init__(self, subject: Any) -> None:
        if not isinstance(subject, Study | Trial | FrozenTrial):
            raise TypeError(f"study_or_trial must be a tune study or trial, got {subject!r}.")
        self._subject = subject

    def get_study_system_attrs(self, study_id: int) -> dict[str, Any]:
        subject = self._subject
        if isinstance(subject, Study):
            with subject._engine.lock:
                return dict(subject._history().system_attrs)
        return (
            FrozenTrial(subject._record) if isinstance(subject, Trial) else subject
        ).system_attrs

    def set_study_system_attr(self, study_id: int, key: str, value: str) -> None:
        subject = self._subject
        if isinstance(subject, Trial):
            subject._engine.set_entry(subject._record, "system_attrs", key, value)
        elif isinstance(subject, Study):
            with subject._engine.lock:
                subject._engine.writer.write(("study_entry", "system_attrs", key, value))


def _theirs(module: str = "optuna.artifacts") -> Any:
    return import_extra(module, "optuna")


def __getattr__(name: str) -> Any:
    stores = "FileSystemArtifactStore", "Boto3ArtifactStore", "GCSArtifactStore", "Backoff"
    if name in (*stores, "ArtifactMeta", "download_artifact"):
        return getattr(_theirs(), name)
    if name == "ArtifactNotFound":
        return _theirs("optuna.artifacts.exceptions").ArtifactNotFound
    raise no_attribute(__name__, name)


add_submodules(__name__, {"exceptions": ["ArtifactNotFound"]})

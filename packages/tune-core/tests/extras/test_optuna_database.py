import optuna
import pytest

import tune_core
from tune_core.exceptions import StorageInternalError


def test_an_optuna_database_is_refused_by_name_and_untouched(tmp_path):
    path = tmp_path / "theirs.db"
    optuna.create_study(storage=f"sqlite:///{path}", study_name="s").optimize(lambda trial: 0, 1)
    before = path.read_bytes()
    with pytest.raises(StorageInternalError, match=r"theirs\.db is an Optuna.*from_optuna"):
        tune_core.create_study(storage=f"sqlite:///{path}", study_name="s", load_if_exists=True)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])

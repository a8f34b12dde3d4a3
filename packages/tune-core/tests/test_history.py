import pytest

import tune_core as tune
from tune_core.exceptions import TrialFailed
from tune_core.samplers.toolkit import record_of


def test_each_cursor_reads_each_finished_trial_once():
    study = tune.create_study(sampler="random")
    early, late = study._engine.history.cursor(), study._engine.history.cursor()
    first, second = study.ask_batch(2)
    study.tell(second, 0)
    assert [[t.number for t in early.read()] for _ in "ab"] == [[1], []]
    study.tell(first, 0)
    assert [[t.number for t in cursor.read()] for cursor in (early, late)] == [[0], [1, 0]]


class Shutdown(KeyboardInterrupt):
    pass


class KeyboardInterruptHandlerError(Exception):
    pass


@pytest.mark.parametrize(
    ("error", "interrupted"),
    [
        (KeyboardInterrupt(), True),
        (Shutdown("now"), True),
        (KeyboardInterruptHandlerError(), False),
    ],
    ids=repr,
)
def test_a_failure_keeps_its_kind_when_stored_or_copied(error, interrupted, tmp_path):
    def objective(trial):
        raise error

    storage = f"sqlite:///{tmp_path}/s.db"
    study, copy = tune.create_study(sampler="random", storage=storage), tune.create_study()
    with pytest.raises(type(error)):
        study.optimize(objective, 1)
    copy.add_trials(study.trials)
    for each in study, tune.load_study(study_name=None, storage=storage), copy:
        assert record_of(each.trials[0]).interrupted is interrupted


def test_an_objective_can_fail_its_trial_and_go_on():
    def objective(trial):
        raise TrialFailed("It diverged.")

    study = tune.create_study(sampler="random")
    study.optimize(objective, 2)
    assert [trial.system_attrs["fail_reason"] for trial in study.trials] == ["It diverged."] * 2

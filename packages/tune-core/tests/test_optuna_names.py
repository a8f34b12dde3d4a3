"""The smaller parts of Optuna's interface, which need no Optuna."""

import logging
import pickle

import pytest
from storage_cases import everything_in

import tune_core as tune
from tune_core.study import StudyDirection


def test_summaries_of_all_studies_change_nothing(tmp_path):
    url = f"sqlite:///{tmp_path}/s.db"
    assert tune.get_all_study_summaries(url) == []
    assert not list(tmp_path.iterdir())
    one = tune.create_study(storage=url, study_name="one", direction="maximize", sampler="random")
    one.set_user_attr("who", ["me"])
    one.optimize(lambda trial: trial.set_constraint("c", trial.number - 1) or trial.number, 3)
    one.enqueue_trial({})
    tune.create_study(storage=url, study_name="both", directions=["minimize", "maximize"])
    before = everything_in(url)

    first, second = tune.get_all_study_summaries(url)
    assert (first.study_name, first.n_trials, first.user_attrs) == ("one", 4, {"who": ["me"]})
    assert (first.direction, first.best_trial) == (StudyDirection.MAXIMIZE, one.trials[1])
    assert first.datetime_start == one.trials[0].datetime_start
    assert (second.n_trials, second.best_trial, second.datetime_start) == (0, None, None)
    with pytest.raises(RuntimeError, match="Read directions"):
        _ = second.direction
    assert tune.get_all_study_summaries(url, include_best_trial=False)[0].best_trial is None
    assert pickle.loads(pickle.dumps(first)) == first
    assert everything_in(url) == before


def test_the_terminators_submodules_hold_our_own_names():
    from tune_core.terminator.callback import TerminatorCallback
    from tune_core.terminator.erroreval import report_cross_validation_scores

    assert TerminatorCallback is tune.terminator.TerminatorCallback
    assert report_cross_validation_scores is tune.terminator.report_cross_validation_scores
    assert not hasattr(tune.terminator.callback, "report_cross_validation_scores")
    assert vars(TerminatorCallback(patience=2)) == {"window": None, "patience": 2}
    with pytest.raises(TypeError, match=r"got 5\. Give window and patience by keyword"):
        TerminatorCallback(5)


def test_a_callbacks_notes_reach_the_storage_and_stay_out_of_the_pickle(tmp_path):
    url = f"sqlite:///{tmp_path}/s.db"
    study = tune.create_study(storage=url, sampler="random")
    trial = study.ask()
    trial.storage.set_trial_system_attr(trial._trial_id, "run", {"id": 7})
    study._storage.get_trial_system_attrs(0)["run"].clear()
    assert study.trials[0].system_attrs == {"run": {"id": 7}}
    assert tune.load_study(study_name=None, storage=url).trials == study.trials
    assert b"TrialNotes" not in pickle.dumps((study, trial))


@pytest.mark.parametrize(
    ("calls", "n_shown"),
    [
        ("pass", 1),
        ("disable_default_handler()", 0),
        ("set_verbosity(INFO); disable_default_handler()", 0),
        ("set_verbosity(INFO); enable_default_handler()", 1),
        ("logging.basicConfig(); enable_propagation(); disable_default_handler()", 1),
        ("logging.basicConfig(); disable_propagation(); disable_default_handler()", 0),
        ("disable_default_handler(); enable_default_handler()", 1),
    ],
)
def test_where_a_warning_is_shown(calls, n_shown, capsys, caplog, monkeypatch):
    caplog.set_level(logging.NOTSET, "tune_core")  # and restores the level afterwards
    script = f"import logging\nfrom tune_core.logging import *\n{calls}\nget_logger().warning('!')"
    with monkeypatch.context() as patch:  # the loggers as a new program has them
        for logger in logging.getLogger(), logging.getLogger("tune_core"):
            patch.setattr(logger, "handlers", [])
            patch.setattr(logger, "propagate", True)
        exec(script, {})
    assert capsys.readouterr().err.count("!") == n_shown

import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tune_core import TrialPruned, create_study
from tune_core.terminator import TerminatorCallback, report_cross_validation_scores
from tune_core.trial import FixedTrial


def n_run(values, callback, spread=None, direction="minimize", **options):
    """Run one trial for each value; "pruned" and "infeasible" stand for such trials."""

    def objective(trial):
        value = values[trial.number]
        if value == "pruned":
            raise TrialPruned
        if value == "infeasible":
            trial.set_constraint("c", 1)
            return -1e9
        if spread is not None:
            report_cross_validation_scores(trial, np.array([-spread, spread, math.nan]) + value)
        return value

    study = create_study(sampler="random", direction=direction)
    study.optimize(objective, len(values), callbacks=[callback], **options)
    return len(study.trials)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([5, 4, 4, 9, 4, 0, 0], 5),
        ([5, 6, 6, 4, 6, 6, 3, 6, 6, 6, 0], 10),
        ([5, math.nan, math.nan, math.nan, "pruned", "infeasible", 6, 0], 7),
        (["pruned", "infeasible", "infeasible", "infeasible", 5, 6, 6, 6, 0], 8),
        ([math.inf] * 9, 4),
    ],
)
def test_patience_counts_the_trials_since_the_best(values, expected):
    assert n_run(values, TerminatorCallback(patience=3)) == expected


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_it_stops_once_the_gain_is_within_the_standard_error(direction, sign):
    values = [sign * 2.0**-n for n in range(20)]
    # Two folds at -s and +s have an error of s * sqrt(1/2 + 1). Two trials gain 3 * 2**-n.
    spread = 3 * 2.0**-10 / math.sqrt(1.5)
    assert n_run(values, TerminatorCallback(window=2), spread * 1.01, direction) == 11
    assert n_run(values, TerminatorCallback(window=2), spread * 0.99, direction) == 12


def test_the_default_window_is_twenty_and_patience_alone_ignores_the_scores():
    assert n_run([1] * 50, TerminatorCallback(), spread=0) == 21
    assert n_run([1] * 50, TerminatorCallback(patience=30), spread=1) == 31
    assert n_run([1] * 50, TerminatorCallback(patience=30, window=5), spread=1) == 6


def test_one_callback_serves_several_studies_and_pickles():
    callback = TerminatorCallback(patience=2)
    assert n_run([1] * 9, callback) == n_run([2] * 9, callback) == 3
    assert n_run([1] * 9, pickle.loads(pickle.dumps(callback))) == 3


def test_scores_come_back_from_a_worker():
    with ThreadPoolExecutor(1) as pool:
        assert n_run([1] * 9, TerminatorCallback(window=2), spread=1, executor=pool) == 3


def test_a_resumed_study_keeps_its_count(tmp_path):
    for n_trials in 3, 9:
        study = create_study(
            storage=f"sqlite:///{tmp_path}/s.db",
            study_name="s",
            load_if_exists=True,
            sampler="random",
        )
        study.optimize(lambda trial: 0, n_trials, callbacks=[TerminatorCallback(patience=4)])
    assert len(study.trials) == 5


def test_missing_scores_and_several_objectives_are_errors():
    with pytest.raises(ValueError, match="report_cross_validation_scores"):
        n_run([1] * 9, TerminatorCallback(window=2))
    study = create_study(sampler="random", directions=["minimize"] * 2)
    with pytest.raises(ValueError, match="one objective"):
        study.optimize(lambda trial: (0, 0), 1, callbacks=[TerminatorCallback()])


@pytest.mark.parametrize("scores", [[1.0], [], 0.5, "12", [1, None], {"a": 1, "b": 2}])
def test_bad_scores_are_refused(scores):
    with pytest.raises((TypeError, ValueError), match="scores"):
        report_cross_validation_scores(FixedTrial({}), scores)


def test_an_objective_that_reports_scores_runs_on_a_fixed_trial():
    trial = FixedTrial({})
    report_cross_validation_scores(trial, (1, np.float32(2)))
    assert list(trial.system_attrs.values()) == [[1.0, 2.0]]

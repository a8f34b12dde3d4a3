from itertools import islice

import numpy as np
import pytest

import tune_core as tune
from tune_core.exceptions import TrialFailed


def new_study(**options):
    return tune.create_study(sampler="random", random_state=0, **options)


def states(study):
    return [trial.state.name for trial in study.trials]


def square(trial):
    return trial.suggest_float("x", -1, 1) ** 2


def test_batches_give_the_trials_of_a_plain_run_in_order():
    plain, batched, sizes, seen = new_study(), new_study(), [], []

    def vectorised(trials):
        points = np.array([trial.suggest_float("x", -1, 1) for trial in trials])
        sizes.append(len(points))
        return points**2

    plain.optimize(square, 10)
    batched.optimize_batches(vectorised, 4, n_trials=10, callbacks=[lambda _, t: seen.append(t)])
    assert sizes == [4, 4, 2]
    assert [(t.params, t.value) for t in seen] == [(t.params, t.value) for t in plain.trials]


def test_a_trial_starts_only_when_it_is_taken():
    study, kept = new_study(), []

    def take_two(trials):
        kept.append(trials)
        return [len(study.trials) for _ in islice(trials, 2)]

    study.optimize_batches(take_two, 9, n_trials=4)
    assert [trial.value for trial in study.trials] == [1, 2, 3, 4]
    assert list(kept[0]) == []


def test_a_row_of_results_serves_several_objectives():
    study = new_study(directions=["minimize", "maximize"])
    study.optimize_batches(lambda ts: np.array([[t.number, 7] for t in ts]), 2, n_trials=2)
    assert [trial.values for trial in study.trials] == [[0, 7], [1, 7]]


def test_a_returned_exception_ends_its_own_trial():
    results = [tune.TrialPruned(), TrialFailed("No luck."), KeyError("caught"), None, 1.0]
    study = new_study()
    study.optimize_batches(
        lambda ts: [results[t.number] for t in ts], 5, n_trials=5, catch=KeyError
    )
    assert states(study) == ["PRUNED", "FAIL", "FAIL", "FAIL", "COMPLETE"]
    assert study.trials[1].system_attrs["fail_reason"] == "No luck."


def test_an_uncaught_exception_ends_the_search_and_loses_no_result():
    results, study = [1.0, KeyError("gone"), 3.0], new_study()
    with pytest.raises(KeyError, match="gone"):
        study.optimize_batches(lambda trials: [results[t.number] for t in trials], 3)
    assert [trial.value for trial in study.trials] == [1.0, None, 3.0]


@pytest.mark.parametrize(
    ("func", "error", "message"),
    [
        (lambda trials: [1 / 0 for _ in list(trials)], ZeroDivisionError, "division"),
        (lambda trials: [len(list(trials))], ValueError, r"1 result\(s\) for 2 trial"),
        (lambda trials: len(list(trials)), TypeError, "a result for each trial"),
        (lambda trials: {t.number: 0.5 for t in trials}, TypeError, "a result for each trial"),
    ],
    ids=["raises", "too few", "one number", "a dict"],
)
def test_a_fault_of_the_whole_batch_fails_it(func, error, message):
    study = new_study()
    with pytest.raises(error, match=message):
        study.optimize_batches(func, 2, catch=Exception)
    assert states(study) == ["FAIL", "FAIL"]


def test_stop_ends_the_search_after_the_batch():
    study = new_study()
    study.optimize_batches(lambda ts: map(square, ts), 3, callbacks=[lambda s, _: s.stop()])
    assert states(study) == ["COMPLETE"] * 3


def test_batch_size_is_checked():
    with pytest.raises(ValueError, match="batch_size"):
        new_study().optimize_batches(list, 0)

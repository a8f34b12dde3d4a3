import os
import threading

import numpy as np
import pytest
import sklearn
from joblib import parallel_config
from search_fakes import ROWS, TARGETS, Peak, outcome
from sklearn.datasets import load_iris
from sklearn.linear_model import SGDClassifier

from tune_core.trial import TrialState
from tune_sklearn import Float, OptunaSearchCV


def fitted(estimator=None, **options):
    options = {"n_trials": 16, "random_state": 0} | options
    return OptunaSearchCV(estimator or Peak(), {"x": Float(0, 1)}, **options).fit(ROWS, TARGETS)


@pytest.mark.parametrize("n_jobs", [2, -1])
def test_with_a_fold_for_each_worker_the_trials_are_the_sequential_ones(n_jobs):
    folds = [(range(20), range(20, 30))] * max(2, os.cpu_count())
    assert outcome(fitted(cv=folds, n_jobs=n_jobs)) == outcome(fitted(cv=folds))


@pytest.mark.parametrize("enable_pruning", [False, True])
def test_the_order_in_which_workers_finish_changes_nothing(enable_pruning):
    def dawdle(model, X, y):
        threading.Event().wait(np.random.default_rng().uniform(0, 0.005))
        return model.score(X, y)

    options = {"cv": 2, "n_jobs": 5, "scoring": dawdle, "enable_pruning": enable_pruning}
    with parallel_config("threading"):
        runs = [outcome(fitted(**options)) for _ in range(3)]
    assert runs[0] == runs[1] == runs[2]
    assert len(runs[0][0]) == 16


@pytest.mark.parametrize("enable_pruning", [False, True])
def test_more_workers_than_folds_all_work_at_once(enable_pruning):
    everyone = threading.Barrier(4, timeout=60)

    def meet(model, X, y):
        everyone.wait()
        return 0

    options = {"scoring": meet, "error_score": "raise", "enable_pruning": enable_pruning}
    with parallel_config("threading", n_jobs=4):
        assert fitted(cv=2, n_trials=4, **options).n_trials_ == 4


def test_workers_are_processes_with_the_callers_configuration():
    def probe(model, X, y):
        return {"memory": sklearn.get_config()["working_memory"], "process": os.getpid()}

    with sklearn.config_context(working_memory=77):
        results = fitted(n_jobs=2, n_trials=2, scoring=probe, refit=False).cv_results_
    assert results["mean_test_memory"].tolist() == [77, 77]
    assert os.getpid() not in results["split0_test_process"]


def test_an_error_in_a_worker_fails_its_own_trial_only():
    options = {"n_jobs": 2, "cv": [(range(5, 30), range(5))], "error_score": "raise"}
    with pytest.raises(RuntimeError, match=r"(?s)the hard fold.*In a worker.*search_fakes"):
        fitted(Peak(fails_above=0.5), **options)
    with pytest.warns(match="non-finite"):
        search = fitted(Peak(fails_above=0.5), catch=(RuntimeError,), **options)
    for trial in search.trials_:
        assert (trial.state is TrialState.FAIL) == (trial.params["x"] > 0.5)


def test_when_a_callback_raises_the_rest_of_the_batch_is_still_recorded():
    search = OptunaSearchCV(Peak(), {}, cv=2, n_jobs=6, callbacks=[lambda study, trial: 1 / 0])
    with parallel_config("threading"), pytest.raises(ZeroDivisionError):
        search.fit(ROWS, TARGETS)
    assert [trial.state for trial in search.study_.trials] == [TrialState.COMPLETE] * 3


def test_partial_fit_gives_the_same_scores_in_worker_processes():
    options = {"enable_pruning": True, "max_iter": 3, "n_trials": 2, "cv": 2, "random_state": 0}
    search = OptunaSearchCV(SGDClassifier(random_state=0), {"alpha": Float(0.01, 1)}, **options)
    data = load_iris(return_X_y=True)
    assert outcome(search.fit(*data)) == outcome(search.set_params(n_jobs=2).fit(*data))

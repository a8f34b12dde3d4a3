from functools import partial
from typing import ClassVar

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GroupKFold, StratifiedKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from tune_sklearn import AutoTune, Float, OptunaSearchCV

RNG = np.random.default_rng(0)
X = np.column_stack([np.arange(300), RNG.normal(size=300)])
y = (X[:, 1] + RNG.normal(size=300) > 0).astype(int)
GROUPS = np.arange(300) // 10
SPACE = {"watched__learning_rate": Float(0.2, 0.5)}


class Watched(HistGradientBoostingClassifier):
    fits: ClassVar = []

    def fit(self, X, y, sample_weight=None, **held):
        super().fit(X, y, sample_weight, **held)
        rows = [set(-part[:, 0].astype(int)) for part in (X, held.get("X_val", X[:0]))]
        self.fits.append((*rows, self.n_iter_))
        return self


def search(cv, y=y, **arguments):
    Watched.fits.clear()
    model = make_pipeline(FunctionTransformer(np.negative), Watched())
    fitted = OptunaSearchCV(
        model, SPACE, cv=cv, n_trials=1, early_stopping=True, error_score="raise"
    )
    return fitted.fit(X, y, **arguments), Watched.fits


@pytest.mark.parametrize("cv", [StratifiedKFold(3), GroupKFold(3), TimeSeriesSplit(3)])
def test_the_stopping_rows_are_cut_from_the_training_fold(cv):
    groups = GROUPS if isinstance(cv, GroupKFold) else None
    fitted, (*folds, refit) = search(cv, groups=groups)
    for (learnt, held, _), (train, _) in zip(folds, cv.split(X, y, groups), strict=True):
        assert (learnt | held, learnt & held) == (set(train), set())
        assert 0.1 < len(held) / len(train) < 0.25
        if isinstance(cv, GroupKFold):
            assert not set(GROUPS[list(learnt)]) & set(GROUPS[list(held)])
        assert (max(learnt) < min(held)) == isinstance(cv, TimeSeriesSplit)
    found = [fold[2] for fold in folds]
    n_rounds = min(round(1.3 * np.mean(found)), max(found))
    assert refit == (set(range(300)), set(), n_rounds)
    assert fitted.best_params_["watched__max_iter"] == n_rounds < 100


@pytest.mark.parametrize("cv", [GroupKFold(3), TimeSeriesSplit(2)])
def test_no_class_is_held_back_whole(cv):
    rare = y.copy()
    rare[[99, 199, 299]] = 2, 3, 4
    _, (*folds, _) = search(cv, rare, groups=GROUPS if isinstance(cv, GroupKFold) else None)
    assert all(set(rare[list(held)]) <= set(rare[list(learnt)]) for learnt, held, _ in folds)


def test_autotune_stops_early_but_scores_the_estimator_as_given():
    Watched.fits.clear()
    AutoTune(Watched(max_iter=5), cv=StratifiedKFold(2), n_trials=2, refit=False).fit(X, y)
    assert [(bool(held), n > 5) for _, held, n in Watched.fits] == [(False, False)] * 2 + [
        (True, True)
    ] * 2


@pytest.mark.parametrize(("merit", "n_fits"), [(0.05, 6), (0.5, 4)])
def test_under_a_budget_a_candidate_does_not_lose_for_its_held_back_rows(merit, n_fits):
    def score(model, X, y):
        return len(Watched.fits[-1][0]) / 150 + merit * (model.max_iter > 1)

    Watched.fits.clear()
    options = {"cv": StratifiedKFold(2), "scoring": score, "refit": False, "n_trials": 2}
    tuned = AutoTune(Watched(max_iter=1), time_budget=1e6, **options)
    if hasattr(tuned, "set_callbacks"):  # they are told of every fit
        from sklearn.callback import FitCallback

        hooks = "setup", "teardown", "on_fit_task_begin", "on_fit_task_end"
        idle = dict.fromkeys(hooks, lambda self, estimator, context: None)
        tuned.set_callbacks(type("Idle", (FitCallback,), idle)())
    tuned.fit(X, y)
    assert (tuned.best_index_, len(Watched.fits)) == (1, n_fits)
    for (learnt, held, n_rounds), again in zip(Watched.fits[2:4], Watched.fits[4:], strict=False):
        assert again == (learnt | held, set(), n_rounds)
        assert tuned.best_score_ == pytest.approx(1 + merit)


@pytest.mark.parametrize(
    ("model", "n_rows", "cause"),
    [
        (SVC(), 300, "SVC is no"),
        (Watched(early_stopping=True), 300, "you have set"),
        (Watched(), 30, "40 training rows"),
    ],
)
def test_early_stopping_that_is_demanded_and_impossible_is_refused(model, n_rows, cause):
    fitted = OptunaSearchCV(model, {"tol": [0.1]}, n_trials=1, early_stopping=True)
    with pytest.raises(ValueError, match=cause):
        fitted.fit(X[:n_rows], y[:n_rows])
    assert fitted.set_params(early_stopping="auto").fit(X[:n_rows], y[:n_rows]).n_trials_ == 1


def test_a_stored_search_is_another_without_early_stopping(tmp_path):
    options = {"cv": 2, "n_trials": 2, "storage": f"sqlite:///{tmp_path}/s.db"}
    for make in (
        partial(AutoTune, Watched()),
        partial(OptunaSearchCV, Watched(), {"tol": [0.1, 0.2]}),
    ):
        for setting in "auto", False:
            last = make(early_stopping=setting, **options).fit(X, y).cv_results_["params"][-1]
            assert ("max_iter" in last) == bool(setting)


def test_frozen_rounds_are_not_stopped():
    tuned = AutoTune(Watched(max_iter=3), freeze=["max_iter"], cv=2, n_trials=2).fit(X, y)
    assert not any("max_iter" in params for params in tuned.cv_results_["params"])

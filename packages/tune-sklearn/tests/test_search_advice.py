"""The automatic metric and folds, the warnings of defaults that mislead, and the verdict."""

import math
import pickle
import tracemalloc
import warnings

import numpy as np
import pytest
import sklearn
from sklearn.datasets import load_diabetes, load_iris
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tune_sklearn import AutoTune, Float, OptunaSearchCV
from tune_sklearn._results.verdict import judge

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3))
TARGET = X[:, 0] + RNG.normal(size=400)
RARE = np.where(TARGET > 2.2, "rare", "usual")


def said(search, *data):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        search.fit(*data)
    return " ".join(str(each.message) for each in caught)


@pytest.mark.parametrize(
    ("model", "y", "expected"),
    [
        (LogisticRegression(), RARE, lambda m: -log_loss(RARE, m.predict_proba(X))),
        (SVC(), RARE, lambda m: roc_auc_score(RARE, m.decision_function(X))),
        (Ridge(), TARGET, lambda m: -root_mean_squared_error(TARGET, m.predict(X))),
    ],
)
def test_the_automatic_metric_suits_the_estimator(model, y, expected):
    tuned = AutoTune(model, scoring="auto", cv="auto", n_trials=2).fit(X, y)
    assert tuned.score(X, y) == pytest.approx(expected(tuned))


def test_a_class_may_be_missing_from_a_scored_fold():
    y = np.r_[[2, 2], TARGET[2:] > 0]
    tuned = AutoTune(
        LogisticRegression(), scoring="auto", cv="auto", n_trials=1, error_score="raise"
    )
    assert "least populated" in said(tuned, X, y)
    assert np.isfinite(tuned.best_score_)


def test_automatic_folds_are_shuffled_by_the_seed_and_fewer_on_long_tables():
    tuned = AutoTune(Ridge(), cv="auto", n_trials=1, random_state=4).fit(X, TARGET)
    expected = cross_val_score(Ridge(), X, TARGET, cv=KFold(5, shuffle=True, random_state=4))
    assert tuned.best_score_ == pytest.approx(expected.mean())
    assert tuned.fit(np.tile(X, (60, 1)), np.tile(TARGET, 60)).n_splits_ == 3


@pytest.mark.parametrize("routing", [False, True])
def test_automatic_folds_keep_groups_together(routing):
    groups = np.arange(400) % 4
    search = OptunaSearchCV(DecisionTreeRegressor(), {"max_depth": [3]}, cv="auto", n_trials=1)
    with sklearn.config_context(enable_metadata_routing=routing):
        search.set_params(scoring="auto").fit(groups[:, None], groups * 1.0, groups=groups)
    assert (search.n_splits_, search.best_score_) == (4, -1)


def test_accuracy_on_a_rare_class_is_warned_of():
    tuned = AutoTune(LogisticRegression(), n_trials=1)
    assert 'scoring="auto"' in said(tuned, X, RARE)
    assert said(tuned, X, TARGET > 0) == said(tuned.set_params(scoring="accuracy"), X, RARE) == ""


@pytest.mark.parametrize("by", [TARGET, X[:, 2], -X[:, 2] + RNG.normal(size=400)])
def test_unshuffled_folds_of_sorted_rows_are_warned_of(by):
    tuned, order = AutoTune(Ridge(), n_trials=1), np.argsort(by)
    assert 'cv="auto", or a TimeSeriesSplit' in said(tuned, X[order], TARGET[order])
    assert said(tuned.set_params(cv=KFold()), X[order], TARGET[order]) == ""


def test_ordinary_tables_get_no_warning():
    assert said(AutoTune(Ridge(), n_trials=1), *load_diabetes(return_X_y=True)) == ""
    assert said(AutoTune(SVC(), n_trials=1), *load_iris(return_X_y=True)) == ""


def test_repeats_among_few_candidates_are_warned_of():
    space = {"alpha": [1, 2, 3, 4], "fit_intercept": [True, False]}
    search = OptunaSearchCV(Ridge(), space, n_trials=8, random_state=0)
    assert 'sampler="auto"' in said(search, X, TARGET)
    assert said(search.set_params(sampler="auto"), X, TARGET) == ""
    assert len({str(params) for params in search.cv_results_["params"]}) == 8


def test_the_verdict_names_a_real_gain_and_an_edge():
    space = {"min_samples_leaf": range(2, 6), "max_depth": [None]}
    tuned = AutoTune(DecisionTreeRegressor(random_state=0), search_space=space)
    rows = np.random.default_rng(1).normal(size=(3000, 2))
    tuned.fit(rows[:, :1], rows.sum(axis=1))
    verdict = pickle.loads(pickle.dumps(tuned.verdict_))
    assert 0 < verdict.gain_low < verdict.gain <= verdict.best_score - verdict.given_score + 1e-12
    assert verdict.best_score == pytest.approx(tuned.best_score_)
    assert (verdict.at_edge, verdict.more_time_may_help) == ({"min_samples_leaf": "high"}, False)
    assert str(verdict).startswith("Tuning helped")
    assert "min_samples_leaf is at the high end" in verdict._repr_html_()


def test_the_verdict_seldom_claims_a_gain_on_shuffled_labels():
    verdicts = []
    for seed in range(12):
        y = np.random.default_rng(seed).permutation(np.arange(100) % 2)
        tuned = AutoTune(DecisionTreeClassifier(random_state=0), n_trials=10, random_state=seed)
        verdicts.append(tuned.fit(X[:100], y).verdict_)
    assert sum(v.best_score > v.given_score for v in verdicts) >= 9
    assert sum(v.improved for v in verdicts) <= 1


def test_learning_to_ignore_noise_is_not_called_a_success():
    tuned = AutoTune(DecisionTreeRegressor(random_state=0), n_trials=10, random_state=0)
    verdict = tuned.fit(X, np.random.default_rng(0).permutation(TARGET)).verdict_
    assert (verdict.gain_low > 0, verdict.beats_constant, verdict.improved) == (True, False, False)


def test_the_luck_of_the_best_among_many_is_no_gain():
    tables = np.random.default_rng(0).normal(size=(400, 50, 5))
    verdicts = [judge(t, int(t.mean(axis=1).argmax()), 0.25, {}, False) for t in tables]
    assert np.mean([v.best_score - v.given_score for v in verdicts]) > 0.9
    assert abs(np.mean([v.gain for v in verdicts])) < 0.1
    assert np.mean([v.improved for v in verdicts]) < 0.05


def test_one_fold_gives_no_judgement():
    fold = np.arange(300), np.arange(300, 400)
    tuned = AutoTune(Ridge(), search_space={"alpha": Float(1, 9)}, cv=[fold], n_trials=3)
    assert math.isnan(tuned.fit(X, TARGET).verdict_.gain)
    assert "cannot be judged" in str(tuned.verdict_)


def test_names_stay_text_in_a_notebook():
    assert "&lt;b&gt;" in judge(np.eye(2), 1, 1, {"<b>": "low"}, False)._repr_html_()


def test_the_verdict_is_on_the_model_that_a_refit_function_picks():
    scores = np.array([[0.5] * 3, [0.9] * 3, [0.1, 0.2, 0.3]])
    verdict = judge(scores, 2, 0.5, {}, False)
    assert (verdict.gain, verdict.improved) == (pytest.approx(-0.3), False)


def test_the_constant_is_weighted_as_the_scores_are():
    y = np.random.default_rng(0).random(400) < 0.15
    tuned = AutoTune(
        DecisionTreeClassifier(random_state=0), scoring="auto", n_trials=10, random_state=0
    )
    assert not tuned.fit(X, y, sample_weight=np.where(y, 0.85, 0.15)).verdict_.beats_constant


def test_long_documents_are_not_made_into_a_table():
    documents = ["word " * 200_000, *["other words"] * 99]
    tracemalloc.start()
    AutoTune(make_pipeline(CountVectorizer(), Ridge()), n_trials=1).fit(documents, TARGET[:100])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6

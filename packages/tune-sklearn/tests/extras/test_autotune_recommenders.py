import pickle
import sys

import numpy as np
import pytest
import skrecsys.tune
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from skrecsys.compose import ReciprocalRankFusion
from skrecsys.metrics import NDCG, get_scorer
from skrecsys.model_selection import WarmStartKFold
from skrecsys.recommendation import BM25Recommender, MostPopularRecommender

from tune_sklearn import AutoTune, Float, Int, search_space

RANGES = {
    "n_neighbors": Int(5, 1000, log=True),
    "k1": Float(0.05, 5.0, log=True),
    "b": Float(0.0, 1.0),
}


def interactions():
    """Sixty users in three tastes, each of which favours its own thirty of ninety items."""
    rng = np.random.default_rng(0)
    rows = []
    for user in range(60):
        odds = np.where(np.arange(90) // 30 == user % 3, 8.0, 1.0)
        rows += [(user, item) for item in rng.choice(90, 15, replace=False, p=odds / odds.sum())]
    return np.array(rows)


X = interactions()


def tuned(estimator, **options):
    return AutoTune(estimator, **{"n_trials": 3, "random_state": 0} | options).fit(X)


def test_skrecsys_ranges_are_read_in_named_members_too():
    assert search_space(BM25Recommender()) == RANGES
    fusion = ReciprocalRankFusion([("bm25", BM25Recommender()), ("top", MostPopularRecommender())])
    assert search_space(fusion).items() >= {f"bm25__{k}": v for k, v in RANGES.items()}.items()


def test_a_recommender_is_tuned_by_ndcg_on_three_warm_folds():
    search = tuned(BM25Recommender(), n_trials=15)
    folds = WarmStartKFold(3, shuffle=True, random_state=0)
    as_given = cross_val_score(BM25Recommender(), X, scoring=NDCG(10), cv=folds).mean()
    assert search.cv_results_["mean_test_score"][0] == as_given <= search.best_score_
    assert tuned(BM25Recommender(n_neighbors=1)).best_index_ > 0
    assert search.best_params_.keys() == RANGES.keys()
    best = BM25Recommender(**search.best_params_).fit(X)
    for model in search, pickle.loads(pickle.dumps(search)):
        np.testing.assert_equal(
            model.recommend([0, 1], n_recommendations=10), best.recommend([0, 1])
        )
    np.testing.assert_equal(search.predict(X[:3]), best.predict(X[:3]))
    assert (search.n_users_, search.n_items_) == (60, len(search.item_ids_))


@pytest.mark.parametrize("kind", [Float, skrecsys.tune.Float])
def test_ranges_are_overridden_and_parameters_frozen(kind):
    search = tuned(BM25Recommender(), search_space={"b": kind(0.5, 1.0)})
    assert search.search_space_.keys() == RANGES.keys()
    assert search.best_trial_.distributions["b"] == Float(0.5, 1.0)
    search = tuned(BM25Recommender(k1=0.5), freeze=["k1"])
    assert (search.best_estimator_.k1, list(search.best_params_)) == (0.5, ["n_neighbors", "b"])


def test_metrics_go_by_name_and_folds_by_number():
    search = tuned(
        BM25Recommender(), scoring=["ndcg", "recall@5"], refit="recall@5", cv=np.int64(2)
    )
    folds = WarmStartKFold(2, shuffle=True, random_state=0)
    recall = cross_val_score(BM25Recommender(), X, scoring=get_scorer("recall@5"), cv=folds)
    assert search.cv_results_["mean_test_recall@5"][0] == recall.mean()


def test_a_tuned_recommender_is_scored_and_composed_like_any_other():
    search = AutoTune(BM25Recommender(), n_trials=2, cv=2, random_state=0)
    with pytest.raises(NotFittedError):
        search.recommend([0])
    folds = WarmStartKFold(2, shuffle=True, random_state=0)
    scores = cross_val_score(search, X, scoring=NDCG(10), cv=folds, error_score="raise")
    assert cross_val_score(search, X, cv=folds).tolist() == scores.tolist()
    fusion = ReciprocalRankFusion([("tuned", search), ("top", MostPopularRecommender())]).fit(X)
    assert fusion.recommend([0], n_recommendations=5)[0].shape == (1, 5)


def test_a_recommender_with_nothing_to_tune_is_refused():
    with pytest.raises(ValueError, match="MostPopularRecommender has nothing to tune"):
        tuned(MostPopularRecommender())


def test_without_skrecsys_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "skrecsys.model_selection", None)
    with pytest.raises(ImportError, match='pip install "skrecsys'):
        tuned(BM25Recommender())

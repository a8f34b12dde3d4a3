import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import estimator_html_repr

from tune_sklearn import OptunaSearchCV, SklearnBackend

X, y = load_iris(return_X_y=True)


@pytest.mark.parametrize("backend", [False, True])
def test_a_model_that_was_scored_by_passes_is_refitted_with_as_many(backend):
    model = make_pipeline(StandardScaler(), SGDClassifier(random_state=0))
    space, options = {"sgdclassifier__alpha": [0.01]}, {"max_iter": 5, "enable_pruning": True}
    if backend:
        search = OptunaSearchCV(SklearnBackend(model, X, y), space, n_trials=1, **options).fit()
        best = search.best_estimator_.estimator_
    else:
        best = OptunaSearchCV(model, space, n_trials=1, **options).fit(X, y).best_estimator_
    by_hand, scaled = SGDClassifier(alpha=0.01, random_state=0), StandardScaler().fit_transform(X)
    for _ in range(5):
        by_hand.partial_fit(scaled, y, classes=[0, 1, 2])
    np.testing.assert_array_equal(best.decision_function(X), by_hand.decision_function(scaled))


def test_each_fit_has_its_own_copy_of_a_callback_but_not_of_data():
    class Counter:
        calls = 0

    class Calling(DummyClassifier):
        def fit(self, X, y, callbacks, eval_set):
            callbacks[0].calls += 1
            assert callbacks[0].calls == 1
            assert eval_set[0][0] is held
            return super().fit(X, y)

    held, counter = X[:9], Counter()
    search = OptunaSearchCV(Calling(), {"strategy": ["prior"]}, n_trials=2, error_score="raise")
    search.fit(X, y, callbacks=[counter], eval_set=[(held, y[:9])])
    assert counter.calls == 1  # by the refit


def test_the_notebook_diagram_shows_the_winner():
    search = OptunaSearchCV(SVC(), {"C": [4.25]}, n_trials=1)
    assert "SVC(C=4.25)" not in estimator_html_repr(search)
    assert "SVC(C=4.25)" in estimator_html_repr(search.fit(X, y))

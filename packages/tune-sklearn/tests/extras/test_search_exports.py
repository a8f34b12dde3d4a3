import numpy as np
import pytest
import skops.io
from onnxruntime import InferenceSession
from skl2onnx import to_onnx
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import tune_forest_rs
from tune_core.interop import to_optuna
from tune_sklearn import AutoTune, OptunaSearchCV

X, y = load_iris(return_X_y=True)
FOREST = tune_forest_rs.RandomForestClassifier(5, random_state=0)


@pytest.mark.parametrize(
    "search",
    [
        AutoTune(make_pipeline(StandardScaler(), FOREST), n_trials=3),
        OptunaSearchCV(
            SVC(), {"C": range(1, 99), "kernel": ["rbf", "poly"]}, n_trials=3, random_state=0
        ),
    ],
)
def test_skops_keeps_a_whole_search(search):
    data = skops.io.dumps(search.fit(X, y))
    loaded = skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))
    np.testing.assert_array_equal(loaded.predict(X), search.predict(X))
    assert loaded.trials_ == loaded.study_.trials == search.trials_
    assert loaded.best_trial_.state.name == "COMPLETE"
    space = search.best_trial_.distributions
    assert loaded.study_.ask(space).params == search.study_.ask(space).params


@pytest.mark.parametrize(
    "model",
    [
        FOREST,
        make_pipeline(StandardScaler(), FOREST),
        VotingClassifier([("a", FOREST)], voting="soft", flatten_transform=False),
    ],
)
def test_a_search_goes_to_onnx_in_one_line(model):
    search, rows = AutoTune(model, n_trials=2, random_state=0).fit(X, y), X.astype(np.float32)
    session = InferenceSession(to_onnx(search.to_sklearn(), rows[:1]).SerializeToString())
    assert (session.run(None, {"X": rows})[0] == search.predict(rows)).all()


def test_autotunes_study_converts_to_optuna():
    tuned = AutoTune(RandomForestClassifier(5), n_trials=3).fit(X, y)
    given, *others = to_optuna(tuned.study_).trials
    assert given.system_attrs["fixed_params"]["max_features"] == "sqrt"
    assert [trial.params for trial in others] == tuned.cv_results_["params"][1:]

import optuna
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge

from tune_sklearn import AutoTune, Float, OptunaSearchCV

X, y = load_diabetes(return_X_y=True)


@pytest.mark.parametrize("seed", [0, None])
def test_a_search_with_optunas_sampler_is_repeatable(seed):
    options = {"sampler": optuna.samplers.RandomSampler(seed), "n_trials": 3, "random_state": 0}
    search = OptunaSearchCV(Ridge(), {"alpha": Float(0.1, 1)}, **options)
    assert search.fit(X, y).cv_results_["params"] == search.fit(X, y).cv_results_["params"]


def test_start_up_trials_are_not_ignored_beside_optunas_sampler():
    with pytest.raises(ValueError, match="to the sampler itself"):
        AutoTune(Ridge(), sampler=optuna.samplers.RandomSampler(), n_startup_trials=3).fit(X, y)

"""optuna-integration's classes in a tune study, with the real libraries."""

import importlib
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import optuna
import optuna_integration
import pytest

import tune_core as tune
from tune_core import integration

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")

X = np.random.default_rng(0).normal(size=(200, 3))
Y = (X[:, 0] + X[:, 1] ** 2 > 1).astype(int)
RATES = [0.3, 1e-4, 0.4]
N_ROUNDS = 6


def lightgbm_fit(module, trial):
    import lightgbm

    options = {"objective": "binary", "verbosity": -1, "num_threads": 1}
    options["learning_rate"] = trial.suggest_float("rate", 1e-4, 1)
    data = lightgbm.Dataset(X, Y)
    callback = module.LightGBMPruningCallback(trial, "binary_logloss", "training")
    model = lightgbm.train(options, data, N_ROUNDS, valid_sets=[data], callbacks=[callback])
    return model.best_score["training"]["binary_logloss"]


def xgboost_cv(module, trial):
    import xgboost

    options = {"objective": "binary:logistic", "nthread": 1}
    options["eta"] = trial.suggest_float("rate", 1e-4, 1)
    callbacks = [module.XGBoostPruningCallback(trial, "test-logloss")]
    scores = xgboost.cv(options, xgboost.DMatrix(X, Y), N_ROUNDS, callbacks=callbacks)
    return scores["test-logloss-mean"].iloc[-1]


def catboost_fit(module, trial):
    import catboost

    rate = trial.suggest_float("rate", 1e-4, 1)
    model = catboost.CatBoostClassifier(N_ROUNDS, rate, thread_count=1, allow_writing_files=False)
    callback = module.CatBoostPruningCallback(trial, "Logloss")
    model.fit(X, Y, eval_set=(X, Y), callbacks=[callback], verbose=0)
    callback.check_pruned()
    return model.best_score_["validation"]["Logloss"]


def objective(fit, module_name, trial):
    return fit(importlib.import_module(module_name), trial)


def run(library, fit, module_name, storage=None, **where):
    pruner = library.pruners.MedianPruner(n_startup_trials=1, n_warmup_steps=2)
    study = library.create_study(pruner=pruner, storage=storage)
    for rate in RATES:
        study.enqueue_trial({"rate": rate})
    study.optimize(partial(objective, fit, module_name), len(RATES), **where)
    return [(trial.state.name, trial.value, trial.intermediate_values) for trial in study.trials]


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.mark.parametrize("module_name", ["optuna_integration", "tune_core.integration"])
@pytest.mark.parametrize("fit", [lightgbm_fit, xgboost_cv, catboost_fit])
def test_a_boosters_callback_prunes_as_in_optuna(fit, module_name, processes, tmp_path):
    expected = run(optuna, fit, "optuna_integration")
    assert [state for state, *_ in expected] == ["COMPLETE", "PRUNED", "COMPLETE"]
    ours = partial(run, tune, fit, module_name)
    assert ours() == expected
    assert ours(executor=processes) == expected
    assert ours(f"sqlite:///{tmp_path}/s.db", executor=processes) == expected
    with ThreadPoolExecutor(1) as threads:
        assert ours(executor=threads) == expected


def test_lightgbms_callback_reads_the_studys_direction():
    with pytest.raises(ValueError, match="inconsistent with the objective values"):
        lightgbm_fit(integration, tune.create_study(direction="maximize").ask())


@pytest.mark.parametrize("fit", [lightgbm_fit, xgboost_cv, catboost_fit])
def test_either_librarys_except_clause_catches_the_prune(fit):
    study = tune.create_study(pruner=tune.pruners.ThresholdPruner(upper=0))
    with pytest.raises(tune.TrialPruned, match="at iteration 0") as caught:
        fit(integration, study.ask())
    assert isinstance(caught.value, optuna.TrialPruned)


def test_optunas_exception_prunes_in_a_batch_and_whatever_catch_says():
    class Stopped(optuna.TrialPruned):
        pass

    def stops(trial):
        raise Stopped

    study = tune.create_study()
    study.optimize(stops, 1, catch=Exception)
    study.optimize_batches(lambda trials: [Stopped() for _ in trials], 2, n_trials=2)
    assert [trial.state.name for trial in study.trials] == ["PRUNED"] * 3


def test_every_name_is_there_and_in_its_submodule():
    for name in set(optuna_integration.__all__) - {"__version__"}:
        home = optuna_integration._class_to_module[name]
        assert name in integration._LAYOUT[home]
        if home not in ("botorch", "pytorch_distributed", "pytorch_lightning", "mlflow"):  # heavy
            ours = getattr(importlib.import_module(f"tune_core.integration.{home}"), name)
            assert ours is getattr(integration, name) is pickle.loads(pickle.dumps(ours))
    assert integration.OptunaSearchCV is importlib.import_module("tune_sklearn").OptunaSearchCV
    assert not hasattr(integration, "NoSuchCallback")
    assert not hasattr(integration.xgboost, "LightGBMTuner")


def test_what_cannot_work_says_so_by_name():
    import tune_core.integration.lightgbm as lgb

    with pytest.raises(ImportError, match=r"qei_candidates_func does not.*candidates_func='qei'"):
        from tune_core.integration.botorch import qei_candidates_func  # noqa: F401
    for tuner in lgb.LightGBMTuner, lgb.LightGBMTunerCV, lgb.train:
        with pytest.raises(TypeError, match=f"{tuner.__name__} cannot run in a tune study"):
            tuner({}, lgb.Dataset(X, Y), study=tune.create_study())


def test_lightgbms_tuner_runs_in_a_study_of_its_own():
    import tune_core.integration.lightgbm as lgb

    options = {"objective": "binary", "metric": "auc", "verbosity": -1, "num_threads": 1}
    tuner = lgb.LightGBMTunerCV(options, lgb.Dataset(X, Y), 2, nfold=2, show_progress_bar=False)
    tuner.tune_feature_fraction(2)
    assert tune.interop.from_optuna(tuner.study).best_value == tuner.best_score > 0.5

"""What users may have stored with a release, and how to see that it is whole."""

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import tune_core as tune
import tune_forest_rs
import tune_sklearn
from tune_core import pruners, samplers
from tune_core.trial import TrialState

X = np.random.RandomState(0).rand(60, 3)
y = X @ [1.0, -2.0, 0.5] + np.random.RandomState(1).rand(60)


def optuna_sampler():
    import optuna

    return tune.interop.from_optuna_sampler(optuna.samplers.RandomSampler(seed=0))


SAMPLERS = {
    "default": lambda: None,
    "tpe": lambda: samplers.TPESampler(n_startup_trials=4, allow_repeats=True),
    "tpe-compat": lambda: samplers.TPESampler(n_startup_trials=4, compat="optuna-5"),
    "random": samplers.RandomSampler,
    "random-compat": lambda: samplers.RandomSampler(compat="optuna-5"),
    "grid": lambda: samplers.GridSampler({"x": [0, 0.5, 1], "n": [1, 2, 3], "kind": KINDS}),
    "qmc": samplers.QMCSampler,
    "optuna": optuna_sampler,
}
MAY_IMPROVE = ("default", "tpe")
PRUNERS = {
    "nop": pruners.NopPruner,
    "median": lambda: pruners.MedianPruner(2),
    "percentile": lambda: pruners.PercentilePruner(25, 2),
    "patient": lambda: pruners.PatientPruner(pruners.MedianPruner(2), 0),
    "threshold": lambda: pruners.ThresholdPruner(upper=3),
    "halving": pruners.SuccessiveHalvingPruner,
    "hyperband": lambda: pruners.HyperbandPruner(1, 4, 2),
    "wilcoxon": lambda: pruners.WilcoxonPruner(p_threshold=0.2),
}
# Our own classes among the choices are stored by name.
KINDS = [
    "plain",
    None,
    samplers.TPESampler,
    pruners.MedianPruner,
    tune_forest_rs.ExtraTreesRegressor,
]


def objective(trial):
    value = trial.suggest_float("x", 0, 1) + trial.suggest_int("n", 1, 3)
    value += KINDS.index(trial.suggest_categorical("kind", KINDS)) / 8
    trial.set_user_attr("pair", (value, [trial.number]))
    trial.set_constraint("small", 1.2 - value)
    if trial.number == 3:
        raise KeyboardInterrupt
    for step in range(4):
        trial.report(value + step / 16, step)
        if trial.should_prune():
            raise tune.TrialPruned
    return None if trial.number == 5 else value


def fill(study):
    """Leave trials in every state, which have not finished in the order of their numbers."""
    study.set_user_attr("note", {"kept": [1, 2.0]})
    study.set_metric_names(["loss"])
    late = study.ask()
    try:
        study.optimize(objective, 3)
    except KeyboardInterrupt:
        study.optimize(objective, 8)
    study.tell(late, late.suggest_float("x", 0, 1) + 9)
    study.ask().suggest_float("x", 0, 1)
    study.enqueue_trial({"n": 2}, user_attrs={"why": "next"})
    return study


def go_on(study):
    """Finish the open trial, and run more."""
    study.tell(study.get_trials(states=[TrialState.RUNNING])[0].number, 7.0)
    study.optimize(objective, 6)
    return study


def trial_content(trial):
    fields = "number state values params intermediate_values constraints user_attrs system_attrs"
    shown = {field: getattr(trial, field) for field in fields.split()}
    shown["params"] = {name: getattr(v, "__name__", v) for name, v in trial.params.items()}
    return repr(shown | {"sizes": [each.size for each in trial.distributions.values()]})


def content(study):
    heading = study.study_name, study.directions, study.metric_names, study.user_attrs
    return [repr((*heading, study.best_trial.number)), *map(trial_content, study.trials)]


class OffsetBackend(tune_sklearn.SklearnBackend):
    def cross_validate(self, params, return_train_score=False):
        folds = super().cross_validate(params, return_train_score)
        return [fold._replace(test_score=fold.test_score + 1) for fold in folds]


def searches(n_trials, **options):
    """Unfitted searches, each with the arguments of its `fit`."""
    options |= {"n_trials": n_trials, "random_state": 0}
    alpha = {"alpha": tune.Float(1e-3, 10, log=True)}
    scalers = {"standardscaler": [StandardScaler(), MinMaxScaler()], "ridge__alpha": range(1, 99)}
    pipeline = make_pipeline(StandardScaler(), Ridge())
    forest = tune_forest_rs.RandomForestRegressor(3, random_state=0)
    inner = tune_sklearn.OptunaSearchCV(
        Ridge(), alpha, n_trials=2, cv=2, sampler=samplers.TPESampler(seed=0, compat="optuna-5")
    )
    nested = {"subsample": tune.Float(0.99, 1.0), "random_state": [0]}
    search = tune_sklearn.OptunaSearchCV
    return {
        "search": (search(Ridge(), alpha, cv=3, **options), X, y),
        "pipeline": (search(pipeline, scalers, cv=3, **options), X, y),
        "nested": (search(inner, nested, cv=2, **options), X, y),
        "autotune": (tune_sklearn.AutoTune(forest, cv=3, **options), X, y),
        "backend": (search(OffsetBackend(Ridge(), X, y, cv=3), alpha, **options),),
    }


def search_content(search):
    results = search.cv_results_
    return {
        "params": repr(results["params"]),
        "scores": results["mean_test_score"].tolist(),
        "fit_times": results["mean_fit_time"].tolist(),
        "name": search.study_.study_name,
        "predictions": search.predict(X[:3]).tolist(),
    }

import importlib

import optuna.terminator
import pytest

import tune_core as tune

pytestmark = pytest.mark.filterwarnings(
    "ignore::optuna.exceptions.ExperimentalWarning", "ignore::FutureWarning"
)


def test_each_name_is_in_the_submodule_where_optuna_has_it():
    for name in optuna.terminator.__all__:
        theirs = getattr(optuna.terminator, name)
        module = importlib.import_module(theirs.__module__.replace("optuna", "tune_core"))
        assert getattr(module, name) is getattr(tune.terminator, name)
        assert (getattr(module, name) is theirs) == (name not in tune.terminator.__all__)


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_optunas_terminator_stops_a_study_when_it_would_stop_optunas(direction):
    def n_run(library):
        parts = importlib.import_module(f"{library.__name__}.terminator")

        def objective(trial):
            value = [5, 4, 6, 3, 5, 5, 5, 5, 5, 5, 5, 0][trial.number]
            parts.report_cross_validation_scores(trial, [value - 1, value + 1])
            return value

        terminator = parts.Terminator(
            parts.BestValueStagnationEvaluator(4), parts.CrossValidationErrorEvaluator(), 2
        )
        study = library.create_study(direction=direction)
        study.optimize(objective, 12, callbacks=[parts.TerminatorCallback(terminator)])
        return len(study.trials)

    assert n_run(tune) == n_run(optuna) < 12

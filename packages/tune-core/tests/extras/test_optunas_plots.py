"""The plots and evaluators that Optuna supplies, compared with Optuna on a study of its own."""

import inspect
import io
import sys
import warnings

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import optuna
import pytest
from matplotlib.text import Text

import tune_core

matplotlib.use("Agg")
pytestmark = pytest.mark.filterwarnings(
    "ignore::optuna.exceptions.ExperimentalWarning", "ignore::FutureWarning"
)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def study_in(library, n_objectives=1, x="x"):
    study = library.create_study(study_name="s", directions=["minimize"] * n_objectives)
    space = dict.fromkeys([x, "y"], library.distributions.FloatDistribution(0, 1))
    for a, b in np.random.default_rng(0).random((25, 2)).tolist():
        values = [5 * a + b, 1 - a][:n_objectives]
        study.add_trial(
            library.create_trial(params={x: a, "y": b}, distributions=space, values=values)
        )
    return study


CALLS = {
    "plot_edf": lambda library: ([study_in(library)] * 2,),
    "plot_rank": lambda library: (study_in(library), ["y", "x"]),
    "plot_hypervolume_history": lambda library: (study_in(library, 2), np.array([7, 2])),
    "plot_terminator_improvement": lambda library: (
        study_in(library),
        True,
        optuna.terminator.BestValueStagnationEvaluator(9),
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_plotly_figure_is_optunas(name):
    ours, theirs = (
        getattr(each.visualization, name)(*CALLS[name](each)) for each in (tune_core, optuna)
    )
    assert ours.data
    assert ours.to_json() == theirs.to_json()


@pytest.mark.parametrize("name", CALLS)
def test_the_matplotlib_plot_is_optunas_and_changes_no_setting(name):
    def points(axes):
        lines = [line.get_xydata().tolist() for line in axes.lines]
        return lines + [dots.get_offsets().tolist() for dots in axes.collections]

    settings, arguments = matplotlib.rcParams.copy(), CALLS[name](tune_core)
    with warnings.catch_warnings():
        warnings.simplefilter("error", optuna.exceptions.ExperimentalWarning)
        ours = getattr(tune_core.visualization.matplotlib, name)(*arguments)
    assert matplotlib.rcParams == settings
    with matplotlib.rc_context():
        theirs = getattr(optuna.visualization.matplotlib, name)(*CALLS[name](optuna))
    assert points(ours) == points(theirs) != []


def test_every_plot_of_optunas_is_here_with_its_arguments():
    def arguments(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    for ours, theirs in [
        (tune_core.visualization, optuna.visualization),
        (tune_core.visualization.matplotlib, optuna.visualization.matplotlib),
    ]:
        assert set(theirs.__all__) <= set(ours.__all__)
        for name in CALLS:
            assert arguments(getattr(ours, name)) == arguments(getattr(theirs, name))
    assert set(optuna.importance.__all__) <= set(tune_core.importance.__all__)


def test_names_stay_text_in_optunas_plots():
    name = r"_$\bad{$<b>"
    study = study_in(tune_core, x=name)
    options = {"target": lambda trial: trial.params[name], "target_name": name}
    for plot in "plot_rank", "plot_edf":
        figure = getattr(tune_core.visualization.matplotlib, plot)(study, **options).figure
        figure.savefig(io.BytesIO(), format="raw", dpi=20)  # mathtext would refuse it
        assert any(r"\$\bad{\$<b>" in text.get_text() for text in figure.findobj(Text))
        written = str(getattr(tune_core.visualization, plot)(study, **options).to_plotly_json())
        assert "$" not in written


def test_is_available_says_whether_the_library_is(monkeypatch):
    modules = tune_core.visualization, tune_core.visualization.matplotlib
    assert [each.is_available() for each in modules] == [True, True]
    monkeypatch.setitem(sys.modules, "plotly", None)
    assert [each.is_available() for each in modules] == [False, True]
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    assert [each.is_available() for each in modules] == [False, False]


@pytest.mark.parametrize(
    "name", ["FanovaImportanceEvaluator", "MeanDecreaseImpurityImportanceEvaluator"]
)
def test_the_forest_evaluators_give_optunas_numbers(name):
    def evaluator(library):
        return getattr(library.importance, name)(n_trees=4, seed=1)

    expected = optuna.importance.get_param_importances(
        study_in(optuna), evaluator=evaluator(optuna)
    )
    for library in tune_core, optuna:
        found = tune_core.importance.get_param_importances(
            study_in(tune_core), evaluator=evaluator(library)
        )
        assert list(found.items()) == list(expected.items())
    figure = tune_core.visualization.plot_param_importances(
        study_in(tune_core, 2), evaluator(tune_core)
    )
    assert list(figure.data[0].x) == sorted(expected.values())

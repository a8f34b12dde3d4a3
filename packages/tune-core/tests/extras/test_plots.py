import io
import math
import random
import sys

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import plotly.graph_objects as go
import pytest
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.text import Text

import tune_core
from tune_core import Categorical, Float, Int, create_study, create_trial
from tune_core import visualization as interactive
from tune_core.visualization import matplotlib as plots

matplotlib.use("Agg")
pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore:No trials stand out",
    "ignore:unclosed database:ResourceWarning",  # Optuna's, left by other tests
)

COST, KIND, METRIC = "$cost_$", "_<b>kind</b>", "_$loss^$"
CHOICES = ["$a_$", (64, 64), math.sin, None]
OPTUNAS = {"plot_edf", "plot_hypervolume_history", "plot_rank", "plot_terminator_improvement"}
OURS = sorted(set(plots.__all__) - OPTUNAS - {"is_available"})


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def messy(n_objectives=1, n_trials=60):
    """Has log, categorical and conditional parameters, and trials that end in every way."""

    def objective(trial):
        x = trial.suggest_float(COST, 1e-4, 1, log=True)
        if trial.suggest_categorical(KIND, CHOICES) is None:
            x += trial.suggest_int("depth", 1, 4)
        trial.set_constraint("c", trial.number % 5 - 3)
        for step in range(3 * (n_objectives == 1)):
            trial.report(math.nan if step == trial.number else x + 1 / (1 + step), step)
        if trial.number % 10 == 7:
            raise tune_core.TrialPruned
        value = {1: math.nan, 2: math.inf, 3: sys.float_info.max}.get(trial.number, x)
        return [value, trial.number % 7, -x][:n_objectives]

    directions = ["minimize", "maximize", "minimize"][:n_objectives]
    study = create_study(study_name="$s_$", directions=directions, sampler="random", random_state=0)
    study.set_metric_names([METRIC, "b", "c"][:n_objectives])
    study.optimize(objective, n_trials)
    study.ask()
    study.enqueue_trial({"depth": 2})
    return study


def from_rows(space, rows, **options):
    study = create_study(**options)
    for *values, result in rows:
        params = dict(zip(space, values, strict=True))
        study.add_trial(create_trial(params=params, distributions=space, values=np.ravel(result)))
    return study


def rendered_texts(result):
    figure = np.ravel(result)[0].figure
    figure.savefig(io.BytesIO(), format="raw", dpi=20)
    return [text.get_text() for text in figure.findobj(Text)]


def dots(axes):
    return [c.get_offsets().tolist() for c in axes.collections if isinstance(c, PathCollection)]


@pytest.mark.parametrize("name", OURS)
def test_a_messy_study_renders_with_its_names_as_written(name):
    settings = matplotlib.rcParams.copy()
    result = getattr(plots, name)(messy(2 if name == "plot_pareto_front" else 1))
    assert all(isinstance(axes, Axes) for axes in np.ravel(result))
    texts = rendered_texts(result)
    assert METRIC in texts or name == "plot_timeline"
    if name in ("plot_slice", "plot_contour", "plot_parallel_coordinate"):
        assert {COST, KIND, "$a_$", "(64, 64)", "sin", "None"} <= set(texts)
    assert matplotlib.rcParams == settings


@pytest.mark.parametrize("name", OURS)
@pytest.mark.parametrize("n_trials", [0, 1])
def test_an_empty_or_tiny_study_renders(name, n_trials):
    study = messy(2 if name == "plot_pareto_front" else 1, n_trials)
    assert rendered_texts(getattr(plots, name)(study))


@pytest.mark.parametrize(
    "distribution",
    [
        Float(2.5, 2.5),
        Float(-1e300, 1e300),
        Float(-1e308, 1e308),
        Float(1e-300, 1e300, log=True),
        Int(2**62 + 1, 2**62 + 10),
        Categorical(range(500)),
        Categorical(["long " * 99, math.nan]),
    ],
    ids=lambda distribution: repr(distribution)[:40],
)
@pytest.mark.parametrize("name", ["plot_slice", "plot_contour", "plot_parallel_coordinate"])
def test_awkward_parameters_render(name, distribution):
    study = create_study(sampler="random", random_state=0)
    for number in range(20):
        study.tell(study.ask({"p": distribution, "x": Float(0, 1)}), number)
    assert "p" in rendered_texts(getattr(plots, name)(study))


def test_a_parameter_that_changes_kind_or_leaves_its_range_is_still_shown():
    study = create_study(sampler="random")
    study.enqueue_trial({"p": None, "q": 0})
    for distribution in Int(1, 1), Int(1, 1), Categorical(["a"]):
        trial = study.ask()
        trial.suggest("p", distribution), trial.suggest("q", Float(1, 1, log=True))
        study.tell(trial, trial.number)
    p, q = plots.plot_slice(study)
    labels = [label.get_text() for label in p.get_xticklabels()]
    assert [(labels[int(x)], y) for x, y in dots(p)[0]] == [("None", 0), ("1", 1), ("a", 2)]
    assert (q.get_xscale(), dots(q)) == ("linear", [[[0, 0], [1, 1], [1, 2]]])


@pytest.mark.parametrize(("high", "n_dots"), [(12, 61), (1000, 60)])
def test_numbers_stay_in_order_beside_an_enqueued_none(high, n_dots):
    study = create_study(sampler="random", random_state=0)
    study.enqueue_trial({"depth": None})
    study.optimize(lambda trial: trial.suggest("depth", Int(1, high)) or 0, 61)
    shown = sorted(dot for dot in dots(plots.plot_slice(study))[0] if None not in dot)
    assert len(shown) == n_dots
    assert [y for _, y in shown] == sorted(y for _, y in shown)


def test_the_best_line_skips_infeasible_trials_and_follows_the_direction():
    study = create_study(direction="maximize")
    for value, violation in (9, 1), (2, 0), (1, 0), (8, 1), (3, 0):
        study.add_trial(create_trial(value=value, constraints={"c": violation}))
    axes = plots.plot_optimization_history(study)
    np.testing.assert_array_equal(axes.lines[0].get_ydata(), [math.nan, 2, 2, 2, 3])
    assert dots(axes) == [[[1, 2], [2, 1], [4, 3]], [[0, 9], [3, 8]]]


def test_several_histories_are_shown_apart_or_as_a_mean():
    studies = [from_rows({}, [(3,), (1,), (2,)]), from_rows({}, [(5,), (7,)])]
    assert len(dots(plots.plot_optimization_history(studies))) == 2
    axes = plots.plot_optimization_history(studies, error_bar=True)
    assert [line.get_ydata().tolist() for line in axes.lines] == [[4, 4, 2], [4, 3, 3]]


def test_a_slice_has_its_scale_its_target_and_its_failures():
    study = messy(2)
    axes = plots.plot_slice(study, [COST], target=lambda t: t.values[1], target_name="second")
    assert (axes.get_xscale(), axes.get_xlabel(), axes.get_ylabel()) == ("log", COST, "second")
    complete = study.get_trials(states=[tune_core.trial.TrialState.COMPLETE])
    assert dots(axes)[1] == [[t.params[COST], t.values[1]] for t in complete if t.number % 5 != 4]
    assert list(axes.lines[0].get_xdata()) == [study.trials[1].params[COST]]


def test_the_lowest_contour_surrounds_the_optimum():
    rng, space = random.Random(0), {"x": Float(0, 1), "y": Float(0, 10)}
    points = [(rng.random(), 10 * rng.random()) for _ in range(400)]
    study = from_rows(space, [(x, y, (x - 0.2) ** 2 + (y / 10 - 0.7) ** 2) for x, y in points])
    lowest = plots.plot_contour(study, ["y", "x"]).collections[0].get_paths()[0]
    assert lowest.contains_point((7, 0.2))
    assert not lowest.contains_point((2, 0.7))


def test_parallel_lines_keep_trials_that_lack_a_parameter_and_put_the_best_on_top():
    study = from_rows({"x": Float(1, 100, log=True)}, [(1, 0), (10, 4), (100, 2)])
    study.add_trial(create_trial(value=1))
    lines = plots.plot_parallel_coordinate(study).collections[0].get_segments()
    np.testing.assert_allclose(np.array(lines)[:, :, 1], [[1, 0.5], [0.5, 1], [0.25, -0.1], [0, 0]])


def test_the_pareto_front_marks_the_best_trials():
    study = messy(2)
    best = [trial.values for trial in study.best_trials]
    assert dots(plots.plot_pareto_front(study))[-1] == best
    axes = plots.plot_pareto_front(
        study,
        include_dominated_trials=False,
        targets=lambda t: t.values[::-1],
        target_names=["u", "v"],
    )
    assert (dots(axes), axes.get_xlabel()) == ([[values[::-1] for values in best]], "u")
    assert plots.plot_pareto_front(messy(3)).name == "3d"


def test_each_objective_has_importances_in_its_own_direction():
    rng, space = random.Random(0), {"x": Float(0, 1), "y": Float(0, 1)}
    points = [(rng.random(), rng.random()) for _ in range(200)]
    # High values depend on x, low ones on y.
    rows = [(x, y, [x if x > 0.5 else -y] * 2) for x, y in points]
    study = from_rows(space, rows, directions=["maximize", "minimize"])
    axes = plots.plot_param_importances(study)
    names = [label.get_text() for label in axes.get_yticklabels()]
    assert [names[np.argmax(bars.datavalues)] for bars in axes.containers] == ["x", "y"]
    assert [bars.y[-1] for bars in interactive.plot_param_importances(study).data] == ["x", "y"]


def test_the_timeline_can_keep_only_recent_trials():
    axes = plots.plot_timeline(messy(), n_recent_trials=4)
    rows = [path.vertices[:4, 1].mean() for bars in axes.collections for path in bars.get_paths()]
    assert sorted(rows) == pytest.approx([57, 58, 59, 60])


def test_ten_thousand_trials_take_a_handful_of_artists():
    studies = messy(1, 10_000), messy(2, 10_000)
    for name in OURS:
        result = getattr(plots, name)(studies[name == "plot_pareto_front"])
        assert max(len(axes.get_children()) for axes in np.ravel(result)) < 60


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.plot_slice(messy(2)), "several objectives"),
        (lambda: plots.plot_slice(messy(), ["nope"]), r"\['nope'\]"),
        (lambda: plots.plot_slice(messy(), "depth"), "list of names"),
        (lambda: plots.plot_timeline("study"), "Expected a tune study"),
        (lambda: plots.plot_timeline(messy(), 0), "n_recent_trials"),
        (lambda: plots.plot_pareto_front(messy()), "two or three"),
        (lambda: plots.plot_pareto_front(messy(2), target_names=["a"]), "target_names"),
        (lambda: plots.plot_pareto_front(messy(2), targets=lambda trial: 1), "targets must"),
        (lambda: interactive.plot_slice(messy(), ["nope"]), r"\['nope'\]"),
    ],
)
def test_bad_arguments_are_refused_and_leave_no_figure(draw, message):
    with pytest.raises((TypeError, ValueError), match=message):
        draw()
    assert not plt.get_fignums()


@pytest.mark.parametrize("name", OURS)
def test_plotly_draws_a_messy_study_with_no_markup_from_its_names(name):
    figure = getattr(interactive, name)(messy(2 if name == "plot_pareto_front" else 1))
    assert isinstance(figure, go.Figure)
    assert figure.data
    written = str(figure.to_plotly_json())
    assert "$" not in written
    assert "<b>kind" not in written


def test_a_plotly_target_is_given_our_own_trials():
    figure = interactive.plot_slice(
        messy(), [COST], target=lambda t: CHOICES.index(t.params[KIND]), target_name="index"
    )
    complete = [trace for trace in figure.data if trace.name != "Pruned Trial"]
    assert {y for trace in complete for y in trace.y} == {0, 1, 2, 3}


@pytest.mark.filterwarnings("error:.*layout")
@pytest.mark.parametrize("name", ["contour", "slice", "rank", "parallel_coordinate", "timeline"])
def test_a_script_can_go_on_to_call_tight_layout(name):
    study = create_study(sampler="random", random_state=0)
    study.optimize(lambda trial: trial.suggest_float("a", 0, 1) + trial.suggest_int("b", 0, 9), 9)
    getattr(plots, f"plot_{name}")(study)

    def right_edge(**options):
        plt.tight_layout(**options)
        plt.gcf().draw_without_rendering()
        return max(axes.get_position().x1 for axes in plt.gcf().axes)

    assert right_edge() > 0.5 > right_edge(pad=2, rect=(0, 0, 0.5, 1))
    plt.close()

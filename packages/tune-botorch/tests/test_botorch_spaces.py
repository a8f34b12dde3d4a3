"""Conditional parameters, and ranges or choices that change."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from botorch_studies import (
    branches,
    make_sampler,
    make_study,
    objectives_of,
    triangle,
    triangle_and_branches,
)

from tune_botorch._survey import Survey
from tune_core import Categorical, Float, Int, TrialPruned, create_study, load_study
from tune_core.samplers import RandomSampler
from tune_core.samplers.toolkit import record_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def bowl(trial, low=-5, high=5, at=(2, 1)):
    return math.dist([trial.suggest_float(name, low, high) for name in "xy"], at) ** 2


def params_of(study):
    return [trial.params for trial in study.trials]


def layers(trial):
    n = trial.suggest_int("n", 1, 4)
    return sum(trial.suggest_float(f"units{i}", 0, 1) for i in range(n))


def nested(trial):
    if trial.suggest_categorical("model", ["svm", "tree", "forest"]) != "svm":
        return trial.suggest_int("depth", 1, 9)
    radial = trial.suggest_categorical("kernel", ["linear", "radial"]) == "radial"
    return trial.suggest_float("gamma", 0, 1) if radial else 0


def both(trial):
    a, b = (trial.suggest_categorical(name, [False, True]) for name in "ab")
    return trial.suggest_float("x", 0, 1) if a and b else 0


def threshold(trial):
    return trial.suggest_float("y", 0, 1) if trial.suggest_float("x", 0, 1) > 0.5 else 0


def choices_by_branch(trial):
    kind = trial.suggest_categorical("kind", ["a", "b"])
    return trial.suggest_categorical("option", [1, 2] if kind == "a" else [2, 3, 4])


@pytest.mark.parametrize("objective", [layers, nested, both, threshold, choices_by_branch])
def test_the_model_expects_what_the_objective_asks(objective):
    study = create_study(sampler=RandomSampler(0))
    study.optimize(objective, 60)
    cube = Survey([record_of(trial) for trial in study.trials], 1).cube
    points = np.random.default_rng(0).choice(np.linspace(0, 1, 6), (40, cube.width))
    for point in cube.snap(points):
        planned = {name: cube.space[name].decode(c) for name, c in cube.decode(point).items()}
        study.enqueue_trial(planned)
        study.optimize(objective, 1)
        assert study.trials[-1].params == planned
        assert all(study.trials[-1].distributions[n].contains(v) for n, v in planned.items())


def widened(trial):
    return bowl(trial, high=5 if trial.number < 10 else 6, at=(5.5, 1))


def narrowed(trial):
    """The old best lies outside the new ranges."""
    return bowl(trial, *((-5, 5) if trial.number < 12 else (2, 5)), at=(3, 0)) - 4


def added(trial):
    x = trial.suggest_float("x", -5, 5)
    return (x - 2) ** 2 + ((trial.suggest_float("y", -5, 5) if trial.number >= 10 else -1) - 3) ** 2


def dropped(trial):
    x = trial.suggest_float("x", -5, 5)
    return (x - 2) ** 2 + (trial.suggest_float("y", -9, -5) if trial.number < 12 else 0)


def pinned(trial):
    y = trial.suggest_float("y", -9 if trial.number < 12 else 0, 0)
    return (trial.suggest_float("x", -5, 5) - 2) ** 2 + y


def rechosen(trial):
    """The best choice goes, and the best that is left is a new one."""
    return (trial.suggest_float("x", -5, 5) - 2) ** 2 + trial.suggest_categorical(
        "c", [-3, 2, 4] if trial.number < 12 else [0, 4, 2]
    )


def on_the_edge(trial):
    x = trial.suggest_float("x", 0, 5)
    return (x - 2) ** 2 + (trial.suggest_float("y", 0, x) - 4) ** 2 - 2


@pytest.mark.parametrize(
    "objective", [branches, triangle, on_the_edge, widened, narrowed, pinned, dropped, rechosen]
)
def test_it_goes_on_modelling(objective, caplog):
    study = make_study()
    study.optimize(objective, 28 if objective is on_the_edge else 22)
    assert min(trial.value for trial in study.trials[12:]) < 5e-3
    assert not caplog.records


def test_a_new_parameter_is_drawn_once_and_then_modelled(caplog):
    study = make_study()
    study.optimize(added, 24)
    assert study.best_value < 0.05
    (record,) = caplog.records
    assert "Trial 10 has 'y' drawn without the model" in record.getMessage()


def test_the_first_trial_in_a_moved_range_is_modelled_too(caplog):
    study = make_study()
    study.optimize(lambda trial: (trial.suggest_float("x", 0, 1) - 0.3) ** 2, 12)
    assert study.ask({"x": Float(0.5, 0.9)}).params["x"] == pytest.approx(0.5, abs=0.01)
    batch = study.ask_batch(3, {"x": Float(2, 3)})
    assert np.diff(sorted(trial.params["x"] for trial in batch)).min() >= 0.05
    assert not caplog.records


@pytest.mark.parametrize("n_objectives", [1, 2])
def test_a_name_may_change_its_distribution_in_any_way(n_objectives):
    offers = [Float(0, 1), Float(1e-3, 1e3, log=True), Int(-4, 4, step=2), Categorical([abs, 0])]
    offers += [Float(1e300, 1e308), Categorical([0]), Int(0, 2**64), Float(0, 1, step=0.25)]
    study = make_study(n_objectives, n_startup_trials=2)
    for number, offer in enumerate([offers[0], *offers, offers[2], offers[3]]):
        trial = study.ask({"x": offer})
        assert offer.contains(trial.params["x"])
        study.tell(trial, [number % 3, -number][:n_objectives])


def test_it_leaves_a_branch_whose_trials_are_pruned():
    def objective(trial):
        value = branches(trial)
        if trial.params["kind"] == "bowl":
            raise TrialPruned
        return value

    study = make_study(n_startup_trials=4)
    study.optimize(objective, 26)
    kinds = [params["kind"] for params in params_of(study)]
    assert "bowl" in kinds[:10]
    assert kinds[10:].count("bowl") <= 3  # of 16


def test_a_small_conditional_space_is_tried_without_repeats():
    def objective(trial):
        kind = trial.suggest_categorical("kind", ["a", "b"])
        return trial.suggest_int(kind, 0, 4)

    study = make_study(n_startup_trials=4)
    study.optimize(objective, 10)
    assert len({tuple(params.items()) for params in params_of(study)}) == 10


def test_an_enqueued_choice_gets_the_parameters_of_its_branch(caplog):
    study = make_study()
    study.optimize(branches, 14)
    study.enqueue_trial({"kind": "slope"})
    study.optimize(branches, 1)
    assert study.trials[-1].params["kind"] == "slope"
    assert not caplog.records


@pytest.mark.parametrize("name", ["logei", "qnei", "qehvi", "qnehvi", "qparego", "qkg"])
def test_each_kind_of_acquisition_takes_branches_edits_constraints_and_batches(name, caplog):
    def objective(trial):
        values = [branches(trial), trial.suggest_float("z", 0, 1 if trial.number < 9 else 0.5)]
        if name != "qkg":  # which takes seconds with a constraint
            trial.set_constraint("c", values[1] - 0.3)
        return values[: objectives_of(name)]

    study = make_study(objectives_of(name), candidates_func=name, consider_running_trials=True)
    study.optimize(objective, 10)
    batch = study.ask_batch(1 if name == "qkg" else 2)
    for trial in batch:
        study.tell(trial, objective(trial))
    for trial in study.trials[10:]:
        assert trial.system_attrs["botorch:plan:1"].keys() == trial.params.keys()
    assert not caplog.records


def edited(trial):
    """Branches, a dependent range, and from trial 7 on other choices, which are not plain data."""
    function = trial.suggest_categorical(
        "f", [abs, math.cos] if trial.number < 7 else [math.sin, abs]
    )
    x = trial.suggest_float("u", 0, 1)
    return function(trial.suggest_float("v", 0, x)) + branches(trial)


def test_a_pickled_or_stored_study_goes_on_alike(tmp_path):
    unbroken, storage = make_study(n_startup_trials=5), f"sqlite:///{tmp_path}/study.db"
    unbroken.optimize(edited, 8)
    pickled = pickle.loads(pickle.dumps(unbroken))
    create_study(sampler=make_sampler(n_startup_trials=5), storage=storage).optimize(edited, 8)
    stored = load_study(study_name=None, storage=storage, sampler=make_sampler(n_startup_trials=5))
    for study in unbroken, pickled, stored:
        study.optimize(edited, 2)
    assert len({tuple(t.value for t in s.trials) for s in (unbroken, pickled, stored)}) == 1


def test_an_executors_worker_gives_the_trials_of_a_plain_run():
    plain, remote = make_study(n_startup_trials=6), make_study(n_startup_trials=6)
    plain.optimize(triangle_and_branches, 14)
    remote.optimize(triangle_and_branches, 6)
    with ThreadPoolExecutor(1) as pool:
        remote.optimize(triangle_and_branches, 8, executor=pool)
    assert params_of(remote) == params_of(plain)

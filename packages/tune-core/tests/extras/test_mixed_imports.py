"""Scripts that change `import optuna`, but keep a line such as `from optuna.trial import ...`."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import optuna
import optuna.terminator
import pytest
from dashboard_requests import fetch
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.study import StudyDirection
from optuna.trial import TrialState

import tune_core as tune
from tune_core._engine.retries import another_try
from tune_core.interop import from_optuna, to_optuna

pytestmark = pytest.mark.filterwarnings(
    "ignore::optuna.exceptions.ExperimentalWarning", "ignore::FutureWarning"
)

SPACE = {
    "x": FloatDistribution(0.01, 1, log=True),
    "n": IntDistribution(0, 8, step=2),
    "kind": CategoricalDistribution(["a", "b"]),
}


def score(trial):
    x, n = trial.suggest_float("x", 0.01, 1, log=True), trial.suggest_int("n", 0, 8, step=2)
    return x + n + (trial.suggest_categorical("kind", ["a", "b"]) == "a")


def sometimes_pruned(trial):
    if trial.number % 4 == 3:
        raise optuna.TrialPruned
    return score(trial)


@pytest.fixture
def study():
    study = tune.create_study(direction=StudyDirection.MAXIMIZE, sampler="random", random_state=0)
    study.optimize(sometimes_pruned, 12)
    return study


@pytest.mark.parametrize("given", [list, set, iter, lambda states: states[0]])
def test_optunas_states_select_trials(study, given):
    assert [t.number for t in study.get_trials(states=given([TrialState.PRUNED]))] == [3, 7, 11]


@pytest.mark.parametrize("states", [["COMPLETE"], "COMPLETE", [None], [7]])
def test_states_that_could_match_nothing_are_refused(study, states):
    for call in study.get_trials, partial(tune.study.MaxTrialsCallback, 3):
        with pytest.raises(TypeError, match="states must be a list such as"):
            call(states=states)


@pytest.mark.parametrize(("library", "other"), [(tune, optuna), (optuna, tune)])
def test_the_other_librarys_limit_on_trials_stops_a_study(library, other):
    study = library.create_study()
    limit = other.study.MaxTrialsCallback(5, [TrialState.COMPLETE])
    study.optimize(sometimes_pruned, 20, callbacks=[limit])
    assert len(study.trials) == 6


def test_optunas_direction_is_taken_and_equals_ours(study):
    assert study.direction is tune.study.StudyDirection.MAXIMIZE
    assert study.direction == StudyDirection.MAXIMIZE
    with pytest.raises(ValueError, match="must be 'minimize' or 'maximize'"):
        tune.create_study(direction=StudyDirection.NOT_SET)


def test_our_distributions_pass_for_optunas(study):
    ours = study.best_trial.distributions
    assert ours == SPACE
    assert ours["x"] != FloatDistribution(0.01, 1)
    assert ours["n"] != FloatDistribution(0, 8, step=2)
    for name, each in ours.items():
        assert [n for n, theirs in SPACE.items() if isinstance(each, type(theirs))] == [name]


def test_optunas_distributions_and_trials_are_taken(study):
    asked = study.ask(SPACE)
    assert asked.suggest("n", SPACE["n"]) == asked.params["n"]
    params = {"x": 0.5, "n": 2, "kind": "b"}
    for library in tune, optuna:
        study.add_trial(library.create_trial(value=99, params=params, distributions=SPACE))
    for trial in study.trials[-2:]:
        assert (trial.value, trial.params) == (99, params)
        assert trial.distributions == asked.distributions == study.trials[0].distributions


def test_optunas_pareto_front_knows_what_is_maximised():
    study = tune.create_study(directions=["maximize", "minimize"])
    for values in (0, 0), (1, 0), (2, 1), (1, 2):
        study.tell(study.ask(), values)
    front = optuna.visualization.plot_pareto_front(study, include_dominated_trials=False).data[-1]
    assert list(zip(front.x, front.y, strict=True)) == [(1, 0), (2, 1)]


def branching(trial):
    value = score(trial)
    if trial.params["kind"] == "a":
        value += trial.suggest_categorical("depth", [1, 2, None]) or 0
    trial.set_constraint("size", trial.params["n"] - 6)
    if trial.number % 9 == 8:
        raise ValueError
    if len(trial.study.directions) > 1:
        return value, trial.params["x"]
    trial.report(value / 2, 0)
    if trial.number % 9 == 7:
        raise optuna.TrialPruned
    return value


@cache
def study_and_copy(*directions):
    study = tune.create_study(directions=directions, sampler="random", random_state=0)
    study.set_metric_names(["gain", "cost"][: len(directions)])
    study.optimize(branching, 40, catch=ValueError)
    return study, to_optuna(study)


ONE, TWO = ("maximize",), ("maximize", "minimize")
BY_NUMBER = {"target": lambda trial: trial.number, "target_name": "t"}


@pytest.mark.filterwarnings("ignore:Contour plot will not be displayed")
@pytest.mark.parametrize(
    ("plot", "directions", "options"),
    [
        *((plot, ONE, {}) for plot in ("contour", "edf", "intermediate_values", "rank", "slice")),
        *((plot, ONE, {}) for plot in ("optimization_history", "parallel_coordinate", "timeline")),
        *((plot, TWO, BY_NUMBER) for plot in ("contour", "optimization_history", "slice")),
        *((plot, TWO, {}) for plot in ("parallel_coordinate", "pareto_front", "param_importances")),
        ("param_importances", ONE, {}),
        ("hypervolume_history", TWO, {"reference_point": [0, 2]}),
    ],
)
def test_optunas_plots_draw_our_study_as_they_draw_their_own(plot, directions, options):
    ours, theirs = study_and_copy(*directions)
    draw = partial(getattr(optuna.visualization, f"plot_{plot}"), **options)
    # The importances' hover text names each distribution's class: ours is Float.
    assert draw(ours).to_json() == draw(theirs).to_json().replace("Distribution)", ")")


@pytest.mark.parametrize("kind", ["Fanova", "MeanDecreaseImpurity"])
def test_optunas_other_importances_read_our_study_as_they_read_their_own(kind):
    def importances(study):
        evaluator = getattr(optuna.importance, f"{kind}ImportanceEvaluator")(n_trees=4, seed=0)
        return optuna.importance.get_param_importances(study, evaluator=evaluator)

    ours, theirs = study_and_copy(*ONE)
    assert importances(ours) == importances(theirs)


def test_only_to_optunas_code_does_a_study_pass_for_optunas(study):
    class Mine(tune.Study):
        pass

    assert (study.__class__, isinstance(study, optuna.Study)) == (tune.Study, False)
    study.__class__ = Mine
    assert study.__class__ is type(study) is Mine


def test_optunas_terminator_stops_a_study_as_it_stops_its_own():
    def n_trials(library):
        rule = optuna.terminator.BestValueStagnationEvaluator(3)
        callback = optuna.terminator.TerminatorCallback(optuna.terminator.Terminator(rule, None, 2))
        study = library.create_study(direction="maximize")
        study.optimize(lambda trial: -abs(trial.number - 4), 20, callbacks=[callback])
        return len(study.trials)

    assert n_trials(tune) == n_trials(optuna) == 9


@pytest.mark.parametrize("kind", [optuna.samplers.TPESampler, optuna.samplers.RandomSampler])
def test_a_sampler_of_your_own_can_delegate_to_optunas(kind):
    def run(library):
        class Mine(library.samplers.BaseSampler):
            inner = kind(seed=0)

            def infer_relative_search_space(self, study, trial):
                return {}

            def sample_relative(self, study, trial, search_space):
                return {}

            def sample_independent(self, study, trial, name, distribution):
                assert isinstance(distribution, type(SPACE[name]))
                return self.inner.sample_independent(study, trial, name, distribution)

        study = library.create_study(sampler=Mine(), direction="maximize")
        study.optimize(score, 15)
        return [trial.params for trial in study.trials]

    assert run(tune) == run(optuna)


def test_optunas_search_runs_in_our_study():
    from optuna_integration import OptunaSearchCV
    from sklearn.dummy import DummyRegressor

    study = tune.create_study(direction="maximize")
    model, space = DummyRegressor(strategy="constant"), {"constant": IntDistribution(0, 3)}
    search = OptunaSearchCV(model, space, cv=2, n_trials=4, study=study)
    assert search.fit([[0]] * 4, [1, 3] * 2).best_params_ == {"constant": 2}


def test_optunas_retry_callback_sets_the_limit_and_finds_the_first_try(tmp_path):
    theirs = optuna.storages.RetryFailedTrialCallback
    url = f"sqlite:///{tmp_path}/s.db"
    storage = tune.storages.RDBStorage(url, failed_trial_callback=theirs(3))
    with pytest.raises(ValueError, match="the storage's max_retry=3"):
        tune.create_study(storage=storage, max_retries=2)
    study = tune.create_study()
    study.ask()
    for _ in range(2):
        study._engine.writer.add(another_try(study.trials[-1]._record))
    assert theirs.retry_history(study.ask()) == [0]
    assert list(map(theirs.retried_trial_number, study.trials)) == [None, 0, 0]
    assert list(map(theirs.retry_history, study.trials)) == [[], [0], [0, 1]]


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("artifacts", [optuna.artifacts, tune.artifacts], ids=["theirs", "ours"])
@pytest.mark.parametrize("library", [optuna, tune])
def test_either_librarys_artifacts_suit_either_study(library, artifacts, stored, tmp_path):
    store, kinds = optuna.artifacts.FileSystemArtifactStore(tmp_path), library.storages
    storage = kinds.RDBStorage(f"sqlite:///{tmp_path}/s.db") if stored else kinds.InMemoryStorage()
    upload = partial(artifacts.upload_artifact, artifact_store=store, file_path=__file__)

    def listed(subject, **given):
        return [meta.artifact_id for meta in artifacts.get_all_artifact_meta(subject, **given)]

    for _ in range(2):
        study = library.create_study(storage=storage)
        of_the_study, trial = upload(study_or_trial=study), study.ask()
        of_the_trial = upload(study_or_trial=trial)
        assert listed(trial) == listed(study.tell(trial, 0), storage=storage) == [of_the_trial]
        assert listed(study.best_trial, storage=storage) == [of_the_trial]
        assert listed(study) == listed(study, storage=storage) == [of_the_study]


@pytest.mark.parametrize("stored", [False, True])
def test_optunas_dashboard_follows_our_storage(stored, tmp_path):
    import optuna_dashboard

    url = f"sqlite:///{tmp_path}/s.db"
    storage = tune.storages.RDBStorage(url) if stored else tune.storages.InMemoryStorage()
    app = optuna_dashboard.wsgi(storage)
    study = tune.create_study(storage=storage, study_name="shown")
    (listed,) = fetch(app, "/api/studies")["study_summaries"]
    study.optimize(score, 3)
    shown = fetch(app, f"/api/studies/{listed['study_id']}")
    assert [trial["values"] for trial in shown["trials"]] == [t.values for t in study.trials]
    assert [trial["number"] for trial in shown["best_trials"]] == [study.best_trial.number]
    assert optuna.load_study(study_name="shown", storage=storage).best_params == study.best_params


def test_what_cannot_work_says_what_to_do():
    storage = tune.storages.InMemoryStorage()
    study = tune.create_study(storage=storage)
    study.optimize(score, 3)
    listed = partial(optuna.artifacts.get_all_artifact_meta, study.best_trial)
    for call, words in [
        (lambda: optuna.create_study().add_trials(study.trials), "Convert the study"),
        (lambda: listed(storage=tune.storages.InMemoryStorage()), "holds no study"),
        (lambda: listed(storage=tune.create_study()._storage), "knows only the study"),
        (lambda: optuna.create_study(storage=storage), "cannot create, rename or run"),
        (lambda: optuna.load_study(study_name=None, storage=storage).ask(), "or run a study"),
        (lambda: tune.create_study(storage=optuna.storages.InMemoryStorage()), "is Optuna's InMem"),
    ]:
        with pytest.raises(Exception, match=words):
            call()


def test_a_study_that_optuna_has_read_is_still_plain_to_copy():
    storage = tune.storages.InMemoryStorage()
    study = tune.create_study(storage=storage, study_name="s")
    assert optuna.get_all_study_names(storage) == ["s"]
    assert "_for_optuna" not in storage.__getstate__()
    assert copy.deepcopy(study).study_name == pickle.loads(pickle.dumps(study)).study_name == "s"


def breaks_on_the_lowest(trial):
    return [1 / (trial.number - 1) * 0]


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(
    "kind",
    [
        partial(tune.samplers.TPESampler, n_startup_trials=2),
        partial(tune.samplers.AutoSampler, n_startup_trials=2),
        partial(tune.samplers.NSGAIISampler, population_size=2),
        partial(optuna.samplers.TPESampler, n_startup_trials=2),
        lambda **given: tune.samplers.PartialFixedSampler({}, tune.samplers.TPESampler(**given)),
    ],
)
def test_a_trial_whose_constraints_func_raised_is_never_the_best(kind, stored, tmp_path):
    def objective(trial):
        return abs(trial.number - 1) + 0 * score(trial)

    url = f"sqlite:///{tmp_path}/s.db" if stored else None
    study = tune.create_study(sampler=kind(constraints_func=breaks_on_the_lowest), storage=url)
    with pytest.raises(ZeroDivisionError):
        study.optimize(objective, 2)
    with ThreadPoolExecutor(1) as pool:
        study.optimize(objective, 12, executor=pool if stored else None)
    if stored:
        study = tune.load_study(study_name=None, storage=url, read_only=True)
    assert study.trials[1].value == 0
    assert study.trials[1].constraints == {"constraints_func": float("inf")}
    assert study.best_trial.number == to_optuna(study).best_trial.number == 0


def test_nor_is_it_once_it_is_converted_from_optuna():
    theirs = optuna.create_study(
        sampler=optuna.samplers.TPESampler(constraints_func=breaks_on_the_lowest)
    )
    with pytest.raises(ZeroDivisionError):
        theirs.optimize(lambda trial: -trial.number, 2)
    assert from_optuna(theirs).best_trial.number == 0


@pytest.mark.parametrize("library", [tune, optuna])
def test_constraints_func_also_judges_a_result_that_comes_after_its_trial_was_failed(library):
    def objective(trial):
        value = score(trial)
        if trial.number == 0:
            trial.study.tell(trial, state=TrialState.FAIL)
            return -1
        return value

    sampler = library.samplers.TPESampler(constraints_func=lambda trial: [1 - 2 * trial.number])
    study = tune.create_study(sampler=sampler)
    study.optimize(objective, 2)
    assert [(t.state.name, t.constraints) for t in study.trials] == [
        ("FAIL", {}),
        ("COMPLETE", {"0": 1}),
        ("COMPLETE", {"0": -3}),
    ]
    assert study.best_trial.number == 2

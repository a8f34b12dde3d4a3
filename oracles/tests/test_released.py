"""What users have stored with a release opens whole, and carries on as it would have there."""

import json
import pickle
import shutil
import sys
from pathlib import Path

import pytest
import released_cases as cases
import sklearn

import tune_core as tune

FOLDER = Path(__file__).parents[1] / "released" / "0.1.0"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
STUDIES = [name for name in EXPECTED if name.startswith(("sampler-", "pruner-"))]
SEARCHES = list(cases.searches(1))


def load(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def again(thing):
    return pickle.loads(pickle.dumps(thing))


@pytest.mark.parametrize("copy", [lambda study: study, again], ids=["as loaded", "pickled again"])
@pytest.mark.parametrize("name", STUDIES)
def test_a_pickled_study_goes_on(name, copy):
    study, expected = copy(load(name)), EXPECTED[name]
    assert cases.content(study) == expected["before"]
    after = cases.content(cases.go_on(study))
    if name.removeprefix("sampler-") in cases.MAY_IMPROVE:
        assert len(after) == len(expected["after"])
    else:
        assert after == expected["after"]


def test_a_pickled_stored_study_is_still_the_stored_one(tmp_path):
    shutil.copy(FOLDER / "study.db", tmp_path)
    text = (FOLDER / "stored.pickle").read_bytes().replace(b"FOLDER", bytes(tmp_path))
    study, storage = pickle.loads(text)
    assert cases.content(cases.go_on(study)) == EXPECTED["stored"]["after"]
    assert len(tune.load_study(study_name="s", storage=storage).trials) == len(study.trials)


@pytest.mark.parametrize("copy", [lambda parts: parts, again], ids=["as loaded", "pickled again"])
def test_trials_callbacks_and_storages_stay_attached(copy):
    parts = copy(load("parts"))
    study, trial = parts["study"], parts["trial"]
    assert cases.trial_content(parts["frozen"]) == EXPECTED["parts"]["frozen"]
    assert parts["frozen"] == study.trials[1]
    assert parts["fixed"].suggest_float("x", 0, 1) == 0.25
    assert trial.suggest_int("n", 1, 3) == 2
    study.tell(trial, -1.0)
    assert tune.load_study(study_name="s", storage=parts["storage"]).best_value == -1.0
    for callback in parts["callbacks"]:
        n_before = len(study.trials)
        study.optimize(lambda trial: 5.0, 9, callbacks=[callback])
        assert len(study.trials) == n_before + 1
    importances = tune.importance.get_param_importances(study, evaluator=parts["evaluator"])
    assert importances.keys() == {"x", "n", "kind"}
    assert 0 <= parts["optuna"].ask().suggest_float("x", 0, 1) <= 1


@pytest.mark.parametrize("name", SEARCHES)
def test_a_fitted_search_predicts_and_fits_again(name):
    search, expected = load(f"fitted-{name}"), EXPECTED[f"fitted-{name}"]
    for each in search, again(search):
        found = cases.search_content(each)
        assert found | {"predictions": pytest.approx(found["predictions"])} == expected
    _, *data = cases.searches(1)[name]
    assert search.set_params(n_trials=5).fit(*data).n_trials_ == 5


def test_a_pickled_search_still_hides_its_password():
    search = load("remote-search")
    assert "secret" in search.storage
    assert "secret" not in repr(search) + repr(again(search))


@pytest.mark.parametrize("name", SEARCHES)
def test_a_stored_search_resumes(name, tmp_path):
    # A search's name depends on these two.
    versions = {"python": list(sys.version_info[:2]), "sklearn": sklearn.__version__}
    assert versions == EXPECTED["versions"]
    storage = f"sqlite:///{shutil.copy(FOLDER / 'searches.db', tmp_path)}"
    names, expected = tune.get_all_study_names(storage), EXPECTED[f"stored-{name}"]
    search, *data = cases.searches(6, storage=storage)[name]
    found = cases.search_content(search.fit(*data))
    assert tune.get_all_study_names(storage) == names
    assert found["name"] == expected["name"]
    assert found["fit_times"][:4] == expected["fit_times"]
    assert len(tune.load_study(study_name=found["name"], storage=storage).trials) == 6

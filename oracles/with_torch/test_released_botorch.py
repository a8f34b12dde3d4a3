import json
import pickle
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "released" / "0.1.0"


def test_a_study_pickled_by_the_first_release_goes_on():
    expected = json.loads((FOLDER / "expected.json").read_text())["botorch"]
    loaded = pickle.loads((FOLDER / "botorch.pickle").read_bytes())
    for study in pickle.loads(pickle.dumps(loaded)), loaded:
        assert repr(study.sampler) == expected["sampler"]
        assert [trial.value for trial in study.trials] == expected["values"]
        study.optimize(lambda trial: (trial.suggest_float("x", 0, 1) - 0.3) ** 2, 4)
        assert study.best_value < 1e-4

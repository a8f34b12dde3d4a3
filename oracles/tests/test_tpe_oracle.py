import json
import pickle
import sys
from pathlib import Path

import pytest
from tpe_cases import CASES, SEEDS

import tune_core

CAPTURED = json.loads((Path(__file__).parents[1] / "values" / "tpe.json").read_text())

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="captured with glibc's log and exp"),
    pytest.mark.filterwarnings("ignore:.*enqueued value"),
]


def assert_replays(study, captured, to_the_bit):
    trials = study.trials
    assert "".join(trial.state.name[0] for trial in trials) == captured["states"]
    assert {name for trial in trials for name in trial.params} == captured["params"].keys()
    for name, expected in captured["params"].items():
        found = [trial.params[name] for trial in trials if name in trial.params]
        assert list(map(type, found)) == list(map(type, expected))
        if isinstance(expected[0], float) and not to_the_bit:
            expected = pytest.approx(expected, rel=1e-11, abs=1e-11)
        assert found == expected


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", CASES)
def test_compat_replays_optuna(name, seed):
    study = CASES[name].run(tune_core, seed=seed, compat="optuna-5")
    is_random = name.startswith(("random", "start-up"))
    assert_replays(study, CAPTURED[f"{name}, seed {seed}"], to_the_bit=is_random)


@pytest.mark.parametrize("name", ["random", "conditional", "every kind", "two objectives, tied"])
def test_the_replay_survives_pickling_after_every_trial(name):
    case = CASES[name]
    study = case._replace(n_trials=0).run(tune_core, seed=0, compat="optuna-5")
    for _ in range(case.n_trials):
        study = pickle.loads(pickle.dumps(study))
        study.optimize(lambda trial: case.objective(trial, tune_core), 1)
    assert_replays(study, CAPTURED[f"{name}, seed 0"], to_the_bit=False)

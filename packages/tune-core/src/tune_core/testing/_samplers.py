"""What every sampler must do."""

import math
import pickle
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from .._model.record import TrialState
from ..distributions import BaseDistribution, Categorical, Float, Int
from ..exceptions import TrialPruned
from ..samplers import BaseSampler
from ..study import Study, create_study, load_study
from ..trial import Trial

AWKWARD = [
    Float(-1, 1),
    Float(1e-300, 1e300, log=True),
    Float(-1e308, 1e308),
    Float(0, 1, step=0.1),
    Float(2.5, 2.5),
    Float(1, math.nextafter(1, 2)),
    Int(-3, 9, step=3),
    Int(1, 1000, log=True),
    Int(2**62 + 1, 2**62 + 10),
    Int(0, 2**64),
    Categorical([1, True, 1.0, None, (1, 2), "a"]),
]


def mixed(trial: Trial) -> Any:
    x = trial.suggest_float("x", -2, 2)
    n = trial.suggest_int("n", 1, 20, log=True)
    if trial.suggest_categorical("kind", ["plain", "extra"]) == "extra":
        x += trial.suggest_float("extra", 0, 1)
    return x * x + n


def params_of(study: Study) -> list[dict[str, Any]]:
    return [trial.params for trial in study.trials]


class SamplerContract:
    """Subclass this as a test class, and define `make_sampler`."""

    n_trials = 24
    """Enough to get past the sampler's start-up."""

    def make_sampler(self, seed: int | None) -> BaseSampler:
        """A new sampler with this seed."""
        raise NotImplementedError

    def run(
        self,
        objective: Callable[[Trial], Any],
        seed: int | None = 0,
        n_trials: int | None = None,
        **options: Any,
    ) -> Study:
        """A study that the sampler has worked on."""
        study = create_study(sampler=self.make_sampler(seed), **options)
        study.optimize(objective, n_trials or self.n_trials)
        return study

    @pytest.mark.parametrize("distribution", AWKWARD, ids=repr)
    def test_values_lie_in_their_distribution(self, distribution: BaseDistribution) -> None:
        study = self.run(lambda trial: [trial.suggest("x", distribution), trial.number % 5][1])
        values = [params["x"] for params in params_of(study)]
        assert all(map(distribution.contains, values))
        if not isinstance(distribution, Categorical):
            assert {type(value) for value in values} == {
                int if isinstance(distribution, Int) else float
            }

    def test_the_seed_fixes_the_run(self) -> None:
        first = params_of(self.run(mixed, seed=1))
        assert params_of(self.run(mixed, seed=1)) == first
        assert params_of(self.run(mixed, seed=2)) != first

    def test_unseeded_runs_differ(self) -> None:
        assert params_of(self.run(mixed, None, 3)) != params_of(self.run(mixed, None, 3))

    def test_a_pickled_study_goes_on_alike(self) -> None:
        study = self.run(mixed, n_trials=self.n_trials - 3)
        twin = pickle.loads(pickle.dumps(study))
        for each in study, twin:
            each.optimize(mixed, 3)
        assert params_of(twin) == params_of(study)

    def test_a_resumed_study_equals_an_unbroken_one(self, tmp_path: Path) -> None:
        storage = f"sqlite:///{tmp_path}/study.db"
        self.run(mixed, n_trials=2, storage=storage)
        for n_trials in self.n_trials - 4, 2:
            study = load_study(study_name=None, storage=storage, sampler=self.make_sampler(0))
            study.optimize(mixed, n_trials)
        assert params_of(study) == params_of(self.run(mixed))

    def test_it_goes_on_after_failures_prunes_and_infinities(self) -> None:
        def objective(trial: Trial) -> Any:
            value = mixed(trial)
            if trial.number % 5 == 1:
                raise TrialPruned
            return {2: math.nan, 3: math.inf}.get(trial.number % 5, value)

        study = self.run(objective)
        assert len(study.trials) == self.n_trials
        assert math.isfinite(study.best_value)

    def test_ranges_and_choices_may_change(self) -> None:
        study = self.run(lambda t: t.suggest_float("x", 0, 1) + t.suggest_categorical("c", [1, 2]))
        study.optimize(
            lambda t: t.suggest_float("x", 9, 10) + t.suggest_categorical("c", [7, 8]), 4
        )
        old, new = params_of(study)[:-4], params_of(study)[-4:]
        assert all(0 <= params["x"] <= 1 and params["c"] in (1, 2) for params in old)
        assert all(9 <= params["x"] <= 10 and params["c"] in (7, 8) for params in new)

    def test_enqueued_values_are_used_and_the_rest_is_sampled(self) -> None:
        study = self.run(mixed)
        study.enqueue_trial({"x": 0.125})
        study.optimize(mixed, 1)
        assert params_of(study)[-1]["x"] == 0.125
        assert 1 <= params_of(study)[-1]["n"] <= 20

    def test_open_trials_get_different_points(self) -> None:
        space = {"x": Float(0, 1), "y": Float(0, 1)}
        study = self.run(lambda trial: sum(trial.suggest(*each) for each in space.items()))
        assert len({tuple(trial.params.values()) for trial in study.ask_batch(3, space)}) == 3

    def test_several_objectives(self) -> None:
        def objective(trial: Trial) -> Any:
            x = trial.suggest_float("x", 0, 1)
            return x, x * x

        study = self.run(objective, directions=["minimize", "maximize"])
        assert {trial.state for trial in study.trials} == {TrialState.COMPLETE}

    def test_global_generators_are_left_alone(self) -> None:
        before = pickle.dumps((random.getstate(), np.random.get_state()))
        self.run(mixed)
        assert pickle.dumps((random.getstate(), np.random.get_state())) == before

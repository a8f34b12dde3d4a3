from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.stats import qmc

from tune_core import Float, create_study
from tune_core.samplers import QMCSampler
from tune_core.testing import SamplerContract
from tune_core.testing._samplers import params_of


class TestSobolContract(SamplerContract):
    def make_sampler(self, seed):
        return QMCSampler(seed=seed)


class TestHaltonContract(SamplerContract):
    def make_sampler(self, seed):
        return QMCSampler(qmc_type="halton", seed=seed)


def cube(sampler, n_trials, width, **options):
    study = create_study(sampler=sampler)
    study.optimize(
        lambda t: sum(t.suggest_float(f"x{i}", 0, 1) for i in range(width)), n_trials, **options
    )
    return np.array([list(params.values()) for params in params_of(study)])


def test_without_scrambling_it_is_scipys_sequence():
    found = cube(QMCSampler(scramble=False), 1024, 20)
    assert np.array_equal(found, qmc.Sobol(20, scramble=False).random(1024))


def test_scrambled_points_stay_stratified_in_every_dimension():
    found = cube(QMCSampler(seed=0), 64, 40)
    assert (np.arange(64) == np.sort((found * 64).astype(int), axis=0).T).all()
    assert len({tuple(cell) for cell in (found[:, :2] * 8).astype(int)}) == 64


def test_threads_and_executors_follow_the_same_sequence():
    expected = cube(QMCSampler(seed=0), 16, 3)
    assert np.array_equal(cube(QMCSampler(seed=0), 16, 3, n_jobs=4), expected)
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(cube(QMCSampler(seed=0), 16, 3, n_jobs=4, executor=pool), expected)


def test_trials_may_ask_in_any_order():
    study = create_study(sampler=QMCSampler(seed=0))
    trials = study.ask_batch(600)
    found = [trial.suggest("x", Float(0, 1)) for trial in reversed(trials)]
    assert found[::-1] == cube(QMCSampler(seed=0), 600, 1).ravel().tolist()


def test_choices_and_integers_are_balanced():
    study = create_study(sampler=QMCSampler(seed=1))
    study.optimize(
        lambda t: t.suggest_int("n", 1, 8) + t.suggest_categorical("c", [1, 2, 3, 4]), 64
    )
    assert set(Counter(tuple(params.values()) for params in params_of(study)).values()) == {2}


@pytest.mark.parametrize("options", [{"qmc_type": "latin"}, {"scramble": "no"}, {"seed": -1}])
def test_bad_settings_are_refused_by_name(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        QMCSampler(**options)


def test_copied_trials_leave_their_own_points_to_be_drawn():
    def objective(trial):
        return trial.suggest_int("n", 0, 3) + trial.suggest_float("x", 0, 1)

    source, study = (create_study(sampler=QMCSampler(seed=1)) for _ in range(2))
    source.optimize(objective, 8)
    study.add_trials(source.trials[3:6])
    study.optimize(objective, 5)
    assert sorted(t.value for t in study.trials) == sorted(t.value for t in source.trials)

import dataclasses
import math
import pickle
import random
from decimal import Decimal

import numpy as np
import pytest

from tune_core import Categorical, Float, Int, create_study
from tune_core.samplers.toolkit import Axis
from tune_core.trial import TrialState


@pytest.mark.parametrize(
    ("suggest", "message"),
    [
        (lambda t: t.suggest_float("x", math.nan, 1), "low=nan"),
        (lambda t: t.suggest_float("x", 0, math.inf), "high=inf"),
        (lambda t: t.suggest_float("x", 0, 10**400), "high=1000"),
        (lambda t: t.suggest_float("x", 2, 1), "low=2.0 and high=1.0"),
        (lambda t: t.suggest_float("x", 0, 1, log=True), "low > 0, got low=0.0"),
        (lambda t: t.suggest_float("x", 0, 1, step=0), "step=0.0"),
        (lambda t: t.suggest_float("x", 0, 1, step=1e-300), "step=1e-300"),
        (lambda t: t.suggest_float("x", 1, 2, step=0.5, log=True), "step=0.5"),
        (lambda t: t.suggest_int("x", 0, 5, step=0), "step=0"),
        (lambda t: t.suggest_int("x", 0, 5, log=True), "low=0"),
        (lambda t: t.suggest_int("x", 0.5, 5), "low=0.5"),
        (lambda t: t.suggest_int("x", 0, math.inf), "high=inf"),
        (lambda t: t.suggest_int("x", 0, 2**65), "high=3689"),
        (lambda t: t.suggest_categorical("x", []), r"got \[\]"),
        (lambda t: t.suggest_categorical("x", range(10**12)), "over 1,000,000"),
    ],
)
def test_a_bad_range_fails_the_trial_and_names_parameter_and_value(suggest, message):
    study = create_study(sampler="random")
    with pytest.raises(ValueError, match=f"'x': .*{message}"):
        study.optimize(suggest, 1)
    assert study.trials[0].state is TrialState.FAIL


@pytest.mark.parametrize(
    "build",
    [
        lambda: Float("0", 1),
        lambda: Float(0, None),
        lambda: Float(1, 2, 0.5),
        lambda: Int([0], 1),
        lambda: Categorical("abc"),
        lambda: Categorical({"a", "b"}),
        lambda: Categorical(3),
    ],
)
def test_arguments_of_the_wrong_type_are_refused(build):
    with pytest.raises(TypeError, match="got"):
        build()


def test_numpy_arguments_equal_plain_ones():
    assert Float(np.float32(0.5), np.array(2), np.True_) == Float(0.5, 2, log=True)
    assert Int(np.int8(1), np.float64(9), step=np.uint8(2)) == Int(1, 9, step=2)
    assert Categorical(np.array(["a", "b"])) == Categorical({"a": 1, "b": 2}.keys())
    assert [type(choice) for choice in Categorical(np.arange(2)).choices] == [int, int]
    assert create_study(sampler="random").ask().suggest_int("n", np.array(3), np.int64(3)) == 3


def test_a_top_between_steps_is_lowered_with_a_warning():
    with pytest.warns(UserWarning, match="using 0.9"):
        assert Float(0, 1, step=0.3).high == 0.9
    with pytest.warns(UserWarning, match="using 9"):
        assert Int(0, 10, step=3).high == 9


@pytest.mark.parametrize("distribution", [Float(0, 1), Int(0, 1), Categorical([[1], {2: 3}])])
def test_distributions_are_immutable_values(distribution):
    twin = pickle.loads(pickle.dumps(distribution))
    assert (twin, hash(twin)) == (distribution, hash(distribution))
    with pytest.raises(dataclasses.FrozenInstanceError):
        distribution.size = 3


def test_equal_looking_choices_are_kept_apart():
    choices = [1, True, 1.0, (1,), (1.0,), [1], math.nan, lambda: 1, lambda: 2, np.ones(2)]
    assert [Categorical(choices).encode(choice) for choice in choices] == list(range(10))
    assert Categorical([1, 2]) != Categorical([1.0, 2.0])


def test_a_choice_is_found_again_among_other_choices():
    old, new = Categorical(["a", Decimal(1), "c"]), Categorical([Decimal(1), "a"])
    assert [new.recode(code, old) for code in range(3)] == [1, 0, None]
    assert Int(0, 5).recode(1, old) is None


def test_every_step_survives_the_trip_along_its_axis():
    rng = random.Random(0)
    for _ in range(300):
        low, step = Decimal(rng.randint(-999, 999)) / 100, Decimal(rng.randint(1, 999)) / 1000
        rank = rng.randint(0, 50)
        start = rng.choice([1, 10**6, 2**62])
        for distribution, value in [
            (Float(float(low), float(low + 50 * step), step=float(step)), float(low + rank * step)),
            (Int(start, start + 150, step=3), start + 3 * rank),
            (Int(start, start + 50, log=True), start + rank),
        ]:
            axis = Axis.of(distribution)
            assert distribution.contains(value)
            assert axis.low < axis.position(value) < axis.high
            assert axis.code(axis.position(value)) == value
        assert not Float(0, 1000, step=1).contains(rank + 0.25)

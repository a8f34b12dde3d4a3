from tune_core import Float, Int
from tune_tpe_rs._groups import Groups

UNIT = Float(0, 1)


def groups_after(*trials):
    groups = Groups()
    for names in trials:
        groups.add(dict.fromkeys(names, UNIT))
    return groups


def test_equal_trials_make_one_static_group_without_single_values():
    groups = groups_after("ba", "ab")
    groups.add({"a": UNIT, "b": UNIT, "one": Int(1, 1)})
    assert list(groups.shared.space) == ["a", "b"]
    assert groups.is_static


def test_each_branch_is_a_group():
    groups = groups_after("sab", "sxy", "sxyz")
    assert ["".join(groups.of(name, UNIT).space) for name in "saxz"] == ["s", "ab", "xy", "z"]
    assert groups.shared is groups.of("s", UNIT)
    assert not groups.is_static


def test_nothing_is_shared_once_a_trial_lacks_it():
    assert groups_after("a", "b", "ab").shared is None
    assert groups_after("", "a").shared is None


def test_a_new_range_is_a_new_parameter():
    groups = groups_after("ab")
    assert groups.of("b", Float(0, 2)) is None
    groups.add({"a": UNIT, "b": Float(0, 2)})
    assert list(groups.shared.space) == ["a"]

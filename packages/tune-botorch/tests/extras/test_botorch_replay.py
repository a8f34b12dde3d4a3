"""compat beside the live reference, for the quick acquisitions. tests/parity has all eleven."""

import pytest
from botorch_replay import assert_replays, script, suggest_mixed, suggest_plain


def test_a_mixed_space_over_several_seeds_in_turn():
    assert_replays(script(suggest_mixed, 8))


def test_constraints_and_pending_points():
    assert_replays(script(suggest_plain, 6, [1.0], n_open=2), consider_running_trials=True)


def test_two_objectives_in_opposite_directions():
    assert_replays(script(suggest_plain, 7), "ehvi", 2)


def test_constraints_func():
    assert_replays(script(suggest_plain, 7), constraints_func=lambda t: [t.params["x"] - 0.5])


@pytest.mark.parametrize("running", [False, True])
def test_pruned_enqueued_and_half_suggested_trials(running):
    def play(study):
        study.enqueue_trial({"y": 2.5})  # outside its range
        first = study.ask()
        suggest_plain(first)
        script(suggest_plain, 3)(study)
        study.tell(first, 0.5)  # out of order
        pruned = study.ask()
        suggest_plain(pruned)
        study.tell(pruned, state=type(study.trials[0].state).PRUNED)
        study.ask().suggest_float("y", -1, 2)
        study.enqueue_trial({"y": 0.25})
        script(suggest_plain, 2)(study)

    assert_replays(play, consider_running_trials=running)

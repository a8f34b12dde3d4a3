"""A limit on a study's trials, whichever processes run them."""

from collections.abc import Container

from .._model.record import TrialState, check_states
from .._validation import check_count
from ..trial import FrozenTrial
from ._study import Study


class MaxTrialsCallback:
    """Stops `optimize` once the study holds `n_trials` trials in `states`; None counts them all."""

    def __init__(
        self, n_trials: int, states: Container[TrialState] | None = (TrialState.COMPLETE,)
    ) -> None:
        self._n_trials = check_count("n_trials", n_trials)
        self._states = check_states(states)

    def __call__(self, study: Study, trial: FrozenTrial) -> None:
        trials = study._history().trials if isinstance(study, Study) else study.get_trials(False)
        states = self._states
        if len(trials) >= self._n_trials and (
            states is None or sum(each.state in states for each in trials) >= self._n_trials
        ):
            study.stop()

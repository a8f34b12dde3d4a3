"""A sampler and pruners as Optuna's users write them, without the base class of either library."""

import numpy as np


class Climbing:
    """Steps away from the best trial so far, and leaves the rest to a delegate."""

    def __init__(self, library, seed, delegate):
        self.library_name = library.__name__
        self.rng = np.random.RandomState(seed)
        self.delegate = delegate
        self.shared = library.search_space.IntersectionSearchSpace()
        self.width = 0.5

    @property
    def library(self):
        return __import__(self.library_name)

    def infer_relative_search_space(self, study, trial):
        space = self.shared.calculate(study)
        trials = study.get_trials(deepcopy=False)
        assert space == self.library.search_space.intersection_search_space(trials)
        real = self.library.distributions.FloatDistribution
        return {name: each for name, each in space.items() if isinstance(each, real)}

    def sample_relative(self, study, trial, search_space):
        done = study.get_trials(deepcopy=False, states=[self.library.trial.TrialState.COMPLETE])
        if not search_space:
            return {}
        best = min if study.direction == self.library.study.StudyDirection.MINIMIZE else max
        centre = best(done, key=lambda each: each.value).params
        # Some of these fall outside, and are then drawn independently.
        return {
            name: centre[name] + self.rng.normal() * self.width * (each.high - each.low)
            for name, each in search_space.items()
        }

    def sample_independent(self, study, trial, param_name, param_distribution):
        return self.delegate.sample_independent(study, trial, param_name, param_distribution)

    def after_trial(self, study, trial, state, values):
        if state == self.library.trial.TrialState.COMPLETE:
            self.width *= 0.9


class BehindTheBest:
    def prune(self, study, trial):
        step = trial.last_step
        rivals = [t.intermediate_values[step] for t in study.trials if t.state.name == "COMPLETE"]
        return len(rivals) > 1 and trial.intermediate_values[step] > min(rivals) + 1


class SparesOddTrials:
    def prune(self, study, trial):
        return super().prune(study, trial) and trial.number % 2 == 0


def learning(trial, pruned):
    x = trial.suggest_float("x", 0, 9)
    for step in range(9):
        trial.report(x + 1 / (step + 1), step)
        if trial.should_prune():
            raise pruned
    return x


def curves(study):
    return [(trial.state.name, trial.last_step) for trial in study.trials]

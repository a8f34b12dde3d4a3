"""The sampler's settings."""

import copyreg
from typing import Any

from tune_core.samplers import BaseSampler, History, Search
from tune_core.samplers.toolkit import check_compat, check_flag, check_int, check_seed

from ._default import DefaultSearch
from ._replay import ReplaySearch
from ._search import Settings

_MAX_CANDIDATES = 10_000


class TPESampler(BaseSampler):
    """Proposes the values that are likeliest among the good trials relative to the rest.

    After the random start-up, the best tenth of the trials and the others each get a Parzen
    estimator. Of the candidates drawn from the good one, the one with the highest ratio of the two
    densities is tried. Failed and running trials count among the bad.

    Args:
        seed: Makes the run repeatable.
        n_startup_trials: How many trials are random.
        n_ei_candidates: How many candidates compete for each proposal.
        multivariate: Whether parameters are modelled together. By default they are with one
            objective, and are not with several.
        constant_liar: Whether running trials count as bad, which keeps parallel trials apart.
        allow_repeats: Whether a configuration may be proposed again while untried ones remain,
            as a noisy objective may deserve. `compat` always allows it.
        compat: "optuna-5" gives the trials of Optuna 5's `TPESampler` with the same seed, in a
            sequential study without failed trials. For ints and steps, those are the trials of
            Optuna with its sort made stable.

    >>> from tune_core import create_study
    >>> study = create_study(sampler=TPESampler(seed=0))
    >>> study.optimize(lambda trial: abs(trial.suggest_int("x", 0, 99) - 42), n_trials=50)
    >>> study.best_params
    {'x': 42}
    """

    draws_ahead = True

    def __init__(
        self,
        *,
        seed: int | None = None,
        n_startup_trials: int = 10,
        n_ei_candidates: int = 24,
        multivariate: bool | None = None,
        constant_liar: bool = True,
        allow_repeats: bool = False,
        compat: str | None = None,
    ) -> None:
        self.seed = check_seed("seed", seed)
        self.compat = check_compat(compat)
        self._settings = Settings(
            check_int("n_startup_trials", n_startup_trials, 0),
            check_int("n_ei_candidates", n_ei_candidates, 1, _MAX_CANDIDATES),
            None if multivariate is None else check_flag("multivariate", multivariate),
            check_flag("constant_liar", constant_liar),
            check_flag("allow_repeats", allow_repeats),
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _settings=Settings(*state["_settings"]))

    def start(self, history: History, seed: int) -> Search:
        """Begin work on a study. `Study` calls this."""
        return (ReplaySearch if self.compat else DefaultSearch)(history, seed, self._settings)

    def __repr__(self) -> str:
        arguments = {"seed": self.seed, **self._settings._asdict(), "compat": self.compat}
        return f"TPESampler({', '.join(f'{name}={value!r}' for name, value in arguments.items())})"


# So that a sampler's pickle names no private class.
copyreg.dispatch_table[Settings] = lambda settings: (tuple, (list(settings),))

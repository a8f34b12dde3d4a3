"""How pruners fare on made-up learning curves that mislead them, with `AutoSampler`.

A cell is the geometric mean over seeds of the best final loss plus 0.001, after 30 trials and after
1,600 epochs. `AutoPruner` was designed with these curves in view.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from measure import print_table

import tune_core
from tune_core import pruners
from tune_tpe_rs import AutoSampler

KINDS = "plain", "noisy", "flat start", "late crossing"
EPOCHS, SEEDS = 40, 30


def curve(trial: Any, kind: str, generator: np.random.Generator) -> tuple[list[float], float]:
    """The reports, and the final loss without noise."""
    x, y, z = (trial.suggest_float(name, 0, 1) for name in "xyz")
    final = (x - 0.75) ** 2 + (y - 0.3) ** 2 + 0.3 * (z - 0.6) ** 2
    rate = 0.9 / 15 ** min(x / 0.75, 1) if kind == "late crossing" else 0.25
    epochs = np.maximum(np.arange(1, EPOCHS + 1) - 12 * (kind == "flat start"), 0)
    decay = np.exp(-rate * epochs)
    losses = final + (1.5 - final) * (decay - decay[-1]) / (1 - decay[-1])
    if kind == "flat start":
        losses += 0.02 * x * (epochs == 0)  # a hint in the wrong direction
    noise = generator.normal(0, {"noisy": 0.1, "flat start": 0.005}.get(kind, 0), EPOCHS)
    return (losses + noise).tolist(), final


def best_losses(pruner: pruners.BasePruner, kind: str, seed: int) -> list[float]:
    """After 30 trials, and after 1,600 epochs."""
    study = tune_core.create_study(sampler=AutoSampler(seed=seed), pruner=pruner)
    generator = np.random.default_rng(seed)
    spent, ends = 0, []
    while spent < 1600:
        trial = study.ask()
        reports, final = curve(trial, kind, generator)
        for epoch, loss in enumerate(reports):
            trial.report(loss, epoch)
            spent += 1
            if epoch < EPOCHS - 1 and trial.should_prune():
                study.tell(trial, state=tune_core.trial.TrialState.PRUNED)
                break
        else:
            study.tell(trial, final)
            ends.append((trial.number < 30, spent <= 1600, final))
    return [min(end[2] for end in ends if end[limit]) for limit in (0, 1)]


def rows() -> Iterator[list[str]]:
    """One for each pruner."""
    for name in "AutoPruner", "MedianPruner", "SuccessiveHalvingPruner", "NopPruner":
        cells = []
        for kind in KINDS:
            losses = [best_losses(getattr(pruners, name)(), kind, seed) for seed in range(SEEDS)]
            means = np.exp(np.log(np.add(losses, 0.001)).mean(0))
            cells.append(" / ".join(f"{mean:.4f}" for mean in means))
        yield [name, *cells]


if __name__ == "__main__":
    tune_core.logging.set_verbosity(tune_core.logging.ERROR)
    print_table(["30 trials / 1,600 epochs", *KINDS], rows())

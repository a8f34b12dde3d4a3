"""Tune a small torch network on synthetic data, and stop the unpromising trials early.

Needs tune-core and tune-botorch, which installs torch.
"""

import torch
from torch import nn

import tune_core
from tune_botorch import BoTorchSampler
from tune_core.trial import TrialState

N_EPOCHS = 10


def make_data(n_rows, seed):
    """Points labelled by whether they lie outside a sphere."""
    x = torch.randn(n_rows, 4, generator=torch.Generator().manual_seed(seed))
    return x, (x.square().sum(dim=1) > 3.36).long()


TRAIN_X, TRAIN_Y = make_data(512, seed=0)
VALID_X, VALID_Y = make_data(512, seed=1)


def objective(trial):
    width = trial.suggest_int("width", 4, 64, log=True)
    activation = trial.suggest_categorical("activation", ["ReLU", "Tanh"])
    rate = trial.suggest_float("rate", 1e-4, 1, log=True)

    torch.manual_seed(trial.number)
    network = nn.Sequential(nn.Linear(4, width), getattr(nn, activation)(), nn.Linear(width, 2))
    optimizer = torch.optim.Adam(network.parameters(), lr=rate)
    for epoch in range(N_EPOCHS):
        for rows in torch.randperm(len(TRAIN_X)).split(64):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(TRAIN_X[rows]), TRAIN_Y[rows]).backward()
            optimizer.step()
        with torch.no_grad():
            accuracy = (network(VALID_X).argmax(dim=1) == VALID_Y).float().mean().item()

        trial.report(accuracy, epoch)
        if trial.should_prune():
            raise tune_core.TrialPruned
    return accuracy


if __name__ == "__main__":
    study = tune_core.create_study(
        direction="maximize",
        sampler=BoTorchSampler(seed=0, n_startup_trials=6),
        pruner=tune_core.pruners.MedianPruner(n_warmup_steps=2),
    )
    study.optimize(objective, n_trials=25)

    pruned = study.get_trials(states=[TrialState.PRUNED])
    print(f"Pruned {len(pruned)} of {len(study.trials)} trials.")
    print(f"Best accuracy {study.best_value:.3f}, with {study.best_params}")

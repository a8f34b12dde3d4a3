"""Tune a small torch network on synthetic data, and stop the unpromising trials early.

Each epoch ends with a checkpoint. Kill the script and start it again: the trial that it was in goes
on from its last epoch. Needs tune-core and tune-botorch, which installs torch.
"""

import torch
from torch import nn

import tune_core
from tune_botorch import BoTorchSampler
from tune_core.trial import TrialState

N_TRIALS = 25
N_EPOCHS = 10


def make_data(n_rows, seed):
    """Points labelled by whether they lie outside a sphere."""
    x = torch.randn(n_rows, 4, generator=torch.Generator().manual_seed(seed))
    return x, (x.square().sum(dim=1) > 3.36).long()


TRAIN_X, TRAIN_Y = make_data(512, seed=0)
VALID_X, VALID_Y = make_data(512, seed=1)


def train_one_epoch(network, optimizer, epoch):
    """Returns the accuracy on the validation set."""
    order = torch.randperm(len(TRAIN_X), generator=torch.Generator().manual_seed(epoch))
    for rows in order.split(64):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(TRAIN_X[rows]), TRAIN_Y[rows]).backward()
        optimizer.step()
    with torch.no_grad():
        return (network(VALID_X).argmax(dim=1) == VALID_Y).float().mean().item()


def objective(trial):
    width = trial.suggest_int("width", 4, 64, log=True)
    activation = trial.suggest_categorical("activation", ["ReLU", "Tanh"])
    rate = trial.suggest_float("rate", 1e-4, 1, log=True)

    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(4, width), getattr(nn, activation)(), nn.Linear(width, 2))
    optimizer = torch.optim.Adam(network.parameters(), lr=rate)
    accuracies = []

    checkpoint = trial.directory / "checkpoint.pt"
    if checkpoint.exists():
        weights, moments, accuracies = torch.load(checkpoint)
        network.load_state_dict(weights)
        optimizer.load_state_dict(moments)
        print(f"Trial {trial.number} resumes trial {trial.retry_of} at epoch {len(accuracies)}.")

    for epoch in range(N_EPOCHS):
        if epoch == len(accuracies):  # the epochs in the checkpoint are only reported again
            accuracies.append(train_one_epoch(network, optimizer, epoch))
            # Saved under another name first, so that a kill never leaves half a checkpoint.
            draft = checkpoint.with_suffix(".draft")
            torch.save((network.state_dict(), optimizer.state_dict(), accuracies), draft)
            draft.replace(checkpoint)
        trial.report(accuracies[epoch], epoch)
        if trial.should_prune():
            raise tune_core.TrialPruned
    return accuracies[-1]


if __name__ == "__main__":
    study = tune_core.create_study(
        storage="sqlite:///torch.db",
        study_name="sphere",
        load_if_exists=True,
        direction="maximize",
        sampler=BoTorchSampler(seed=0, n_startup_trials=6),
        pruner=tune_core.pruners.MedianPruner(n_warmup_steps=2),
    )
    n_done = len(study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED]))
    study.optimize(objective, max(N_TRIALS - n_done, 0), directory="checkpoints", keep_best=3)

    pruned = study.get_trials(states=[TrialState.PRUNED])
    print(f"Pruned {len(pruned)} of {len(study.trials)} trials.")
    print(f"Best accuracy {study.best_value:.3f}, with {study.best_params}")
    print(f"Its checkpoint is in {study.best_trial.directory}")

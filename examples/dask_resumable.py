"""A study on a Dask cluster that can be killed at any moment. Run it again and it goes on.

Needs dask[distributed]. For several machines, connect the client to your scheduler and use a
postgresql:// URL.
"""

from distributed import Client, LocalCluster

import tune_core as tune
from tune_core.trial import TrialState

N_TRIALS = 40


def objective(trial: tune.Trial) -> float:
    x = trial.suggest_float("x", -10, 10)
    if trial.suggest_categorical("shape", ["line", "bowl"]) == "line":
        return abs(x - 2) + 1
    return (x - 2) ** 2 + trial.suggest_int("offset", 0, 5)


def main() -> None:
    study = tune.create_study(
        storage="sqlite:///resumable.db", study_name="demo", load_if_exists=True, random_state=0
    )
    done = len(study.get_trials(states=[TrialState.COMPLETE]))
    print(f"{done} trials were already done")

    with (
        LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster,  # type: ignore[no-untyped-call]
        Client(cluster) as client,  # type: ignore[no-untyped-call]
    ):
        study.optimize(objective, max(N_TRIALS - done, 0), n_jobs=2, executor=client.get_executor())
    print(f"best value {study.best_value:.4f} at {study.best_params}")


if __name__ == "__main__":
    main()

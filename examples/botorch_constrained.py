"""Design a light but stiff beam that does not break: two objectives and a constraint.

Needs tune-core and tune-botorch.
"""

import tune_core
from tune_botorch import BoTorchSampler

LENGTH, LOAD = 1.0, 2000.0  # a cantilever, in metres and newtons
# Density in kg/m^3; Young's modulus and the allowed stress in pascals.
MATERIALS = {"steel": (7850, 200e9, 250e6), "aluminium": (2700, 69e9, 150e6)}


def objective(trial):
    width = trial.suggest_float("width", 0.01, 0.05)
    height = trial.suggest_float("height", 0.03, 0.1)
    density, modulus, allowed = MATERIALS[trial.suggest_categorical("material", list(MATERIALS))]

    stress = 6 * LOAD * LENGTH / (width * height**2)
    trial.set_constraint("stress", stress / allowed - 1)  # met at or below zero

    kilograms = density * width * height * LENGTH
    newtons_per_millimetre = modulus * width * height**3 / (4 * LENGTH**3) / 1000
    return kilograms, newtons_per_millimetre


if __name__ == "__main__":
    study = tune_core.create_study(
        directions=["minimize", "maximize"], sampler=BoTorchSampler(seed=0)
    )
    study.optimize(objective, n_trials=25)

    print(f"{len(study.best_trials)} feasible designs on the Pareto front:")
    for trial in sorted(study.best_trials, key=lambda trial: trial.values):
        width, height, material = trial.params.values()
        print(
            f"{trial.values[0]:5.1f} kg {trial.values[1]:6.0f} N/mm  "
            f"{1000 * width:.0f} x {1000 * height:.0f} mm, {material}"
        )

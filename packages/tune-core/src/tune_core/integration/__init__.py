"""optuna-integration's callbacks and other classes, for tune studies. Needs the `optuna` extra.

Each name is imported when it is first used, and is also in the submodule where Optuna has it.
`DaskStorage` is tune's own, and so are `OptunaSearchCV` and `BoTorchSampler`, from their wheels.
"""

from typing import Any

from .._extras import import_extra
from .._submodules import add_submodules, no_attribute
from ._dask import DaskStorage

__all__ = ["DaskStorage"]  # with the others, `import *` would need every library

_CANDIDATES_FUNCS = [
    f"{name}_candidates_func"
    for name in "ehvi logei qehvi qei qhvkg qkg qlogei qlogei_parego qnehvi qnei qparego".split()  # noqa: SIM905
]
_LAYOUT = {
    "botorch": ["BoTorchSampler", *_CANDIDATES_FUNCS],
    "catboost": ["CatBoostPruningCallback"],
    "cma": ["PyCmaSampler"],
    "comet": ["CometCallback"],
    "dask": ["DaskStorage"],
    "fastaiv2": ["FastAIPruningCallback", "FastAIV2PruningCallback"],
    "keras": ["KerasPruningCallback"],
    "lightgbm": ["LightGBMPruningCallback", "LightGBMTuner", "LightGBMTunerCV", "train"],
    "mlflow": ["MLflowCallback"],
    "pytorch_distributed": ["TorchDistributedTrial"],
    "pytorch_ignite": ["PyTorchIgnitePruningHandler"],
    "pytorch_lightning": ["PyTorchLightningPruningCallback"],
    "shap": ["ShapleyImportanceEvaluator"],
    "sklearn": ["OptunaSearchCV"],
    "skorch": ["SkorchPruningCallback"],
    "tensorboard": ["TensorBoardCallback"],
    "tensorflow": ["TensorFlowPruningHook"],
    "tfkeras": ["TFKerasPruningCallback"],
    "trackio": ["TrackioCallback"],
    "wandb": ["WeightsAndBiasesCallback"],
    "xgboost": ["XGBoostPruningCallback"],
}
_HOMES = {name: module for module, names in _LAYOUT.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise no_attribute(__name__, name)
    if name in _CANDIDATES_FUNCS:
        choice = name.removesuffix("_candidates_func")
        raise ImportError(
            f"{name} does not fit tune's BoTorchSampler. Pass candidates_func={choice!r}."
        )
    if (home := _HOMES[name]) in ("botorch", "sklearn"):
        return getattr(import_extra(f"tune_{home}", home), name)
    theirs = getattr(import_extra(f"optuna_integration.{home}", "optuna"), name)
    from ._adapters import adapted

    return globals().setdefault(name, adapted(name, theirs))


def _from_lightgbm(name: str) -> Any:
    """Optuna's module stands in for the whole of LightGBM, with a `train` that tunes."""
    if name.startswith("_"):
        raise no_attribute(f"{__name__}.lightgbm", name)
    if name in _LAYOUT["lightgbm"]:
        return __getattr__(name)
    return getattr(import_extra("optuna_integration.lightgbm", "optuna"), name)


add_submodules(__name__, _LAYOUT)
globals()["lightgbm"].__getattr__ = _from_lightgbm

import subprocess
import sys

import pytest

import tune_core


def test_a_bare_import_reaches_every_submodule_and_loads_no_extra():
    script = """
import sys, tune_core as t
t.visualization.matplotlib.plot_slice, t.visualization.plot_slice, t.interop.to_optuna
t.importance.get_param_importances, t.terminator.TerminatorCallback, t.samplers.QMCSampler
print([m for m in ("scipy", "pandas", "matplotlib", "plotly", "optuna") if m in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("module", "extra", "use"),
    [
        ("scipy.stats.qmc", "qmc", lambda study: tune_core.samplers.QMCSampler()),
        ("optuna", "optuna", tune_core.interop.to_optuna),
        ("optuna", "optuna", tune_core.interop.from_optuna),
        ("optuna", "optuna", tune_core.interop.as_optuna_sampler),
        ("optuna", "optuna", tune_core.interop.from_optuna_sampler),
        ("plotly", "plotly", tune_core.visualization.plot_slice),
        ("matplotlib.pyplot", "plot", tune_core.visualization.matplotlib.plot_slice),
    ],
)
def test_a_missing_extra_names_its_install_command(module, extra, use, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf'pip install "tune-core\[{extra}\]"'):
        use(tune_core.create_study())

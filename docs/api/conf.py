"""Sphinx's settings for the API reference, which `nox -s api` builds."""

project = "tune"
extensions = ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
templates_path = ["."]
exclude_patterns = ["autosummary"]
default_role = "literal"
autodoc_member_order = "groupwise"
toc_object_entries_show_parents = "hide"
napoleon_use_ivar = True
# scikit-learn adds these to every estimator, with links into its own manual.
routed = "fit", "predict", "predict_proba", "predict_log_proba", "score"
autodoc_default_options = {"exclude-members": ",".join(f"set_{name}_request" for name in routed)}

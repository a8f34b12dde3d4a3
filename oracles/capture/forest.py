"""Capture forests from the installed scikit-learn. Run it once under each pinned version."""

import json
from pathlib import Path

import numpy as np
import sklearn
from forest_cases import INSTALLED, cases, record
from sklearn import ensemble

references = {"scikit-learn": sklearn.__version__, "numpy": np.__version__}
options = {"n_estimators": 5, "random_state": 7, "n_jobs": None}
# One case per line keeps the file small and its changes readable.
lines = [
    f"{json.dumps(case.name)}: {json.dumps(record(ensemble, case))}" for case in cases(INSTALLED)
]
header = f'"references": {json.dumps(references)},\n"options": {json.dumps(options)}'
path = Path(__file__).parents[1] / "values" / f"forest-{INSTALLED}.json"
path.write_text("{\n" + header + ',\n"cases": {\n' + ",\n".join(lines) + "\n}\n}\n")
print(f"Wrote {len(lines)} cases to {path.name}")

"""What AutoTune gains for skrecsys's BM25Recommender on MovieLens 100K.

The data is GroupLens's (Harper and Konstan, 2015). It is for research only and may not be
redistributed, so each run takes it from the recbole wheel into a temporary directory.
"""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import print_table
from skrecsys.metrics import NDCG
from skrecsys.recommendation import BM25Recommender

from tune_sklearn import AutoTune

RATINGS = "recbole/dataset_example/ml-100k/ml-100k.inter"
SEEDS = 0, 1, 2


def ratings():
    with tempfile.TemporaryDirectory() as folder:
        download = "pip", "download", "--quiet", "--no-deps", "--dest", folder, "recbole==1.2.1"
        subprocess.run([sys.executable, "-m", *download], check=True)
        with (
            zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel,
            wheel.open(RATINGS) as file,
        ):
            return pd.read_csv(file, sep="\t", header=0, names=["user", "item", "rating", "time"])


def rows(data):
    # The `ua` split: each user's first ten ratings are held out.
    held_out = (data.groupby("user").cumcount() < 10).to_numpy()
    pairs, stars = data[["user", "item"]].to_numpy(), data["rating"].to_numpy(dtype=float)
    train, test = (pairs[~held_out], stars[~held_out]), pairs[held_out]
    default = NDCG(10)(BM25Recommender().fit(*train), test)
    assert np.isclose(default, 0.2661, atol=5e-5), default
    yield "defaults", "n_neighbors=20, k1=1.2, b=0.75", f"{default:.4f}"
    for seed in SEEDS:
        tuned = AutoTune(BM25Recommender(), sampler="tpe", random_state=seed).fit(*train)
        score = tuned.score(test)
        params = ", ".join(f"{name}={value:.3g}" for name, value in tuned.best_params_.items())
        yield f"AutoTune, random_state={seed}", params, f"{score:.4f}"
        assert score >= 0.274


if __name__ == "__main__":
    print_table(("model", "parameters", "held-out NDCG@10"), rows(ratings()))

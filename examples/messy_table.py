"""Tune LightGBM in five seconds, on a table with text columns, gaps and a rare class.

Needs lightgbm and pandas.
"""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tune_sklearn import AutoTune

# Made-up customers. Put your own frame here.
rng, n = np.random.default_rng(0), 4000
plan = rng.choice(["basic", "family", "business"], n)
months, bill = rng.integers(1, 72, n), rng.lognormal(3.5, 0.5, n)
left = np.where(
    bill / 25 - months / 15 + (plan == "basic") + rng.logistic(size=n) > 2.5, "yes", "no"
)
table = pd.DataFrame({"plan": plan, "months": months, "bill": bill})
table = table.mask(rng.random(table.shape) < 0.1)
X_train, X_test, y_train, y_test = train_test_split(table, left, stratify=left, random_state=0)

# LightGBM takes gaps as they are, and the encoder makes them a category.
text = OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude=np.number)
columns = make_column_transformer(text, remainder="passthrough")
model = make_pipeline(columns, LGBMClassifier(verbose=-1))

tuned = AutoTune(model, scoring="auto", cv="auto", time_budget=5).fit(X_train, y_train)
print(tuned.verdict_)
print(f"Best parameters:   {tuned.best_params_}")
print(f"Held-out log loss: {-tuned.score(X_test, y_test):.4f}")

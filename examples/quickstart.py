"""Tune a random forest on scikit-learn's diabetes data, which ships with it.

Optuna over scikit-learn's own forest gives the very same trials, scores and predictions.
"""

import time

from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

from tune_forest_rs import RandomForestRegressor
from tune_sklearn import Int, OptunaSearchCV

X, y = load_diabetes(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=42)

search = OptunaSearchCV(
    RandomForestRegressor(n_estimators=100, random_state=0),
    {"max_depth": Int(2, 16), "min_samples_leaf": Int(1, 20), "max_features": Int(1, 10)},
    n_trials=10,
    cv=5,
    random_state=0,
)
start = time.perf_counter()
search.fit(X_train, y_train)
seconds = time.perf_counter() - start

print(f"Best parameters:    {search.best_params_}")
print(f"Cross-validated R2: {search.best_score_:.3f}")
print(f"Held-out R2:        {search.score(X_test, y_test):.3f}")
print(
    f"Time:               {seconds:.2f} s for {search.n_trials_} trials of {search.n_splits_} folds"
)

import os

import sklearn
from distributed import Client, LocalCluster
from joblib import parallel_config
from sklearn.datasets import load_iris
from sklearn.svm import SVC

from tune_sklearn import Float, OptunaSearchCV


def test_a_search_runs_on_a_dask_cluster_as_it_does_on_threads():
    def probe(model, X, y):
        memory = sklearn.get_config()["working_memory"]
        return {"hits": model.score(X, y), "memory": memory, "process": os.getpid()}

    X, y = load_iris(return_X_y=True)
    options = {"cv": 2, "n_trials": 14, "scoring": probe, "refit": "hits", "random_state": 0}
    search = OptunaSearchCV(SVC(), {"C": Float(0.001, 10, log=True)}, n_jobs=-1, **options)
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster),
        parallel_config("dask"),
        sklearn.config_context(working_memory=77),
    ):
        on_dask = search.fit(X, y).cv_results_
    with parallel_config("threading"):
        on_threads = search.set_params(n_jobs=4).fit(X, y).cv_results_
    assert on_dask["params"] == on_threads["params"]
    assert on_dask["mean_test_hits"].tolist() == on_threads["mean_test_hits"].tolist()
    assert set(on_dask["mean_test_memory"]) == {77}
    assert os.getpid() not in on_dask["split0_test_process"]

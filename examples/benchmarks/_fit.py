"""Do one piece of work in this process, and print its seconds, scores and peak memory as JSON.

Its name is "grid", or a data set that "alone", "gru" or a number of rows may follow, each after a
colon. The seconds are the processor's on one core, and the clock's on several.
"""

import json
import os
import resource
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from _common import read, read_split
from classification import calibration
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from sklattn import AttentionAutoencoder, AttentionClassifier, AttentionGenerator, baselines
from sklattn import layers as layers  # starts Keras before the clock does
from sklattn.datasets import load_docstrings

data, (name, *options), seed = Path(sys.argv[1]), sys.argv[2].split(":"), int(sys.argv[3])
n_cores, found = len(os.sched_getaffinity(0)), {}


def fit(model, *rows):
    clock = time.process_time if n_cores == 1 else time.perf_counter
    start = clock()
    model.fit(*rows)
    found["seconds"] = clock() - start
    return model


if "gpu-plan" in sys.argv:
    from sklattn._training.prepare import Prepared

    workload = Prepared.workload
    Prepared.workload = lambda *given: replace(workload(*given), on_gpu=True)
if name == "grid":
    docs = load_docstrings(["sklearn", "scipy", "pandas"]).sample(1000, random_state=0)
    networks = {
        "model__linear": [False],
        "model__attention": [True, False],
        "model__rnn_type": ["lstm", "gru"],
        "model__embed_size": [16, 64],
    }
    pipeline = Pipeline([("model", AttentionClassifier(random_state=seed))])
    grid = [{}, networks, {"model": [baselines.tfidf_classifier()]}]
    search = fit(GridSearchCV(pipeline, grid, cv=5, n_jobs=n_cores), docs["title"], docs["label"])
    score = search.cv_results_["mean_test_score"][:-1].mean()
elif name.startswith("cluster"):
    table = read(data, name)
    model = fit(AttentionAutoencoder(random_state=seed), table["text"])
    vectors, labels = model.transform(table["text"]), table["label"]
    clusterers = [KMeans(labels.nunique(), n_init=3, random_state=n) for n in range(4)]
    score = np.mean(
        [normalized_mutual_info_score(labels, k.fit_predict(vectors)) for k in clusterers]
    )
else:
    train, test = read_split(data, name)
    for size in filter(str.isdigit, options):
        train = train.sample(int(size), random_state=seed)
    kind, y = (AttentionGenerator, "title") if "title" in train else (AttentionClassifier, "label")
    model = kind(random_state=seed, rnn_type="gru" if "gru" in options else "lstm")
    fit(model.set_params(linear=False) if "alone" in options else model, train["text"], train[y])
    score = model.score(test["text"], test[y])
    if y == "label":
        found["calibration error"] = calibration(model, test["text"], test[y])["ECE"]
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
print(json.dumps(found | {"score": 100 * score, "GB": peak}))

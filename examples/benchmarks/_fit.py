"""Fit one default model in this process, and print its seconds, score and peak memory as JSON."""

import json
import resource
import sys
from dataclasses import replace
from pathlib import Path

from _common import read, read_split, seconds
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score

from sklattn import AttentionAutoencoder, AttentionClassifier, AttentionGenerator
from sklattn import layers as layers  # starts Keras before the clock does

data, name, seed = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
if "gpu-plan" in sys.argv:
    from sklattn._training.prepare import Prepared

    workload = Prepared.workload
    Prepared.workload = lambda *given: replace(workload(*given), on_gpu=True)
if name.startswith("cluster"):
    table, model = read(data, name), AttentionAutoencoder(random_state=seed)
    taken = seconds(model.fit, table["text"])
    vectors, labels = model.transform(table["text"]), table["label"]
    clusterers = [KMeans(labels.nunique(), n_init=3, random_state=n) for n in range(4)]
    score = (
        sum(normalized_mutual_info_score(labels, k.fit_predict(vectors)) for k in clusterers) / 4
    )
else:
    train, test = read_split(data, name)
    kind, y = (AttentionGenerator, "title") if "title" in train else (AttentionClassifier, "label")
    model = kind(random_state=seed)
    taken = seconds(model.fit, train["text"], train[y])
    score = model.score(test["text"], test[y])
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
print(json.dumps({"seconds": taken, "score": 100 * score, "GB": peak}))

"""NMI of KMeans on the autoencoder's vectors, beside the reference objective and LSA."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from _common import MINILM, arguments, read, report, seconds
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score

from sklattn import AttentionAutoencoder
from sklattn.baselines import lsa

REFERENCE = {"objective": "bag_of_words", "max_length": 30, "embed_size": 50}
OURS: dict[str, dict[str, Any]] = {
    "sklattn": {},
    "no-attention": {"attention": False},
    "minilm-table": {"embeddings": f"hf://{MINILM}"},
    "reference": REFERENCE,
    "reference-no-attention": REFERENCE | {"attention": False},
}


def results(args: Any) -> Iterator[dict[str, Any]]:
    for name in args.models:
        for data_set in args.sets:
            table = read(args.data, f"cluster/{data_set}")
            model = (
                AttentionAutoencoder(random_state=0, **OURS[name])
                if name in OURS
                else lsa(stop_words="english")
            )
            taken = seconds(model.fit, table["text"])
            vectors, labels = model.transform(table["text"]), table["label"].to_numpy()
            found = [
                KMeans(len(set(labels)), n_init=3, random_state=s).fit_predict(vectors)
                for s in (0, 1)
            ]
            row = {"model": name, "set": data_set, "seconds": taken}
            row["NMI"] = 100 * np.mean([normalized_mutual_info_score(labels, c) for c in found])
            yield row


if __name__ == "__main__":
    sets = ["seattle", "gutenberg", "stackoverflow", "searchsnippets"]
    table = report(results(arguments(__doc__, sets=sets, models=[*OURS, "lsa"])), ["model", "set"])
    print(table.groupby("model", sort=False).mean().round(1))

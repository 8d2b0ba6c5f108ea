"""A batch's words as sparse sums of the distinct rows of a table.

Found here, on the host, they spare a step all searching, for which a GPU would have to wait.
"""

import numpy as np

from sklattn._embeddings.table import slot_weights
from sklattn._nn.numpy import ops
from sklattn._nn.spec import Spec


def with_bags(
    inputs: dict[str, np.ndarray], spec: Spec, random: np.random.Generator | None
) -> dict[str, np.ndarray]:
    """Return `inputs` with their slots as sparse matrices. With `random`, some are dropped."""
    inputs, rate = dict(inputs), spec.embedder.feature_dropout
    for table, ending in (("word_table", "words"), ("vector_table", "vectors")):
        used = {}
        for name in [name for name in inputs if name.endswith(ending)]:
            slots = inputs[name]
            weights = slot_weights(ops, inputs[name], name, spec.embedder).ravel()
            places = np.flatnonzero(weights > 0)
            if random and rate and ending == "words":
                places = places[random.random(len(places), np.float32) >= rate]
                weights = weights / np.float32(1 - rate)
            used[name] = places // slots.shape[2], slots.ravel()[places]
            inputs |= {name: slots[..., :1], f"{name}_weights": weights[places]}
        if not used:
            continue
        n_tied = spec.head.n_outputs * (spec.head.tied and ending == "words")
        rows = np.concatenate([own for _, own in used.values()] + [np.arange(n_tied)])
        position = np.zeros(rows.max(initial=0) + 1, np.int32)
        position[rows] = 1
        distinct = inputs[f"{table}_rows"] = np.flatnonzero(position > 0)
        position[distinct] = np.arange(len(distinct))
        inputs |= {f"{n}_cells": np.stack([at, position[own]], 1) for n, (at, own) in used.items()}
    return inputs

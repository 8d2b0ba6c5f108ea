"""Put rows without labels after the labelled ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sklattn._data.dataset import Dataset
from sklattn._data.sample_weight import distinct_rows
from sklattn._data.side_columns import SideColumns, with_column_types
from sklattn._limits import MAX_PSEUDO_LABELS
from sklattn._model.fitted import tokenize
from sklattn._text.corpus import Corpus
from sklattn._text.documents import Documents

#: A word in a greater share of the unlabelled rows than the first is too common to find a class
#: by. The names' other words must be in at least the second share.
_COMMON_SHARE, _LEAST_COVERED = 0.5, 0.15


def with_unlabelled(
    data: Dataset, corpus: Corpus, more: Documents, max_length: int
) -> tuple[Dataset, Corpus]:
    """Return `data` followed by those of `more` rows that are new and not empty, and their corpus.

    Their order is as good as random, and does not depend on the order that they came in.
    """
    own, side = data.documents, None
    if own.side is not None and more.side is not None:
        side = more.side.set_axis(own.side.columns, axis=1)
        side = with_column_types(
            pd.concat([own.side.astype(object), side.astype(object)], ignore_index=True),
            SideColumns.of(own.side),
        )
    both = replace(own, cells=np.vstack([own.cells, more.cells]), side=side)
    joint = tokenize(both, max_length, with_source=corpus.source is not None)
    new = distinct_rows(both, joint)
    new = new[(new >= len(own)) & (~joint.empty[new] | (side is not None))]
    if corpus.source is not None:  # further rows would be encoded for nothing
        new = new[:MAX_PSEUDO_LABELS]
    rows = np.append(np.arange(len(own)), new)
    return replace(data, documents=both[rows]), joint.take(rows)


def require_known_names(corpus: Corpus, targets: np.ndarray, classes: np.ndarray) -> None:
    """Refuse one row a class, unless the unlabelled rows use those rows' words.

    Without pretraining, nothing else links a name to its texts.
    """
    if len(targets) > len(classes):
        return
    holds = corpus.counts().sign()
    names, others = holds[: len(targets)], holds[len(targets) :]
    frequency = others.getnnz(axis=0)
    is_telling = (frequency > 0) & (frequency <= _COMMON_SHARE * others.shape[0])
    unmet = classes[targets[names @ is_telling == 0]]
    covered = np.mean(others @ (is_telling & (names.getnnz(axis=0) == 1)) > 0)
    if len(unmet):
        cause = f"X_unlabeled never uses the words for {unmet[:10].tolist()}"
    elif covered < _LEAST_COVERED:
        cause = f"only {covered:.0%} of the rows of X_unlabeled use a word of just one class"
    else:
        return
    raise ValueError(
        f"X has one row for each class, and {cause}. A model without an encoder knows no other "
        'words for them. Set encoder="hf://sentence-transformers/all-MiniLM-L6-v2", describe '
        "each class in the words that its texts use, or label a few texts of each class."
    )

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


def with_unlabelled(
    data: Dataset, corpus: Corpus, more: Documents, max_length: int
) -> tuple[Dataset, Corpus]:
    """Return `data` followed by those of `more` rows that are new and not empty, and their corpus.

    Their order is as good as random, and does not depend on the order that they came in.
    """
    own, side = data.documents, None
    if own.side is not None and more.side is not None:
        side = more.side.set_axis(own.side.columns, axis=1)
        joined = pd.concat([own.side.astype(object), side.astype(object)], ignore_index=True)
        side = with_column_types(joined, SideColumns.of(own.side))
    both = replace(own, cells=np.vstack([own.cells, more.cells]), side=side)
    joint = tokenize(both, max_length, with_source=corpus.source is not None)
    new = distinct_rows(both, joint)
    new = new[(new >= len(own)) & (~joint.empty[new] | (side is not None))]
    if corpus.source is not None:  # further rows would be encoded for nothing
        new = new[:MAX_PSEUDO_LABELS]
    rows = np.append(np.arange(len(own)), new)
    return replace(data, documents=both[rows]), joint.take(rows)

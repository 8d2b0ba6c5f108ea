"""Training rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from sklattn._text.documents import Documents


@dataclass(frozen=True)
class Dataset:
    """Texts, with their targets as the task has encoded them, and the user's weights.

    Texts past the last target are unlabelled.
    """

    documents: Documents
    targets: Any = None
    weights: Any = None
    #: Where a model has given the labels, each class's probability. The targets are its choices.
    soft: Any = None
    #: If a model has written the last titles, the number of the true ones before them.
    n_true: int | None = None
    #: If the last rows were made up for a student, the number of the real ones before them.
    n_real: int | None = None

    def __getitem__(self, rows: np.ndarray) -> Dataset:
        soft = None if self.soft is None else self.soft[rows]
        return Dataset(self.documents[rows], self.targets[rows], self.weights[rows], soft)

"""Training rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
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
    #: If the last rows were made up for a student, the number of the real ones before them.
    n_real: int | None = None
    #: Each row's place in the user's X.
    places: Any = None
    #: The user's own validation rows.
    validation: "Dataset | None" = None
    #: Gives a model's score on those, or else on the rows at some places.
    score: Callable[[Any, np.ndarray], float] | None = None

    def __getitem__(self, rows: np.ndarray) -> "Dataset":
        names = "documents", "targets", "weights", "soft", "places"
        own = {name: getattr(self, name) for name in names}
        return replace(self, **{name: v[rows] for name, v in own.items() if v is not None})

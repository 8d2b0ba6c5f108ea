"""What a model that scores a text beside the network must provide."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from sklattn._data.dataset import Labelled
from sklattn._spec import Head
from sklattn._text.corpus import Corpus


@dataclass(frozen=True)
class Scorer:
    """Its scores make up `share` of the logits or standardised outputs, before calibration."""

    #: Also the estimator's parameter that asks for it: True, False, or "auto" for where it helps.
    kind: ClassVar[str]
    share: float = field(default=0.0, kw_only=True)

    @classmethod
    def fit(cls, rows: Labelled, head: Head, seed: int) -> Self:
        """Learn the outputs that `head` describes."""
        raise NotImplementedError

    def updated(self, rows: Labelled, head: Head) -> Self:
        """Return a copy that has learned from further `rows`."""
        raise NotImplementedError

    def converted(self, matrix: np.ndarray, shift: np.ndarray) -> Self:
        """Return a copy that gives ``scores @ matrix + shift``."""
        raise NotImplementedError

    def scores(self, corpus: Corpus) -> np.ndarray:
        """Return scores of shape (rows, outputs)."""
        raise NotImplementedError

    def constant(self) -> np.ndarray:
        """Return the part of the scores that `terms` leaves out."""
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        """Return plain data and arrays."""
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Undo `state`."""
        return cls(**state)

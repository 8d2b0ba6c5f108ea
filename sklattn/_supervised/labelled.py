"""The rows of a classifier or a regressor, as its parts learn them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sklattn._text.corpus import Corpus


@dataclass(frozen=True)
class Labelled:
    """Tokenised rows of a classifier or a regressor."""

    corpus: Corpus
    targets: np.ndarray
    weights: np.ndarray
    #: A number for each row, equal for rows of one class or of similar targets.
    strata: np.ndarray
    #: Each row's place among the rows of the fit, and the number of the split that holds it out.
    positions: np.ndarray
    splits: np.ndarray
    are_ids: bool = False
    soft: np.ndarray | None = None

    @property
    def wanted(self) -> np.ndarray:
        """What the predictions should be: the targets, or the probabilities behind them."""
        return self.targets if self.soft is None else self.soft

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: np.ndarray) -> Self:
        arrays = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, corpus=self.corpus.take(rows), **arrays)

    def distinct(self) -> Self:
        """Return each text with each of its targets once. Copies are no further evidence."""
        keys = np.c_[self.corpus.duplicate_groups(), self.targets]
        _, first, groups = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        if len(first) == len(self):
            return self
        weights = np.bincount(groups.ravel(), self.weights) * len(first) / len(self)
        return replace(self[first], weights=weights.astype(self.weights.dtype))

    def sample(self, n_words: float, seed: int) -> np.ndarray:
        """Return rows of about `n_words` running words, among which each stratum has one."""
        order = np.random.default_rng(seed).permutation(len(self))
        kept = np.cumsum(self.corpus.lengths[order]) <= n_words
        kept[np.unique(self.strata[order], return_index=True)[1]] = True
        return np.sort(order[kept])

    def at_most(self, n_words: float, seed: int) -> Self:
        return self if len(self.corpus.codes) <= n_words else self[self.sample(n_words, seed)]

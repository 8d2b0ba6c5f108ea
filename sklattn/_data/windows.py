"""The stretches of long texts that a network trains on.

A stretch costs less than the whole text, and is harder to memorise. A random one would mostly miss
a single sentence that decides the label, so most are placed around a word that says much.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from sklattn._limits import MAX_WORDS
from sklattn._text.corpus import Corpus

#: Words in a stretch: a few sentences on each side of a word, at a fifth of a long review's cost.
_SIZE = 200
#: The share of stretches that are placed at random, so that the network meets all of a text.
_RANDOM_SHARE = 0.3
#: The G statistic that a word must pass. Chance passes it for one word in a thousand.
_CHANCE = 11.0


@dataclass(frozen=True)
class Windows:
    """Draws stretches of `size` words. `cumulative` sums the salience of the corpus's tokens."""

    size: int
    corpus: Corpus
    cumulative: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus, max_length: int, strata: np.ndarray | None) -> Self | None:
        """Return None if every row fits into one stretch.

        A word is salient if it tells the `strata` apart, or without those if few rows hold it.
        """
        size = _SIZE if max_length == MAX_WORDS else max(_SIZE, max_length // 5)
        if corpus.lengths.max() <= size:
            return None
        holds = corpus.counts().sign()
        if strata is None:
            frequency = np.maximum(holds.getnnz(axis=0), 1)
            salience = np.where(frequency > 1, np.log(len(corpus) / frequency), 0)
        else:
            shuffled = np.random.default_rng(0).permutation(strata)
            by_chance = _g_statistic(holds, shuffled) + _CHANCE
            salience = np.maximum(_g_statistic(holds, strata) - by_chance, 0)
        return cls(size, corpus, np.append(0, np.cumsum(salience[corpus.codes] + 1e-4)))

    def starts(self, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Return the first step of a stretch of each of `rows`."""
        offsets, lengths = self.corpus.offsets[rows], self.corpus.lengths[rows]
        drawn = random.uniform(self.cumulative[offsets], self.cumulative[offsets + lengths])
        salient = self.cumulative.searchsorted(drawn, side="right") - 1 - offsets
        is_random = random.random(len(rows)) < _RANDOM_SHARE
        chosen = np.where(is_random, random.integers(lengths), salient)
        margin = self.size // 10  # keeps the word's own sentence in the stretch
        starts = chosen - random.integers(margin, self.size - margin, len(rows))
        return starts.clip(0, np.maximum(lengths - self.size, 0))


def _g_statistic(holds: sparse.csr_matrix, strata: np.ndarray) -> np.ndarray:
    """Return for each word how unevenly the rows that hold it fall among the strata."""
    members = sparse.csr_matrix((np.ones(len(strata)), (strata, np.arange(len(strata)))))
    seen = (members @ holds).tocoo()
    expected = np.bincount(strata)[seen.row] / len(strata) * holds.getnnz(axis=0)[seen.col]
    return 2 * np.bincount(seen.col, seen.data * np.log(seen.data / expected), holds.shape[1])

"""Tokenised rows, stored without padding."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import count

import numpy as np
import pandas as pd
from scipy import sparse

from sklattn._errors import RowError
from sklattn._limits import MAX_WORDS
from sklattn._text.documents import Documents
from sklattn._text.hashes import hash_table, joint_hashes, word_hashes

#: Codes and ids share their first two values.
PAD, UNKNOWN = 0, 1
#: In a title, padding's value stands for the end.
END = PAD
RESERVED = ("<pad>", "<unk>")
#: Their n-grams take about 20 MB.
_WORDS_PER_PART = 100_000


@dataclass(frozen=True)
class Corpus:
    """Rows of words, as codes into the list of distinct words.

    Unlike vocabulary ids, codes keep unknown words apart, which copying and
    character n-grams need. An empty row holds the one code `UNKNOWN`, because
    no network can read a row of no steps.
    """

    words: list[str]
    codes: np.ndarray
    offsets: np.ndarray
    n_truncated: int = 0
    #: A row of features for each row, from its side columns.
    side: sparse.csr_matrix | None = None
    #: The rows as they were written, for an embedder that needs them.
    source: Documents | None = None
    are_characters: bool = False

    @classmethod
    def build(cls, rows: Iterable[list[str]], known: Sequence[str] = RESERVED) -> "Corpus":
        """Encode `rows`. The words in `known` get the first codes."""
        index = defaultdict(count(len(known)).__next__, zip(known, count()))
        codes, offsets = array("i"), array("q", [0])
        for row in rows:
            codes.extend(map(index.__getitem__, row) if row else [UNKNOWN])
            offsets.append(len(codes))
        return cls(list(index), np.asarray(codes), np.asarray(offsets))

    @classmethod
    def of(cls, documents: Documents, max_length: int, known: Sequence[str] = RESERVED) -> "Corpus":
        """Encode `documents`, and count those that are cut. `MAX_WORDS` cuts none, but refuses."""
        n_truncated = 0

        def rows() -> Iterator[list[str]]:
            nonlocal n_truncated
            for row, (words, is_cut) in enumerate(documents.cut_words(max_length)):
                if is_cut and max_length == MAX_WORDS:
                    raise RowError(
                        row,
                        f"is past the limit of {MAX_WORDS:,} words for one text. Split it, or fit "
                        "with a max_length to read only the start of long texts.",
                    )
                n_truncated += is_cut
                yield words

        corpus = cls.build(rows(), known)
        return replace(corpus, n_truncated=n_truncated, are_characters=documents.are_characters)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> np.ndarray:
        """Steps in each row, at least 1."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def rows(self) -> np.ndarray:
        """The row of each token."""
        return np.arange(len(self)).repeat(self.lengths)

    @property
    def steps(self) -> np.ndarray:
        """Each token's place in its row."""
        return np.arange(len(self.codes)) - self.offsets[:-1].repeat(self.lengths)

    @cached_property
    def hash_table(self) -> np.ndarray:
        """For each code, the hashes of its word and of its character n-grams."""
        return hash_table(self.words)

    @property
    def hashes(self) -> np.ndarray:
        """A hash of each code's word."""
        return self.hash_table[:, 0].astype(np.int64)

    def character_ngrams(self, n: int) -> np.ndarray:
        """Return a hash of the `n` characters that end at each token, in small letters."""
        hashes = word_hashes([word.lower() for word in self.words])[self.codes]
        earlier = (np.where(self.steps >= k, np.roll(hashes, k), 1) for k in range(n))
        return reduce(joint_hashes, earlier)

    @property
    def empty(self) -> np.ndarray:
        """Whether each row had no word."""
        return self.codes[self.offsets[:-1]] == UNKNOWN

    def padded(self, rows: np.ndarray, width: int, starts: np.ndarray | None = None) -> np.ndarray:
        """Return the codes of `rows`, from their `starts` on, as a matrix of `width` columns."""
        if starts is None and len(self) == len(rows) == 1 and width == len(self.codes):
            return self.codes[None]
        steps = np.arange(width) if starts is None else starts[:, None] + np.arange(width)
        mask = steps < self.lengths[rows, None]
        return np.where(mask, self.codes.take(self.offsets[rows, None] + steps, mode="clip"), PAD)

    def take(self, rows: np.ndarray) -> "Corpus":
        """Return what `build` would have made of `rows` alone."""
        lengths, reserved = self.lengths[rows], np.arange(len(RESERVED))
        offsets = np.append(0, np.cumsum(lengths))
        tokens = np.arange(offsets[-1]) + (self.offsets[rows] - offsets[:-1]).repeat(lengths)
        codes, old = pd.factorize(np.append(reserved, self.codes[tokens]))
        return Corpus(
            [self.words[code] for code in old.tolist()],
            codes[len(reserved) :].astype(np.int32),
            offsets,
            -(-self.n_truncated * len(rows) // len(self)),
            None if self.side is None else self.side[rows],
            None if self.source is None else self.source[rows],
            self.are_characters,
        )

    def parts(self, n_words: int = _WORDS_PER_PART) -> "Iterator[tuple[np.ndarray, Corpus]]":
        """Yield runs of rows, and their corpus, that are small enough to work on at once."""
        if len(self.codes) <= n_words:
            yield np.arange(len(self)), self
            return
        ends = np.flatnonzero(np.diff(self.offsets[:-1] // n_words)) + 1
        for rows in np.split(np.arange(len(self)), ends):
            yield rows, self.take(rows) if len(ends) else self

    def recoded(self, known: Sequence[str]) -> "Corpus":
        """Return the same rows, with the first codes for the words in `known`."""
        index = {word: code for code, word in enumerate(known)}
        codes = np.array([index.setdefault(word, len(index)) for word in self.words], np.int32)
        return replace(self, words=list(index), codes=codes[self.codes])

    def counts(self) -> sparse.csr_matrix:
        """Return how often each row holds each code."""
        ones = (self.codes > UNKNOWN).astype(np.float32)
        shape = len(self), len(self.words)
        counts = sparse.csr_matrix((ones, self.codes, self.offsets), shape, copy=True)
        counts.sum_duplicates()
        counts.eliminate_zeros()
        return counts

    def document_frequency(self) -> np.ndarray:
        return np.bincount(self.counts().indices, minlength=len(self.words))

    def distinct(self) -> "Corpus":
        """Return the first of each set of equal rows, with the same codes."""
        first = np.unique(self.duplicate_groups(), return_index=True)[1]
        return self if len(first) == len(self) else self.take(first).recoded(self.words)

    def digests(self) -> np.ndarray:
        """Return 64 bits for each row, which depend on its words alone."""
        words = pd.util.hash_array(np.array(self.words, dtype=object), categorize=False)
        tokens = pd.util.hash_array(words[self.codes] + self.steps.astype(np.uint64))
        return np.add.reduceat(tokens, self.offsets[:-1])

    def duplicate_groups(self) -> np.ndarray:
        """Return one number per row, equal for rows of the same words and side features."""
        groups: dict[bytes, int] = {}
        rows = np.split(self.codes, self.offsets[1:-1])
        keys = [row.tobytes() for row in rows]
        if self.side is not None:
            keys = [key + own for key, own in zip(keys, rows_as_bytes(self.side), strict=True)]
        return np.array([groups.setdefault(key, len(groups)) for key in keys])


def rows_as_bytes(matrix: sparse.csr_matrix) -> np.ndarray:
    """Return bytes for each row of `matrix`, which equal rows share."""
    matrix = matrix.sorted_indices()
    entries = np.split(np.c_[matrix.indices, matrix.data], matrix.indptr[1:-1])
    return np.array([own.tobytes() for own in entries], dtype=object)

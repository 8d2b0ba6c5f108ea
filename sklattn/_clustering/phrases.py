"""Runs of up to four words that no punctuation parts, and the rows that hold them."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from sklattn._text.corpus import PAD, RESERVED, Corpus
from sklattn._text.words import fold, has_unspaced_script, is_wordlike
from sklattn._text.written_words import usual_spelling, written_spans

#: Longer phrases seldom recur, and would not fit a label.
LONGEST = 4
#: The code of punctuation and of a row's end, and of a short phrase's unused places.
BREAK = PAD
#: Joins a row's columns, so that no phrase runs from one into the next.
BETWEEN_COLUMNS = " | "
_INSIDE_A_WORD = re.compile(r"(?<=[^\W_])[-\u2010./&](?=[^\W_])|(?<=\b[A-Z]) (?=[A-Z]\b)")
_ENTITY = re.compile(r"&#?\w+;")
_MARKUP = re.compile(
    r"<(style|script)\b[^<]*</\1>|</?[a-z][\w:-]*(\s[^<>]*)?/?>|<!--[^<]*-->|https?://[^\s<>]+",
    re.I,
)
#: A word is bound to its neighbour if it has that same one in this share of its uses.
_BOUND = 0.7
#: Two words that stand together this often are a term.
_TERM_USES = 3
#: Uses of a phrase that are enough to find its usual spelling.
_SPELLINGS = 50


def without_markup(text: str) -> str:
    """Return `text` as a browser shows it, without addresses. A tag ends a phrase."""
    if "<" not in text and "&" not in text and "://" not in text:
        return text
    plain = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text.replace("&amp;", "&"))
    return _MARKUP.sub("\n", plain)


def _spans(text: str) -> list[tuple[int, int]]:
    """Return where the words stand. "sci-fi" and "N Y" are one. An empty span marks a break."""
    spans = written_spans(text)
    unspaced = not text.isascii() and has_unspaced_script(text)
    if not unspaced and (joints := {mark.start() for mark in _INSIDE_A_WORD.finditer(text)}):
        joined: list[tuple[int, int]] = []
        for start, end in spans:
            if joined and (start in joints or start - 1 in joints):
                start = joined.pop()[0]
            joined.append((start, end))
        spans = joined
    if unspaced or "\n" in text:
        gaps = [(a, b) for (_, a), (b, _) in pairwise(spans) if a < b]

        def is_break(a: int, b: int) -> bool:
            return "\n" in text[a:b] or all(map(has_unspaced_script, (text[a - 1], text[b])))

        breaks = [(a, a) for a, b in gaps if is_break(a, b)]
        spans = sorted(spans + breaks)
    return [*spans, (len(text), len(text))]


class Wording:
    """Texts as folded words."""

    def __init__(self, texts: Sequence[str], stop_words: frozenset[str] = frozenset()) -> None:
        written = Corpus.build([text[a:b] for a, b in _spans(text)] for text in texts)
        folded = [fold(word) if is_wordlike(word) else RESERVED[BREAK] for word in written.words]
        codes, words = pd.factorize(np.array(folded, dtype=object))
        self.texts, self.is_stop_word = texts, np.array([word in stop_words for word in words])
        self.corpus = Corpus(list(words), codes.astype(np.int32)[written.codes], written.offsets)
        is_lower = np.array(list(map(str.islower, written.words)))[written.codes]
        #: Whether each word is as short as "of", and mostly in small letters, unlike "New".
        self._is_small = np.bincount(self.corpus.codes, is_lower - 0.5, len(words)) > 0
        self._is_small &= [len(word) <= 3 for word in words]

    @cached_property
    def leads_on(self) -> np.ndarray:
        """Whether each word hardly ever comes before a break, like "of" and "the"."""
        codes, size = self.corpus.codes, len(self.corpus.words)
        counts = np.bincount(codes, minlength=size)[1:]
        closes = np.bincount(codes[:-1][codes[1:] == BREAK], minlength=size)[1:]
        expected = counts * closes.sum() / max(counts.sum(), 1)
        return np.append(False, (expected >= 4) & (closes < 0.15 * expected))

    @cached_property
    def _pairs(self) -> sparse.csr_matrix:
        """How often each word comes before each other one, if neither is a break or empty."""
        codes, size = self.corpus.codes, len(self.corpus.words)
        is_empty = self.is_stop_word | (self.leads_on & self._is_small)
        has_content = (codes != BREAK) & ~is_empty[codes]
        kept = has_content[:-1] & has_content[1:]
        entries = np.ones(kept.sum()), (codes[:-1][kept], codes[1:][kept])
        return sparse.csr_matrix(entries, (size, size))

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.bincount(self.corpus.codes, minlength=len(self.corpus.words))

    @cached_property
    def bound(self) -> tuple[np.ndarray, np.ndarray]:
        """Whether each word is bound to one before it, as "States" is, and to one after it."""
        before, after = (self._pairs.max(axis=axis).toarray().ravel() for axis in (0, 1))
        least = np.maximum(_BOUND * self._counts, _TERM_USES)
        return before >= least, after >= least

    def continues_a_term(self, rows: np.ndarray, steps: np.ndarray) -> bool:
        """Return whether the word at those places mostly does, as in "Social aspects"."""
        places, codes = self.corpus.offsets[rows] + steps, self.corpus.codes
        return bool(np.mean(self._pairs[codes[places - 1], codes[places]] >= _TERM_USES) >= _BOUND)

    def indices(self, phrase: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the row and the step at which each use of `phrase` starts."""
        codes, offsets = self.corpus.codes, self.corpus.offsets
        starts = np.flatnonzero(codes == phrase[0])
        for step, code in enumerate(phrase[phrase != BREAK]):
            starts = starts[codes[starts + step] == code]
        rows = np.searchsorted(offsets, starts, side="right") - 1
        return rows, starts - offsets[rows]

    def spelling(self, phrase: np.ndarray, rows: np.ndarray, steps: np.ndarray) -> str:
        """Return how `phrase` is most often written at those places."""
        stride, length, found = -(-len(rows) // _SPELLINGS), np.count_nonzero(phrase), []
        for row, step in zip(rows[::stride], steps[::stride], strict=True):
            spans = _spans(self.texts[row])[step : step + length]
            found.append(" ".join(self.texts[row][spans[0][0] : spans[-1][1]].split()))
        return usual_spelling(found)


@dataclass(frozen=True)
class Phrases:
    """The phrases of some rows. Each single word's number is its code."""

    #: The words' codes, with a column for each place.
    codes: np.ndarray
    #: Whether each of the rows holds each phrase.
    holds: sparse.csr_matrix

    @classmethod
    def of(cls, corpus: Corpus, rows: np.ndarray) -> "Phrases":
        """Find the words of `rows`, and the longer phrases that they use more than once."""
        chosen = np.zeros(len(corpus), bool)
        chosen[rows] = True
        words = corpus.codes[chosen.repeat(corpus.lengths)].astype(np.int64)
        row_of = np.arange(len(rows)).repeat(corpus.lengths[rows])
        n_words, starts = len(corpus.words), np.flatnonzero(words != BREAK)
        codes = np.pad(np.arange(n_words)[:, None], ((0, 0), (0, LONGEST - 1)))
        numbers = words[starts]
        uses = [(row_of[starts], numbers)]
        for step in range(1, LONGEST):
            following = words[starts + step]
            extended = numbers * n_words + following
            keys, which, counts = np.unique(extended, return_inverse=True, return_counts=True)
            kept = (counts > 1) & (keys % n_words != BREAK)
            longer = codes[keys[kept] // n_words]
            longer[:, step] = keys[kept] % n_words
            starts = starts[kept[which]]
            numbers = (len(codes) + np.cumsum(kept) - 1)[which[kept[which]]]
            codes = np.vstack([codes, longer])
            uses.append((row_of[starts], numbers))
        indices = np.hstack(uses)
        entries = np.ones(indices.shape[1], bool), indices
        holds = sparse.csr_matrix(entries, (len(rows), len(codes)))
        return cls(codes, holds)

    def count(self, inside: np.ndarray) -> np.ndarray:
        """Return how many of the rows marked in `inside` hold each phrase."""
        return np.bincount(self.holds[inside].indices, minlength=len(self.codes))

"""Texts that are made up from real ones, for a teacher to answer for (Tang et al. 2019).

Each row's come from a random stream of its own. So a second fit on some more rows makes mostly the
same texts, whose states the encoder has kept.
"""

from collections.abc import Mapping
from typing import NamedTuple
from zlib import crc32

import numpy as np

from sklattn._text.documents import Documents
from sklattn._text.words import split_words, without_overlaps, word_spans

#: MiniLM reads this many running words in about two minutes of one core.
_WORDS = 250_000
#: The mean row gives no more texts than this, as further ones would be too alike.
_MOST_PER_ROW = 20
#: A row gives more texts by this power of the rarity of its class.
_RARITY_POWER = 0.75
#: How often a text is one row's start and another's end, and how often a stretch of one row.
_JOINED, _STRETCH = 0.3, 0.2
#: One of these is the chance, for each word of a text, that a word like it takes its place.
_CHANCES = 0.1, 0.25, 0.5


class Substitutes(NamedTuple):
    """The words that may stand for a word, and what its chance of that is multiplied by."""

    words: list[str]
    factor: float


class _Word(NamedTuple):
    gap: str
    spelling: str
    folded: str


def make_up(
    documents: Documents, strata: np.ndarray, substitutes: Mapping[str, Substitutes], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells of new rows, and the row of `documents` that each one started from."""
    keys = np.array([crc32(ascii(text).encode()) for text in documents.joined()])
    ring, counts = np.argsort(keys, kind="stable"), _counts(documents, strata)
    ring_keys, made, sources = keys[ring], [], []
    for row, key in enumerate(keys.tolist()):
        random = np.random.default_rng([seed, key])
        n_texts = int(counts[row] + random.random())
        own = list(map(_words, documents.cells[row])) if n_texts else []
        for stream in random.spawn(n_texts):
            other = ring[ring_keys.searchsorted(stream.integers(2**32)) % len(ring)]
            columns = zip(own, documents.cells[other], strict=True)
            made.append([_varied(*pair, substitutes, stream) for pair in columns])
            sources.append(row)
    # Equal rows have made equal texts.
    distinct = dict(zip(map(tuple, made), sources, strict=True))
    cells = np.array(list(distinct), dtype=object).reshape(len(distinct), documents.cells.shape[1])
    return cells, np.array(list(distinct.values()), dtype=int)


def _counts(documents: Documents, strata: np.ndarray) -> np.ndarray:
    """Return how many texts each row should give."""
    lengths = np.array([len(words) for words in documents.words()])
    shares = np.bincount(strata)[strata] ** -_RARITY_POWER * (lengths > 0)
    if not shares.any():
        return shares
    return shares * min(_WORDS / (shares @ lengths), _MOST_PER_ROW / shares.mean())


def _words(text: str) -> list[_Word]:
    found, done = [], 0
    offsets = without_overlaps(word_spans(text))
    for (start, end), folded in zip(offsets, split_words(text), strict=True):
        found.append(_Word(text[done:start] if done else " ", text[start:end], folded))
        done = end
    return found


def _varied(
    words: list[_Word],
    other: str,
    substitutes: Mapping[str, Substitutes],
    random: np.random.Generator,
) -> str:
    kind, first, second = random.random(3)
    if kind < _JOINED:
        ending = _words(other)
        start, longest = words[: 1 + int(first * len(words))], max(len(words), len(ending))
        words = start + ending[max(int(second * len(ending)), len(ending) + len(start) - longest) :]
    elif kind < _JOINED + _STRETCH and len(words) > 3:
        length = 3 + int(first * (len(words) - 3))
        words = words[int(second * (len(words) - length + 1)) :][:length]
    chance, written = random.choice(_CHANCES), []
    for word, (draw, which) in zip(words, random.random((len(words), 2)), strict=True):
        spelling, own = word.spelling, substitutes.get(word.folded)
        if own and draw < chance * own.factor:
            spelling = own.words[int(which * len(own.words))]
            spelling = spelling.capitalize() if word.spelling.istitle() else spelling
        written += [word.gap, spelling]
    return "".join(written).strip()

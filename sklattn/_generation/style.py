"""What titles do not do, as learned from titles: the words they never end on, and repeats."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from sklattn._text.clauses import CLAUSE_ENDS
from sklattn._text.corpus import UNKNOWN, Corpus
from sklattn._text.words import is_wordlike

#: Each opening mark's closing one. Folding has made curly quotes straight.
CLOSERS = dict(zip("([{\"'«‹„「『【《〈〔", ')]}"\'»›"」』】》〉〕', strict=True))  # noqa: RUF001
#: A word that comes again within this many tokens is a stutter, as in "methods and methods".
NEAR = 2

#: A rule needs this many uses of a word, and tolerates this share of typos and cut titles.
_ENOUGH_USES, _ALMOST_NEVER = 12, 0.015
_CLAUSE_ENDS = CLAUSE_ENDS | {";"}


def is_punctuation(word: str) -> bool:
    """Return whether `word` is a punctuation mark."""
    return not is_wordlike(word) and unicodedata.category(word[0]).startswith("P")


def learn_style(
    sources: Corpus, titles: Corpus, is_shared: np.ndarray, earlier: dict[str, Any] | None
) -> dict[str, Any]:
    """Return the style of `titles`, whose codes extend those of `sources`.

    ``dangling`` lists the words that titles do not end on, ``closing`` the marks that they do
    end on, and ``doubled`` the words that come again at once. ``repeats`` says that many titles
    stutter. What is known from `earlier` titles stays, unless these contradict it.
    Only a word that `is_shared` among several rows is listed.
    """
    words, size = np.array(titles.words, dtype=object), len(titles.words)
    uses = np.bincount(titles.codes, minlength=size)
    ends = np.bincount(titles.codes[titles.offsets[1:] - 1], minlength=size)
    seldom = ends <= _ALMOST_NEVER * uses
    # Of a word that few titles hold, the sources tell whether it can end a clause.
    dangling = (seldom & (uses >= _ENOUGH_USES)) | ((ends == 0) & _leads_on(sources, size))
    again = np.zeros(len(titles.codes), dtype=bool)
    for gap in range(1, NEAR + 1):
        again[gap:] |= (titles.codes[gap:] == titles.codes[:-gap]) & (titles.steps[gap:] >= gap)
    wordlike = np.array([is_wordlike(word) for word in words]) & (np.arange(size) > UNKNOWN)
    again &= (wordlike & ~dangling)[titles.codes]
    doubles = np.bincount(titles.codes[again], minlength=size)
    style = {
        "dangling": set(words[is_shared & dangling & wordlike]),
        "closing": set(words[is_shared & ~seldom & ~wordlike]),
        "doubled": set(words[is_shared & (doubles > np.maximum(1, _ALMOST_NEVER * uses))]),
    }
    repeats = bool(len(np.unique(titles.rows[again])) > 0.05 * len(titles))
    if earlier:
        style["dangling"] |= set(earlier["dangling"]) - set(words[~seldom & (ends > 1)])
        style |= {name: style[name] | set(earlier[name]) for name in ("closing", "doubled")}
    return {name: sorted(found) for name, found in style.items()} | {"repeats": repeats}


def closes_clause(sources: Corpus) -> np.ndarray:
    """Return whether each token is the last of its row, or stands before a comma or a stop."""
    marks = [code for code, word in enumerate(sources.words) if word in _CLAUSE_ENDS]
    closes = np.append(np.isin(sources.codes[1:], marks), True)
    closes[sources.offsets[1:] - 1] = True
    return closes


def _leads_on(sources: Corpus, size: int) -> np.ndarray:
    codes, closes = sources.codes, closes_clause(sources)
    expected = np.bincount(codes, minlength=size) * closes.mean()
    return (expected >= 3) & (np.bincount(codes[closes], minlength=size) <= 0.05 * expected)


def open_marks(words: Sequence[str]) -> list[str]:
    """Return the marks that would close what `words` leave open, the innermost last."""
    due: list[str] = []
    for index, word in enumerate(words):
        if due and word == due[-1]:
            due.pop()
        elif word in CLOSERS and not (
            word == "'" and index and _takes_apostrophe(words[index - 1])
        ):
            due.append(CLOSERS[word])
    return due


def _takes_apostrophe(word: str) -> bool:
    """Return whether a ' after `word` may be no quote, as in "users' data" and "5' end"."""
    return word[-1] == "s" or word[-1].isdigit()

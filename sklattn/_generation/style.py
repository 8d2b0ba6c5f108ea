"""What titles do not do: end on some words, or leave a bracket open."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sklattn._text.clauses import CLAUSE_ENDS
from sklattn._text.corpus import UNKNOWN, Corpus
from sklattn._text.words import is_wordlike

#: Each opening mark's closing one. Folding has made curly quotes straight.
CLOSERS = dict(zip("([{\"'«‹„「『【《〈〔", ')]}"\'»›"」』】》〉〕', strict=True))  # noqa: RUF001
#: What a join may cost, which `search.phrases` explains. With None, titles are written freely.
JOIN_COSTS = 7.0, 2.0, None

#: If the sources hold less of the titles' words, titles are no copies.
_COPIED_SHARE = 0.25
#: A rule needs this many uses of a word, and tolerates this share of typos and cut titles.
_ENOUGH_USES, _ALMOST_NEVER = 12, 0.015
#: Titles shun a word if they use it at most this often, as a share of how often sources do.
_SHUNNED = 0.2
#: A longer word's last letters stand for it, as "ive" does for "effective".
_ENDING, _LONG_WORD = 3, 6
#: A word seldom ends a clause if chance would put it there this often, and it has this share.
_EXPECTED_ENDS, _SELDOM = 4, 0.3
_CLAUSE_ENDS = CLAUSE_ENDS | {";"}


def is_punctuation(word: str) -> bool:
    return not is_wordlike(word) and unicodedata.category(word[0]).startswith("P")


def ending(word: str) -> str:
    """Return the last letters of a long word, after a hyphen, and nothing for another word."""
    return f"-{word[-_ENDING:]}" if len(word) >= _LONG_WORD and word[-_ENDING:].isalpha() else ""


def learn_style(
    sources: Corpus, titles: Corpus, is_shared: np.ndarray, earlier: dict[str, Any] | None
) -> dict[str, Any]:
    """Return the style of `titles`, whose codes extend those of `sources`.

    ``dangling`` lists the words that titles do not end on, and ``closing`` the marks that they do
    end on. ``seldom_last`` lists the words and the endings that seldom end a clause of the
    sources. What is known from `earlier` titles stays, unless these contradict it.
    Only a word that `is_shared` among several rows is listed.
    """
    words, size = np.array(titles.words, dtype=object), len(titles.words)
    uses = np.bincount(titles.codes, minlength=size)
    wordlike = np.array([is_wordlike(word) for word in words]) & (np.arange(size) > UNKNOWN)
    # A title ends on its last word, and on the last of the marks that may follow it.
    last = titles.offsets[1:] - 1
    last_word = np.maximum.accumulate(np.arange(len(titles.codes)) * wordlike[titles.codes])[last]
    ends = np.bincount(titles.codes[np.union1d(last, last_word)], minlength=size)
    seldom = ends <= _ALMOST_NEVER * uses
    # Of a word that few titles hold, the sources tell whether it can end a clause.
    seldom_last = _seldom_last(sources, words, is_shared & wordlike) - set(words[ends > 1])
    expected = np.bincount(sources.codes, minlength=size) * len(titles.codes) / len(sources.codes)
    is_shunned = (uses <= _SHUNNED * expected) & [word in seldom_last for word in words]
    dangling = (seldom & (uses >= _ENOUGH_USES)) | is_shunned
    style = {
        "dangling": set(words[is_shared & dangling & wordlike]),
        "closing": set(words[is_shared & ~seldom & ~wordlike]),
        "seldom_last": seldom_last,
    }
    if earlier:
        style["dangling"] |= set(earlier["dangling"]) - set(words[~seldom & (ends > 1)])
        style["seldom_last"] |= set(earlier["seldom_last"]) - set(words[ends > 1])
        style["closing"] |= set(earlier["closing"])
    return {name: sorted(found) for name, found in style.items()}


def are_copies(sources: Corpus, titles: Corpus) -> bool:
    """Return whether `titles`, whose codes extend those of `sources`, take many words from them."""
    in_titles, in_sources = titles.counts(), sources.counts().sign()
    in_sources.resize(in_titles.shape)
    wordlike = np.array(list(map(is_wordlike, titles.words)))
    copied = np.sum(in_titles.multiply(in_sources) @ wordlike)
    return bool(copied >= _COPIED_SHARE * np.sum(in_titles @ wordlike))


def _closes_clause(sources: Corpus) -> np.ndarray:
    """Return whether each token is the last of its row, or stands before a comma or a stop."""
    marks = [code for code, word in enumerate(sources.words) if word in _CLAUSE_ENDS]
    closes = np.append(np.isin(sources.codes[1:], marks), True)
    closes[sources.offsets[1:] - 1] = True
    return closes


def _seldom_last(sources: Corpus, words: np.ndarray, may_be_listed: np.ndarray) -> set[str]:
    closes = _closes_clause(sources)

    def are_seldom(kinds: np.ndarray, n_kinds: int) -> np.ndarray:
        expected = np.bincount(kinds, minlength=n_kinds) * closes.mean()
        found = np.bincount(kinds[closes], minlength=n_kinds)
        return (expected >= _EXPECTED_ENDS) & (found <= _SELDOM * expected)

    of_word, endings = pd.factorize(np.array(list(map(ending, words)), dtype=object))
    has_many_words = (np.bincount(of_word, may_be_listed) >= 3) & (endings != "")
    rare_endings = endings[has_many_words & are_seldom(of_word[sources.codes], len(endings))]
    return {*words[may_be_listed & are_seldom(sources.codes, len(words))], *rare_endings}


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

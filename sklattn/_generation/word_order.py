"""What the training texts never do: pairs of words that they avoid, and places where they go on.

A decoder sees too few titles to learn this for rare words, while the sources are far longer.
"""

from typing import Any

import numpy as np
import pandas as pd

from sklattn._generation.style import closes_clause
from sklattn._text.corpus import Corpus

#: A word such as "whether" is followed by more than this many tokens of its clause.
SHORT_CLAUSE = 2
#: A longer word's last letters stand for it, as "ive" does for "effective".
_ENDING, _LONG_WORD = 3, 6
#: The pairs are those that start with one of this many of the commonest function words.
_N_LEADERS = 12
#: Something counts as absent if chance would give it this often, and it has at most this share.
_SELDOM_LAST, _NEVER_NEAR_LAST = (4, 0.3), (5, 0.1)
_NEVER_BEFORE, _NEVER_BEFORE_LETTER = (3, 0.03), (15, 0.15)


def ending(word: str) -> str:
    """Return the last letters of a long word, after a hyphen, and nothing for another word."""
    return f"-{word[-_ENDING:]}" if len(word) >= _LONG_WORD and word[-_ENDING:].isalpha() else ""


def learn_word_order(
    sources: Corpus, titles: Corpus, is_shared: np.ndarray, dangling: list[str]
) -> dict[str, Any]:
    """Return the rules, for `titles` whose codes extend those of `sources`.

    ``seldom_last`` lists the words and the endings that seldom end a clause, and ``open_clauses``
    the words that never stand near the end of one. For some of the `dangling` words,
    ``never_before`` lists the words that never follow it, and ``never_before_letters`` the first
    letters that never do, as after "a" and "an". Only a word that `is_shared` is listed.
    """
    words = np.array(titles.words, dtype=object)
    codes = np.append(sources.codes, titles.codes)
    is_title_end = np.zeros(len(titles.codes), dtype=bool)
    is_title_end[titles.offsets[1:] - 1] = True
    is_last = np.append(closes_clause(sources), is_title_end)
    is_near_last = np.any([np.roll(is_last, -gap) for gap in range(SHORT_CLAUSE + 1)], axis=0)
    is_word = is_shared & [word.isalpha() for word in words]

    of_word, endings = pd.factorize(np.array(list(map(ending, words)), dtype=object))
    has_many_words = (np.bincount(of_word, is_word) >= 3) & (endings != "")
    ends_titles = np.bincount(titles.codes[is_title_end], minlength=len(words)) > 1
    seldom_last = [
        *words[is_word & ~ends_titles & _is_absent(codes, is_last, len(words), _SELDOM_LAST)],
        *endings[has_many_words & _is_absent(of_word[codes], is_last, len(endings), _SELDOM_LAST)],
    ]
    open_clauses = words[is_word & _is_absent(codes, is_near_last, len(words), _NEVER_NEAR_LAST)]

    is_leader = np.isin(words, dangling) & (titles.document_frequency() > 0.005 * len(titles))
    uses = np.where(is_leader, np.bincount(codes, minlength=len(words)), 0)
    initial, letters = pd.factorize(np.array([word[0] for word in words], dtype=object))
    is_letter = np.bincount(initial, is_word) >= 3
    is_content = (is_word & ~np.isin(words, dangling))[codes]
    before, before_letters = {}, {}
    for leader in np.argsort(-uses, kind="stable")[: min(_N_LEADERS, np.count_nonzero(uses))]:
        follows = np.append(False, codes[:-1] == leader)
        never = is_word & _is_absent(codes, follows, len(words), _NEVER_BEFORE)
        before[words[leader]] = sorted(words[never])
        never = _is_absent(
            initial[codes[is_content]], follows[is_content], len(letters), _NEVER_BEFORE_LETTER
        )
        before_letters[words[leader]] = sorted(letters[is_letter & never])
    return {
        "seldom_last": sorted(seldom_last),
        "open_clauses": sorted(open_clauses),
        "never_before": before,
        "never_before_letters": before_letters,
    }


def _is_absent(
    kinds: np.ndarray, event: np.ndarray, n_kinds: int, bounds: tuple[float, float]
) -> np.ndarray:
    """Return for each kind of token whether the `event` is far rarer there than by chance."""
    expected = np.bincount(kinds, minlength=n_kinds) * event.sum() / max(len(event), 1)
    found = np.bincount(kinds[event], minlength=n_kinds)
    return (expected >= bounds[0]) & (found <= bounds[1] * expected)

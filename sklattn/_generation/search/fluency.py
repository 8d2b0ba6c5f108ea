"""Makes a title less likely where it breaks the word order of the training texts.

Whatever a row's own source does is allowed, and nothing is ruled out.
"""

from typing import Any

import numpy as np

from sklattn._generation.word_order import SHORT_CLAUSE, ending
from sklattn._text.corpus import END

#: The probability of a token that breaks a rule is multiplied by this.
_PENALTY = np.float32(0.02)
#: The same for an end inside a phrase of the source. True titles do end so at times.
_MILD_PENALTY = np.float32(0.2)
_FULL_STOPS = (".", "。")


class WordOrder:
    """What `learn_word_order` has found, for each of `words`.

    The methods change `p` (rows, beams, tokens) in place, for `titles` (rows, beams, steps) of
    codes. Each row's tokens stand for its `codes`, and its source has the tokens `sources`.
    """

    def __init__(self, rules: dict[str, Any], words: list[str], dangles: np.ndarray) -> None:
        seldom_last, open_clauses = set(rules["seldom_last"]), set(rules["open_clauses"])
        self._seldom_last = np.array([w in seldom_last or ending(w) in seldom_last for w in words])
        self._opens_clause = np.array([word in open_clauses for word in words])
        self._dangles = dangles
        #: What may follow a whole noun phrase: a mark, or a word that leads on, such as a verb.
        self._is_boundary = dangles | self._seldom_last | [not w[-1].isalnum() for w in words]
        self._is_full_stop = np.array([word in _FULL_STOPS for word in words])
        #: For each code its row of `_avoided`, which is 0 for a word that avoids nothing.
        numbers = {leader: number for number, leader in enumerate(rules["never_before"], 1)}
        self._leaders = np.array([numbers.get(word, 0) for word in words])
        self._avoided = np.zeros((len(numbers) + 1, len(words)), dtype=bool)
        codes, initials = {word: code for code, word in enumerate(words)}, np.array(words, "U1")
        for leader, number in numbers.items():
            has_letter = np.isin(initials, rules["never_before_letters"][leader])
            self._avoided[number] = has_letter & ~dangles
            listed = [codes[word] for word in rules["never_before"][leader] if word in codes]
            self._avoided[number, listed] = True

    def apply(
        self, p: np.ndarray, codes: np.ndarray, sources: np.ndarray, titles: np.ndarray
    ) -> None:
        """Apply all the rules."""
        if titles.shape[2]:
            self._avoid_pairs(p, codes, sources, titles[..., -1])
            self._avoid_early_ends(p, codes, sources, titles)

    def _avoid_pairs(
        self, p: np.ndarray, codes: np.ndarray, sources: np.ndarray, last: np.ndarray
    ) -> None:
        at, beam = np.nonzero(self._leaders[last])
        avoided = self._avoided[self._leaders[last[at, beam], None], codes[at]]
        before = np.take_along_axis(codes, sources[:, :-1], axis=1)
        which, step = np.nonzero(before[at] == last[at, beam, None])
        avoided[which, sources[at[which], step + 1]] = False
        p[at, beam] *= np.where(avoided, _PENALTY, 1)

    def _avoid_early_ends(
        self, p: np.ndarray, codes: np.ndarray, sources: np.ndarray, titles: np.ndarray
    ) -> None:
        last, source = titles[..., -1], np.take_along_axis(codes, sources, axis=1)
        is_before_boundary = self._is_boundary[np.pad(source[:, 1:], ((0, 0), (0, 1)))]
        is_last = source[:, None] == last[..., None]
        may_end = (is_last & is_before_boundary[:, None]).any(axis=2)
        is_early = self._dangles[last] | (self._seldom_last[last] & ~may_end)
        is_early |= self._opens_clause[titles[..., -SHORT_CLAUSE - 1 :]].any(axis=2)
        is_inside_phrase = is_last.any(axis=2) & ~may_end
        factors = np.select([is_early, is_inside_phrase], [_PENALTY, _MILD_PENALTY], 1)
        p[..., END] *= factors
        at, token = np.nonzero(self._is_full_stop[codes])
        p[at, :, token] *= factors[at]

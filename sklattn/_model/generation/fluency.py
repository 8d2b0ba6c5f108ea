"""Makes a title less likely where it breaks the word order of the training texts.

Whatever a row's own source does is allowed, and nothing is ruled out.
"""

from typing import Any

import numpy as np

from sklattn._text.corpus import END, PAD
from sklattn._text.word_order import SHORT_CLAUSE, ending

#: The probability of a token that breaks a rule is multiplied by this.
_PENALTY = 0.02


class WordOrder:
    """What `learn_word_order` has found, for each of `words`."""

    def __init__(self, rules: dict[str, Any], words: list[str], dangles: np.ndarray) -> None:
        seldom_last, open_clauses = set(rules["seldom_last"]), set(rules["open_clauses"])
        self._seldom_last = np.array([w in seldom_last or ending(w) in seldom_last for w in words])
        self._opens_clause = np.array([word in open_clauses for word in words])
        self._is_boundary = dangles | [not word[-1].isalnum() for word in words]
        #: For each code its row of `_avoided`, which is 0 for a word that avoids nothing.
        numbers = {leader: number for number, leader in enumerate(rules["never_before"], 1)}
        self._leaders = np.array([numbers.get(word, 0) for word in words])
        self._avoided = np.zeros((len(numbers) + 1, len(words)), dtype=bool)
        codes, initials = dict(zip(words, range(len(words)), strict=True)), np.array(words, "U1")
        for leader, number in numbers.items():
            self._avoided[number] = np.isin(initials, rules["never_before_letters"][leader])
            self._avoided[number, dangles] = False
            listed = [codes[word] for word in rules["never_before"][leader] if word in codes]
            self._avoided[number, listed] = True

    def apply(
        self, p: np.ndarray, codes: np.ndarray, sources: np.ndarray, titles: np.ndarray
    ) -> None:
        """Change `p` (rows, beams, tokens) in place, for `titles` (rows, beams, steps) of codes.

        Each row's tokens stand for its `codes`, and its source has the tokens `sources`.
        """
        if not titles.shape[2]:
            return
        last, written = titles[..., -1], np.take_along_axis(codes, sources, axis=1)
        at, beam = np.nonzero(self._leaders[last])
        avoided = self._avoided[self._leaders[last[at, beam], None], codes[at]]
        which, step = np.nonzero(written[at, :-1] == last[at, beam, None])
        avoided[which, sources[at[which], step + 1]] = False
        p[at, beam] *= np.where(avoided, np.float32(_PENALTY), np.float32(1))

        is_followed_by_boundary = self._is_boundary[
            np.pad(written[:, 1:], ((0, 0), (0, 1)), constant_values=PAD)
        ]
        may_end = ((written[:, None] == last[..., None]) & is_followed_by_boundary[:, None]).any(
            axis=2
        )
        is_early = self._seldom_last[last] & ~may_end
        is_early |= self._opens_clause[titles[..., -SHORT_CLAUSE - 1 :]].any(axis=2)
        p[is_early, END] *= _PENALTY

"""Keeps a search to titles that are whole, and that meet their row's constraints.

A token is allowed only if what it leaves to be done still fits: closing the brackets, writing the
included phrases, and ending on a word that may end a title.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sklattn._generation.overlap import begun
from sklattn._generation.search.constraints import Constraints, Phrase, forms
from sklattn._generation.style import CLOSERS, ending, is_punctuation, open_marks
from sklattn._text.clauses import CLAUSE_ENDS
from sklattn._text.corpus import END, UNKNOWN
from sklattn._text.words import is_wordlike

#: No phrase goes on past one of these.
_STOPS = CLAUSE_ENDS - frozenset(",\u3001\u060c") | {";", ":"}
_DIVIDING = CLAUSE_ENDS | _STOPS | {*CLOSERS, *CLOSERS.values()}
#: The least probability of a token that is due, and of one that goes on with an included phrase.
_LEAST_PROBABILITY, _CONTINUES = 1e-7, 0.5


class Grammar:
    """What a learned `style` says of each of `words`."""

    def __init__(self, style: dict[str, Any] | None, words: list[str]) -> None:
        self.words, self.applies = words, style is not None
        self.dangles, self.opens, self.closes, self.finishes = np.zeros((4, len(words)), bool)
        if style is None:
            return
        dangling, closing = set(style["dangling"]), set(style["closing"])
        self.wordlike = np.array([word.isalnum() or is_wordlike(word) for word in words])
        self.dangles[:] = [word in dangling for word in words]
        #: Whether a phrase may end before a word, and another start after it.
        self.separates = self.dangles | ~self.wordlike
        seldom_last = set(style["seldom_last"])
        self.leads_on = np.array([w in seldom_last or ending(w) in seldom_last for w in words])
        self.stops = np.array([word in _STOPS for word in words])
        #: Whether it is a mark that is no part of the word that it touches, as a comma is.
        self.divides = np.array([word in _DIVIDING for word in words])
        for code in np.flatnonzero(~self.wordlike).tolist():
            word = words[code]
            self.opens[code], self.closes[code] = word in CLOSERS, word in CLOSERS.values()
            self.dangles[code] = is_punctuation(word) and not (word in closing or self.closes[code])
            self.finishes[code] = word in closing and word in CLAUSE_ENDS
        self.dangles[: UNKNOWN + 1] = self.wordlike[: UNKNOWN + 1] = False
        self.finishes[END] = self.separates[END] = self.stops[END] = self.divides[END] = True

    @cached_property
    def codes(self) -> dict[str, int]:
        return {word: code for code, word in enumerate(self.words)}

    def codes_of_forms(self, words: list[str]) -> list[int]:
        """Return the codes of `words` and of their other forms, such as a possessive."""
        return [code for word in words for code in self._by_form.get(word, ())]

    @cached_property
    def _by_form(self) -> dict[str, list[int]]:
        codes = defaultdict(list)
        for code, word in enumerate(self.words[UNKNOWN + 1 :], UNKNOWN + 1):
            for form in forms(word):
                codes[form].append(code)
        return codes


class ConstraintProcessor:
    """For the rows of one batch, whose tokens stand for `codes` of shape (rows, tokens).

    With `samples`, a title that would end too early goes on with an included phrase.
    Only a sample that stands for the true title, and is never shown, `may_be_unknown`.
    """

    def __init__(
        self,
        grammar: Grammar,
        codes: np.ndarray,
        constraints: Sequence[Constraints],
        samples: bool = False,
        may_be_unknown: bool = False,
    ) -> None:
        self._grammar, self._codes, self._constraints = grammar, codes, constraints
        self._samples, self._may_be_unknown = samples, may_be_unknown
        self._closers = grammar.closes[codes] & ~grammar.opens[codes]
        self._tokens: dict[tuple[int, str], int] = {}
        self._always_banned: dict[int, np.ndarray] = {}
        self.includes = any(own.include for own in constraints)

    def apply(self, p: np.ndarray, rows: np.ndarray, prefixes: np.ndarray, left: int) -> None:
        """Change `p` in place, for titles that may take `left` more tokens."""
        grammar, codes = self._grammar, self._codes[rows[:, None, None], prefixes]
        unknown = p[..., UNKNOWN].copy()
        p[..., UNKNOWN] *= self._may_be_unknown
        special = (grammar.opens[codes].any(axis=2)) | (grammar.applies and left <= 3)
        special |= np.array([bool(self._constraints[row]) for row in rows])[:, None]
        special &= (prefixes != END).all(axis=2)  # a sample that has ended
        for at, beam in zip(*np.nonzero(special), strict=True):
            self._restrict(p[at, beam], rows[at], prefixes[at, beam], left, unknown[at, beam])
        # The other titles have nothing to close, and must not end on a dangling word.
        at, token = np.nonzero(self._closers[rows])
        p[at, :, token] = np.where(special[at], p[at, :, token], 0)
        p[grammar.dangles[codes[..., -1:]].any(axis=2) & ~special, END] = 0

    def _restrict(
        self, p: np.ndarray, row: int, prefix: np.ndarray, left: int, unknown: float
    ) -> None:
        """Do the work for one title, which may have open brackets, constraints or little room."""
        grammar, codes, constraints = self._grammar, self._codes[row], self._constraints[row]
        words, given = self._words(row, prefix), p.copy()
        due = open_marks(words) if grammar.applies else []
        just_opened = bool(due) and len(due) > len(open_marks(words[:-1]))
        dangles = just_opened or bool(words and grammar.dangles[codes[prefix[-1]]])
        missing = constraints.missing(words)
        after = sum(self._left_by(row, phrase) for phrase in missing)
        owed, anew = constraints.owed(words), sum(map(len, missing)) + after
        room = max(left, len(due) + ((owed + after) or dangles)) - 1
        if len(due) + anew + 2 > room:
            opens = grammar.opens[codes]
            needed = len(due) + opens + np.maximum(anew, grammar.dangles[codes] | opens)
            p[needed > room] = 0
        p[self._closers[row]] = 0
        for mark in set(due):
            p[self._token(row, mark)] = 0
        if due and not dangles and len(due) - 1 + anew <= room:
            closer = self._token(row, due[-1])
            p[closer] = max(given[closer], _LEAST_PROBABILITY)
        p[END] = 0 if due or dangles or missing else given[END]
        for phrase in missing:
            done = begun(phrase, words)
            token, then = self._token(row, phrase[done]), constraints.owed([*words, phrase[done]])
            if then < owed or len(due) + then + after <= room:
                chance = np.sqrt(max(given[token] or unknown, _LEAST_PROBABILITY))
                if self._samples:
                    chance += given[END]
                p[token] = min(max(chance, _CONTINUES if done else 0), 1)
        if not constraints:
            return
        if row not in self._always_banned:
            forms_banned = grammar.codes_of_forms(constraints.always_banned)
            self._always_banned[row] = np.isin(codes, forms_banned)
        p[self._always_banned[row]] = 0
        if banned := constraints.banned(words):
            p[np.isin(codes, grammar.codes_of_forms(banned))] = 0

    def _left_by(self, row: int, phrase: Phrase) -> int:
        """Return how many tokens must follow a phrase that opens brackets or ends dangling."""
        dangles = self._grammar.dangles[self._codes[row, self._token(row, phrase[-1])]]
        return (len(open_marks(phrase)) if self._grammar.applies else 0) + int(dangles)

    def wanted(self, row: int, prefix: np.ndarray) -> list[int]:
        """Return the tokens that would start or go on with an included phrase."""
        words = self._words(row, prefix)
        missing = self._constraints[row].missing(words)
        return [self._token(row, own[begun(own, words)]) for own in missing]

    def owed(self, row: int, tokens: Any) -> int:
        """Return how many more tokens the included phrases take."""
        return self._constraints[row].owed(self._words(row, tokens))

    def _words(self, row: int, tokens: Any) -> list[str]:
        return [self._grammar.words[code] for code in self._codes[row, tokens].tolist()]

    def _token(self, row: int, word: str) -> int:
        """Return the first token of `word`, or `UNKNOWN` if the row has none."""
        if (row, word) not in self._tokens:
            tokens = np.flatnonzero(self._codes[row] == self._grammar.codes.get(word, -1))
            self._tokens[row, word] = int(tokens[0]) if len(tokens) else UNKNOWN
        return self._tokens[row, word]

"""Write generated words as text, in the spelling of their source."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sklattn._generation.layout import ends_paragraph
from sklattn._text.documents import Documents
from sklattn._text.words import RULES, is_wordlike, needs_space, without_overlaps

#: Rows that are enough to see how the words of a vocabulary are spelled.
_SAMPLE = 5000
#: An abbreviation such as "U.S", without its last full stop.
_ABBREVIATION = re.compile(r"\b([^\W\d]\.)+[^\W\d]$")


class _Place(NamedTuple):
    """A word at one place in a text."""

    spelling: str
    opens: bool  # whether it is the first of a sentence
    gap: str  # what stands between it and the word before


def _places(
    documents: Documents, row: int, limit: int, wanted: Container[str]
) -> Iterator[tuple[int, str, _Place]]:
    """Yield the position, the word and the place of each `wanted` word in a row."""
    if not wanted:
        return
    words, located = next(documents[[row]].words(limit)), documents.locate(row, limit)
    for position, word in enumerate(words):
        if word not in wanted:
            continue
        column, start, stop, spelling = located[position]
        neighbours = located[max(position - 1, 0) : position + 2]
        if sum(own[0] == column and own[1] < stop and start < own[2] for own in neighbours) > 1:
            spelling = word  # one of several that a character such as ½ becomes
        if position == 0 or located[position - 1][0] != column:
            yield position, word, _Place(spelling, True, " ")
            continue
        text, end = documents.cells[row, column], located[position - 1][2]
        opens = words[position - 1] in ".!?" or ends_paragraph(text, end, start)
        shares_character = start < end and is_wordlike(words[position - 1]) and word.isalnum()
        gap = " " if shares_character else text[end:start]
        yield position, word, _Place(spelling, opens, gap if set(gap) <= {"-"} else " ")


def _lower(word: str) -> str:
    return word.replace("İ", "i").lower()


def _is_symbol(text: str) -> bool:
    """Return whether the first letter is of another script than the next, as in "µm-scale"."""
    letters = [own for own in text[:8] if own.isalpha()][:2]
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in letters}
    return len(scripts) > 1 and not letters[0].isascii()


def learn_spellings(
    sources: Documents, titles: Documents, limit: int, vocabulary: Container[str], copies: bool
) -> dict[str, str]:
    """Return the usual spelling of the words of `vocabulary`.

    If titles are `copies`, only those that differ from the normalised form. Such titles are often
    capitalised as a matter of style, so they count only for a word that no source holds, and not
    at all if they are all capitals. Otherwise the titles alone count.
    """
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    rows_of: dict[str, set[int]] = defaultdict(set)
    for documents in (sources, titles) if copies else (titles,):
        settled = set(seen)
        n_sampled = _SAMPLE * (1 if copies else 10)
        for row in range(0, len(documents), 1 + len(documents) // n_sampled):
            if copies and documents.cells[row, 0][:1000].isupper():
                continue
            for _, word, (spelling, opens, _) in _places(documents, row, limit, vocabulary):
                if word not in settled:
                    styled = copies and (opens or documents is titles) and spelling.istitle()
                    # A capital that opens a title counts only if the word stands nowhere else.
                    weight = 1 if opens and not copies else 1000
                    seen[word][_lower(spelling) if styled else spelling] += weight
                    rows_of[spelling].add(row)
    usual = {word: counts.most_common(1)[0][0] for word, counts in seen.items()}

    def may_be_kept(word: str, spelling: str) -> bool:
        """One row's own mix of letter cases could be a password."""
        is_usual = spelling.islower() or spelling in (word.title(), word.upper())
        return is_usual or len(rows_of[spelling]) > 1

    return {w: own for w, own in usual.items() if (own != w or not copies) and may_be_kept(w, own)}


class Speller:
    """Spells titles that are made of `words`, for one row of the sources."""

    def __init__(
        self,
        sources: Documents,
        row: int,
        limit: int,
        words: Container[str],
        usual: dict[str, str],
        vocabulary: Container[str],
    ) -> None:
        self._usual, self._vocabulary = usual, vocabulary
        self._rules = RULES[sources.tokenization.word_rules]
        self._source = " ".join(sources.cells[row])
        self._at: dict[int, _Place] = {}
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, word, index in _places(sources, row, limit, words):
            self._at[position] = index
            self._positions[word].append(position)

    def write(
        self,
        words: list[str],
        capitalise: bool,
        start: str = "",
        attention: Callable[[], np.ndarray] | None = None,
        typed: Iterable[tuple[int, str]] = (),
    ) -> str:
        """Join `words`, the first of which may be given as the text `start`.

        A stretch of the source is spelled and spaced as it is there. Where it could come
        from places that differ, ``attention()`` of shape (words, source) decides. Each text in
        `typed` spells the words from its place on.
        """
        spelled: list[str] = []
        gaps: list[str] = []
        while len(spelled) < len(words):
            done = len(spelled)
            stretches = self._longest_stretches(words[done:])
            written = {position: self._copy(words[done:], position, n) for position, n in stretches}
            if attention and len(set(written.values())) > 1:
                weights, n = attention()[done:], stretches[0][1]
                position = max(written, key=lambda p: np.trace(weights[:n, p : p + n]))
                stretches = [(position, n)]
            if not stretches:
                spelled.append(self._usual.get(words[done], words[done]))
            else:
                position, n = stretches[0]
                spelled += written[position][0]
                if done == 0 and capitalise and self._at[position].spelling.istitle():
                    spelled[0] = self._at[position].spelling
            apart = done and needs_space(spelled[done - 1], spelled[done])
            if done and stretches and self._opens_a_word(*stretches[0]):  # as in "for .NET"
                apart = needs_space(spelled[done - 1], spelled[done + 1])
            gaps.append(" " if apart else "")
            gaps += written[position][1] if stretches else ()
        for index, text in typed:
            spans = without_overlaps(self._rules.spans(text))
            spelled[index : index + len(spans)] = (text[a:b] for a, b in spans)
            gaps[index + 1 : index + len(spans)] = (text[a[1] : b[0]] for a, b in pairwise(spans))
            if index and len(spans) > 1 and not (gaps[index] or is_wordlike(spelled[index])):
                joined = self._rules.fold(spelled[index - 1] + text)
                if joined not in self._rules.fold(self._source):  # unlike "ASP.NET"
                    gaps[index] = " " if needs_space(spelled[index - 1], spelled[index + 1]) else ""
        if capitalise and spelled and spelled[0].islower() and not _is_symbol("".join(spelled)):
            spelled[0] = spelled[0].capitalize()
        given = self._rules.spans(start, len(words))
        rest = zip(gaps[len(given) :], spelled[len(given) :], strict=True)
        title = "".join(map("".join, rest))
        for character in () if self._source.isascii() else sorted(set(self._source)):
            if len(self._rules.split(character)) > 1:
                title = title.replace(self._rules.fold(character), character)
        if (short := _ABBREVIATION.search(title)) and f"{short[0]}." in self._source:
            title += "."
        return (start[: given[-1][1]] if given else "") + title

    def _opens_a_word(self, position: int, n: int) -> bool:
        """Return whether a stretch starts with a mark that is joined to the next word only."""
        first, second = self._at[position], self._at.get(position + 1)
        if n < 2 or second is None or is_wordlike(first.spelling):
            return False
        return first.gap == " " and not second.gap and is_wordlike(second.spelling)

    def _longest_stretches(self, words: list[str]) -> list[tuple[int, int]]:
        """Return the position and length of each longest stretch that `words` start with."""
        positions, n = self._positions[words[0]], 1
        while n < len(words) and (
            longer := [p for p in positions if p + n in self._positions[words[n]]]
        ):
            positions, n = longer, n + 1
        return [(position, n) for position in sorted(positions, key=lambda p: self._at[p].opens)]

    def _copy(self, words: list[str], position: int, n: int) -> tuple[tuple[str, ...], ...]:
        """Return the spellings of `n` words from `position` on, and the gaps between them."""
        places = [self._at[position + i] for i in range(n)]
        first, word = places[0].spelling, words[0]
        if places[0].opens and first.istitle():  # the capital may be the sentence's alone
            inside = [self._at[p].spelling for p in self._positions[word] if not self._at[p].opens]
            if inside:
                first = first if first in inside else _lower(first)
            elif word in self._vocabulary:
                first = self._usual.get(word, _lower(first))
        return (first, *(p.spelling for p in places[1:])), tuple(p.gap for p in places[1:])

"""Cut a string into normalised words, with or without their offsets.

These rules are part of the saved format: a model keeps those that it was fitted with,
so a change needs a new entry in `RULES`.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import TypeVar

import regex

T = TypeVar("T")

#: A longer run of letters is cut into several words.
MAX_WORD = 64
#: A word holds at most this many apostrophes and decimal points.
MAX_JOINS = 4

#: Scripts written without spaces, as the inside of a character class.
_NO_SPACES = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"

LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--[{_NO_SPACES}]]"
KATAKANA = r"[\p{Katakana}ー]"
#: Two of these are a flag.
FLAG = r"[\U0001f1e6-\U0001f1ff]"
#: Marks and joiners, the rest of a Hangul syllable, and an emoji's skin tone or region.
EXTENDS = (
    r"[\p{M}\u200c\u200d\u0e33\u0eb3\uff9e\uff9f\u1160-\u11ff\ud7b0-\ud7ff"
    r"\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]"
)
#: What a joiner can join to an emoji.
EMOJI = r"[\u2190-\u2bff\U0001f000-\U0001faff]"
#: The signs that stack a Burmese or Khmer letter under another, and those letters.
STACKS, STACKED = r"[\u1039\u17d2]", r"[\u1000-\u102a\u1780-\u17b3]"
#: What a reader takes for one character. ``\X`` would change with the version of ``regex``.
_CHARACTER = rf"""(?:
    (?: {FLAG}{{2}} | (?s:.) )
    (?: {EXTENDS} | (?<=\u200d) {EMOJI} | (?<={STACKS}) {STACKED} ){{0,64}}
)"""
#: Format 1 used ``\X``, which counts back over all the flags before each flag.
_CHARACTER_OF_FORMAT_1 = r"(?:[\U0001f1e6-\U0001f1ff]{2}(?=[\U0001f1e6-\U0001f1ff])|\X)"
_WORD = rf"""
    -{{2,}}(*SKIP)(*FAIL)                      # a typed dash only separates
    | {LETTER}{{1,{MAX_WORD}}}
      (?: '{LETTER}{{1,{MAX_WORD}}} | (?<=\d)[.,]\d{LETTER}{{0,{MAX_WORD}}} ){{0,{MAX_JOINS}}}
      (?: (?<=\p{{L}})(?:\+\+|\#)(?!{LETTER}) )?   # C++, C#
    | {KATAKANA}{{1,{MAX_WORD}}}
    | (?![\s\p{{Cc}}])                         # any other character, emoji included
    """
#: The same rules for folded ASCII text, which the standard library runs four times as fast.
_ASCII_WORD = re.compile(
    rf"""
    \w{{1,{MAX_WORD}}}
      (?: '\w{{1,{MAX_WORD}}} | (?<=\d)[.,]\d\w{{0,{MAX_WORD}}} ){{0,{MAX_JOINS}}}
      (?: (?<=[a-z])(?:\+\+|\#)(?!\w) )?
    | (?<!-)-(?!-)
    | [!-,.-~]
    """,
    re.ASCII | re.VERBOSE,
)
_FLAGS = regex.V1 | regex.VERBOSE
_METRIC_WORD = regex.compile(rf"[{LETTER}--_]+|(?=[\p{{L}}\p{{N}}]){_CHARACTER}", _FLAGS)
_UNSPACED_CHARACTER = regex.compile(rf"(?=[{_NO_SPACES}\u3001-\u303f]){_CHARACTER}", _FLAGS)
#: What only a small letter carries: the dot of the Turkish i, and Greek accents.
_MARKS_OF_SMALL_LETTERS = regex.compile(
    r"(?<=[ij]\p{M}*)\u0307|(?<=\p{Greek}\p{M}*)[\u0300\u0301\u0313\u0314\u0342]"
)
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_UNSPACED = regex.compile(rf"[{_NO_SPACES}]")
_FULL_WIDTH = r"\u3000-\u303f\uff01-\uff0f\uff1a-\uff1f"  # punctuation that carries its own space
_BINDS_LEFT = regex.compile(rf"[-/,.;:!?%\p{{Pe}}\p{{Pf}}{_FULL_WIDTH}]")
_BINDS_RIGHT = regex.compile(rf"[-/\p{{Ps}}\p{{Pi}}\p{{Sc}}{_FULL_WIDTH}]$")
_PLAIN = str.maketrans("\u2018\u2019\u02bc\u201c\u201d\u2010", "'''\"\"-")


def _without_case(text: str) -> str:
    """Go by the capitals, which Turkish's dotless and dotted i share with other languages' i."""
    apart = unicodedata.normalize("NFD", text.upper().casefold().upper().casefold())
    return _MARKS_OF_SMALL_LETTERS.sub("", apart)


class WordRules:
    """One version of the rules: what a `character` is, and how to drop its letter case."""

    def __init__(self, character: str, without_case: Callable[[str], str]) -> None:
        self._word = regex.compile(_WORD + character, _FLAGS)
        self._non_ascii = regex.compile(rf"(?=[!-~]?[^\x00-\x7f]){character}", _FLAGS)
        self._without_case = without_case
        self._fold_character = lru_cache(maxsize=16384)(self._fold_one)

    def _fold_one(self, character: str) -> str:
        category = unicodedata.category(character[0])
        if category == "Cs":  # a lone surrogate cannot be encoded, hashed or printed
            return "\ufffd"
        if category == "So":  # NFKC would glue a trade mark to its word as "tm"
            return character.replace("\ufe0f", "").rstrip("\u200c\u200d")
        visible = unicodedata.normalize("NFKC", _INVISIBLE.sub("", character))
        return unicodedata.normalize("NFKC", self._without_case(visible)).translate(_PLAIN)

    def fold(self, text: str) -> str:
        """Remove differences of case, composition, width and invisible characters."""
        if text.isascii():
            return text.lower()
        return self._non_ascii.sub(lambda match: self._fold_character(match[0]), text).lower()

    def split(self, text: str, limit: int | None = None) -> list[str]:
        """Return the first `limit` normalised words of `text`."""
        return _first(self._all_words, text, limit)

    def spans(self, text: str, limit: int | None = None) -> list[tuple[int, int]]:
        """Return ``(start, end)`` in `text` of each word that `split` gives."""
        return _first(self._all_spans, text, limit)

    def _all_words(self, text: str) -> list[str]:
        if text.isascii():
            return _ASCII_WORD.findall(text.lower())
        return self._word.findall(self.fold(text))

    def _all_spans(self, text: str) -> list[tuple[int, int]]:
        if text.isascii():
            return [match.span() for match in _ASCII_WORD.finditer(text.lower())]
        spans = [match.span() for match in self._word.finditer(self.fold(text))]
        origins: list[tuple[int, int]] = []  # where each folded character came from
        done = 0
        for match in self._non_ascii.finditer(text):
            origins += [(i, i + 1) for i in range(done, match.start())]
            origins += [match.span()] * len(self._fold_character(match[0]))
            done = match.end()
        origins += [(i, i + 1) for i in range(done, len(text))]
        return [(origins[start][0], origins[end - 1][1]) for start, end in spans]


def _first(find_all: Callable[[str], list[T]], text: str, limit: int | None) -> list[T]:
    """Return the first `limit` of ``find_all(text)``, and read little more than they take."""
    if limit is None:
        return find_all(text)
    enough = limit + 4  # a word that is cut in two can leave a few false ones
    n_characters = 8 * enough
    while len(found := find_all(text[:n_characters])) < enough and n_characters < len(text):
        n_characters *= 4
    return found[:limit]


#: By the saved format that brought them.
RULES = {
    1: WordRules(_CHARACTER_OF_FORMAT_1, str.casefold),
    2: WordRules(_CHARACTER, _without_case),
}
NEWEST_RULES = max(RULES)
fold, split_words, word_spans = RULES[2].fold, RULES[2].split, RULES[2].spans


def without_overlaps(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Give a character that has become several words, such as ½, to the first of them alone."""
    return [(max(start, done), end) for (_, done), (start, end) in pairwise([(0, 0), *spans])]


def metric_words(text: str) -> list[str]:
    """Return the runs of letters and digits in `text`, which is what ROUGE compares."""
    return _METRIC_WORD.findall(fold(text))


def space_out(text: str) -> str:
    """Put spaces around each character of a script that is written without them."""
    return _UNSPACED_CHARACTER.sub(r" \g<0> ", text)


def has_unspaced_script(text: str) -> bool:
    """Return whether `text` holds a script that is written without spaces."""
    return bool(_UNSPACED.search(text))


def is_wordlike(word: str) -> bool:
    """Return whether `word` is more than punctuation or a symbol."""
    return any(map(str.isalnum, word))


def needs_space(left: str, right: str) -> bool:
    """Return whether two neighbouring words are usually written apart."""
    are_unspaced = _UNSPACED.search(left[-1:]) and _UNSPACED.match(right)
    return not (_BINDS_RIGHT.search(left) or _BINDS_LEFT.match(right) or are_unspaced)


def join_words(words: list[str]) -> str:
    """Write `words` as text, with the usual spaces."""
    gaps = [" " if needs_space(left, right) else "" for left, right in pairwise(words)]
    return "".join(word + gap for word, gap in zip(words, [*gaps, ""], strict=False))

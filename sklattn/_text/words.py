"""Cut a string into normalised words, with or without their offsets.

These rules are part of the saved format: changing them changes what a saved
model predicts, so a change needs a new format version.
"""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

import regex

#: The longest word. Only ``limit * MAX_WORD`` characters of a text are looked at.
MAX_WORD = 64

#: Scripts written without spaces, as the inside of a character class.
_NO_SPACES = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"

_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--[{_NO_SPACES}]]"
_WORD = regex.compile(
    rf"""
    -{{2,}}(*SKIP)(*FAIL)                      # a typed dash only separates
    | {_LETTER}{{1,{MAX_WORD}}}
      (?: '{_LETTER}{{1,{MAX_WORD}}} | (?<=\d)[.,]\d{_LETTER}{{0,{MAX_WORD}}} ){{0,4}}
      (?: (?<=\p{{L}})(?:\+\+|\#)(?!{_LETTER}) )?   # C++, C#
    | [\p{{Katakana}}ー]{{1,{MAX_WORD}}}
    | (?![\s\p{{Cc}}])\X                       # any other character, emoji included
    """,
    regex.V1 | regex.VERBOSE,
)
#: The same rules for folded ASCII text, which the standard library runs four times as fast.
_ASCII_WORD = re.compile(
    rf"""
    \w{{1,{MAX_WORD}}}
      (?: '\w{{1,{MAX_WORD}}} | (?<=\d)[.,]\d\w{{0,{MAX_WORD}}} ){{0,4}}
      (?: (?<=[a-z])(?:\+\+|\#)(?!\w) )?
    | (?<!-)-(?!-)
    | [!-,.-~]
    """,
    re.ASCII | re.VERBOSE,
)
_METRIC_WORD = regex.compile(rf"[{_LETTER}--_]+|(?=[\p{{L}}\p{{N}}])\X", regex.V1)
_NON_ASCII_CLUSTER = regex.compile(r"(?=[!-~]?[^\x00-\x7f])\X")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_UNSPACED = regex.compile(rf"[{_NO_SPACES}]")
_FULL_WIDTH = r"\u3000-\u303f\uff01-\uff0f\uff1a-\uff1f"  # punctuation that carries its own space
_BINDS_LEFT = regex.compile(rf"[-/,.;:!?%\p{{Pe}}\p{{Pf}}{_FULL_WIDTH}]")
_BINDS_RIGHT = regex.compile(rf"[-/\p{{Ps}}\p{{Pi}}\p{{Sc}}{_FULL_WIDTH}]$")
_PLAIN = str.maketrans("\u2018\u2019\u02bc\u201c\u201d\u2010", "'''\"\"-")


@lru_cache(maxsize=16384)
def _fold_cluster(cluster: str) -> str:
    category = unicodedata.category(cluster[0])
    if category == "Cs":  # a lone surrogate cannot be encoded, hashed or printed
        return "\ufffd"
    if category == "So":  # NFKC would glue a trade mark to its word as "tm"
        return cluster.replace("\ufe0f", "").rstrip("\u200c\u200d")
    visible = unicodedata.normalize("NFKC", _INVISIBLE.sub("", cluster))
    return unicodedata.normalize("NFKC", visible.casefold()).translate(_PLAIN)


def fold(text: str) -> str:
    """Remove differences of case, composition, width and invisible characters."""
    if text.isascii():
        return text.lower()
    return _NON_ASCII_CLUSTER.sub(lambda match: _fold_cluster(match[0]), text).lower()


def split_words(text: str, limit: int | None = None) -> list[str]:
    """Return the first `limit` normalised words of `text`."""
    if limit is not None:
        text = text[: limit * MAX_WORD]
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())[:limit]
    return _WORD.findall(fold(text))[:limit]


def word_spans(text: str, limit: int | None = None) -> list[tuple[int, int]]:
    """Return ``(start, end)`` in `text` of each word that `split_words` gives."""
    if limit is not None:
        text = text[: limit * MAX_WORD]
    if text.isascii():
        return [match.span() for match in _ASCII_WORD.finditer(text.lower())][:limit]
    spans = [match.span() for match in _WORD.finditer(fold(text))][:limit]
    origins: list[tuple[int, int]] = []  # where each folded character came from
    done = 0
    for match in _NON_ASCII_CLUSTER.finditer(text):
        origins += [(i, i + 1) for i in range(done, match.start())]
        origins += [match.span()] * len(_fold_cluster(match[0]))
        done = match.end()
    origins += [(i, i + 1) for i in range(done, len(text))]
    return [(origins[start][0], origins[end - 1][1]) for start, end in spans]


def metric_words(text: str) -> list[str]:
    """Return the runs of letters and digits in `text`, which is what ROUGE compares."""
    return _METRIC_WORD.findall(fold(text))


def has_unspaced_script(text: str) -> bool:
    """Return whether `text` holds a script that is written without spaces."""
    return bool(_UNSPACED.search(text))


def is_wordlike(word: str) -> bool:
    """Return whether `word` is more than punctuation or a symbol."""
    return any(map(str.isalnum, word))


def needs_space(left: str, right: str) -> bool:
    """Return whether two neighbouring words are usually written apart."""
    return not (_BINDS_RIGHT.search(left) or _BINDS_LEFT.match(right)) and not (
        _UNSPACED.search(left[-1:]) and _UNSPACED.match(right)
    )


def join_words(words: list[str]) -> str:
    """Write `words` as text, with the usual spaces."""
    gaps = [" " * needs_space(left, right) for left, right in pairwise(words)]
    return "".join(word + gap for word, gap in zip(words, [*gaps, ""], strict=False))

"""Phrases that a title must hold or must not, and how far a title has come with them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

Phrase = tuple[str, ...]


def find(phrase: Phrase, words: Sequence[str]) -> int | None:
    """Return where `phrase` first stands in `words`."""
    starts = (i for i, word in enumerate(words) if word == phrase[0])
    return next((i for i in starts if tuple(words[i : i + len(phrase)]) == phrase), None)


def begun(phrase: Phrase, words: Sequence[str]) -> int:
    """Return how many of the first words of `phrase`, short of all, `words` end with."""
    lengths = range(min(len(phrase) - 1, len(words)), 0, -1)
    return next((n for n in lengths if tuple(words[-n:]) == phrase[:n]), 0)


@dataclass(frozen=True)
class Demands:
    """One row's phrases, each with the text that was typed for it."""

    include: dict[Phrase, str] = field(default_factory=dict)
    exclude: dict[Phrase, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.include or self.exclude)

    def __str__(self) -> str:
        given = {name: list(phrases.values()) for name, phrases in vars(self).items() if phrases}
        return " and ".join(f"{name}={typed}" for name, typed in given.items())

    def missing(self, words: Sequence[str]) -> list[Phrase]:
        """Return the phrases still to be written, except those that are part of another."""
        left = [phrase for phrase in self.include if find(phrase, words) is None]
        return [a for a in left if all(a == b or find(a, b) is None for b in left)]

    def owed(self, words: Sequence[str]) -> int:
        """Return how many more words would bring all the phrases in."""
        left = self.missing(words)
        return sum(map(len, left)) - max((begun(phrase, words) for phrase in left), default=0)

    def banned(self, words: Sequence[str]) -> Iterable[str]:
        """Return the words that would complete an excluded phrase."""
        return (own[-1] for own in self.exclude if begun(own, words) == len(own) - 1)

    def conflict(self, start: Sequence[str], limit: int) -> str | None:
        """Say why no title of `limit` words that opens with `start` can meet the demands."""
        for phrase, typed in self.exclude.items():
            if find(phrase, start) is not None:
                return f"the prefix holds {typed!r}, which is excluded"
            for other, wanted in self.include.items():
                if find(phrase, other) is not None:
                    return f"{wanted!r} is to be included, but {typed!r} is excluded"
        if (needed := len(start) + self.owed(start)) > limit:
            what = f"{list(self.include.values())}" + " and the prefix" * bool(start)
            return f"{what} take {needed} words and marks, but max_output_length is {limit}"
        return None

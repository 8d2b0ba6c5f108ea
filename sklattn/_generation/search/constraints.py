"""Phrases that a title must hold or must not, and how far a title has come with them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from sklattn._generation.overlap import begun, find
from sklattn._text.stems import stems

Phrase = tuple[str, ...]


def forms(word: str) -> set[str]:
    """Return the excluded words that `word` would bring in: "norvik's" is a form of "norvik"."""
    return {word, *word.split("'"), *stems(word)}


@dataclass(frozen=True)
class Constraints:
    """One row's phrases, each with the text that was typed for it."""

    include: dict[Phrase, str] = field(default_factory=dict)
    exclude: dict[Phrase, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.include or self.exclude)

    def __str__(self) -> str:
        given = {"include": self.include, "exclude": self.exclude}
        return " and ".join(f"{name}={[*own.values()]}" for name, own in given.items() if own)

    def missing(self, words: Sequence[str]) -> list[Phrase]:
        """Return the phrases still to be written, except those that are part of another."""
        present = set(words)
        return [p for p in self._outermost if p[0] not in present or find(p, words) is None]

    @cached_property
    def _outermost(self) -> list[Phrase]:
        """The included phrases that are part of no other, and so are not written with it."""
        return [a for a in self.include if all(a == b or find(a, b) is None for b in self.include)]

    def owed(self, words: Sequence[str]) -> int:
        """Return how many more words would bring all the phrases in."""
        left = self.missing(words)
        longer = (phrase for phrase in left if len(phrase) > 1)
        return sum(map(len, left)) - max((begun(phrase, words) for phrase in longer), default=0)

    @cached_property
    def _excluded_after(self) -> dict[Phrase, list[Phrase]]:
        """The excluded phrases, by their first words short of the last."""
        by_start = defaultdict(list)
        for phrase in self.exclude:
            by_start[phrase[:-1]].append(phrase)
        return dict(by_start)

    @cached_property
    def _start_lengths(self) -> set[int]:
        return set(map(len, self._excluded_after))

    def _completions(self, words: Sequence[str]) -> Iterator[Phrase]:
        """Yield the excluded phrases of which `words` end with all but the last word."""
        for n in self._start_lengths:
            if 0 < n <= len(words):  # of the earlier words, only the first can carry an article
                first, *rest = words[-n:]
                for form in forms(first):
                    yield from self._excluded_after.get((form, *rest), ())

    @property
    def always_banned(self) -> list[str]:
        """The excluded phrases of one word."""
        return [phrase[0] for phrase in self._excluded_after.get((), ())]

    def banned(self, words: Sequence[str]) -> list[str]:
        """Return the words that would complete a longer excluded phrase."""
        return [phrase[-1] for phrase in self._completions(words)]

    def _excluded_in(self, words: Sequence[str]) -> str | None:
        """Return an excluded phrase that `words` hold, as it was typed."""
        for end, word in enumerate(words):
            own = forms(word)
            for phrase in chain(((form,) for form in own), self._completions(words[:end])):
                if phrase in self.exclude and phrase[-1] in own:
                    return self.exclude[phrase]
        return None

    def conflict(self, start: Sequence[str], limit: int) -> str | None:
        """Say why no title of `limit` words that opens with `start` can meet the constraints."""
        if len(start) > limit:
            return f"the prefix has more words and marks than max_output_length, which is {limit}"
        if typed := self._excluded_in(start):
            return f"the prefix holds {typed!r}, which is excluded"
        for phrase, wanted in self.include.items():
            if typed := self._excluded_in(phrase):
                return f"{wanted!r} is to be included, but {typed!r} is excluded"
        needed = len(set(chain(start, *self.include)))  # quick to count, and enough to refuse many
        if needed > limit or (needed := len(start) + self.owed(start)) > limit:
            what = f"{list(self.include.values())[:50]}" + (" and the prefix" if start else "")
            return f"{what} take {needed} words and marks, but max_output_length is {limit}"
        return None

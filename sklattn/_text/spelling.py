"""Write generated words as text, in the spelling of their source."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Iterator

from sklattn._text.documents import Documents
from sklattn._text.words import needs_space, word_spans

#: Rows that are enough to see how the words of a vocabulary are spelled.
_SAMPLE = 5000


def _occurrences(
    documents: Documents, row: int, limit: int, wanted: Container[str]
) -> Iterator[tuple[str, str, str, bool, bool]]:
    """Yield each place of a `wanted` word in a row.

    That is the word before, the word, its spelling, and whether it opens a sentence
    and follows a space.
    """
    words = next(documents[[row]].words(limit))
    previous, where = "", (-1, 0)
    for word, (column, start, end, spelling) in zip(
        words, documents.locate(row, limit), strict=True
    ):
        if word in wanted:
            opens = previous in ".!?" or column != where[0]
            yield previous, word, spelling, opens, (column, start) != where
        previous, where = word, (column, end)


def learn_spellings(
    sources: Documents, titles: Documents, limit: int, vocabulary: Container[str]
) -> dict[str, str]:
    """Return the usual spelling of each word of `vocabulary` that is not its normalised form.

    Titles are often capitalised as a matter of style, so they count only for a
    word that no source holds, and not at all if they are all capitals.
    """
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for documents in (sources, titles):
        settled = set(seen)
        for row in range(0, len(documents), 1 + len(documents) // _SAMPLE):
            if documents.cells[row, 0][:1000].isupper():
                continue
            for _, word, spelling, opens, _ in _occurrences(documents, row, limit, vocabulary):
                if word not in settled:
                    styled = (opens or documents is titles) and spelling.istitle()
                    seen[word][spelling.lower() if styled else spelling] += 1
    usual = {word: counts.most_common(1)[0][0] for word, counts in seen.items()}
    return {word: spelling for word, spelling in usual.items() if spelling != word}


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
        self.usual = usual
        self.spellings: dict[str, str] = {}
        self.spaces: dict[tuple[str, str], bool] = {}
        opening: dict[str, str] = {}
        for previous, word, spelling, opens, spaced in _occurrences(sources, row, limit, words):
            if opens and spelling.istitle():  # the capital may be the sentence's alone
                common = word in vocabulary
                opening.setdefault(word, usual.get(word, spelling.lower()) if common else spelling)
            else:
                self.spellings.setdefault(word, spelling)
            self.spaces.setdefault((previous, word), spaced)
        self.spellings = opening | self.spellings

    def write(self, words: list[str], capitalise: bool, start: str = "") -> str:
        """Join `words`, the first of which may be given as the text `start`.

        Neighbours in the source keep the space, or the lack of one, between them.
        """
        spelled = [self.spellings.get(word) or self.usual.get(word, word) for word in words]
        if capitalise and spelled and spelled[0].islower():
            spelled[0] = spelled[0].capitalize()
        spans = word_spans(start, len(words))
        parts = [start[: spans[-1][1]]] if spans else spelled[:1]
        for i in range(max(len(spans), 1), len(words)):
            usual_space = needs_space(spelled[i - 1], spelled[i])
            parts += [" " * self.spaces.get((words[i - 1], words[i]), usual_space), spelled[i]]
        return "".join(parts)

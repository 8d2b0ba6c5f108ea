"""What kind of task some pairs are, and so whether each side is read by words or by characters."""

from collections import Counter
from itertools import chain

import numpy as np
from rapidfuzz.distance import Indel

from sklattn._text.documents import Documents
from sklattn._text.words import is_wordlike, join_words, split_words

#: Pairs that are enough to tell, and the characters of a source that are few enough to read so.
_SAMPLE, _SHORT = 5_000, 200
#: A source of fewer words is a name, a date or a code.
_SENTENCE = 5
#: A target that keeps this share of its source's characters is a corrected copy of it.
_ALIKE = 0.7
#: Prose has at most this share of numbers and codes that its source lacks.
_NEW_NUMBERS = 0.2
#: A vocabulary is closed if at most this share of the rows hold a word that new rows may not.
_OPEN_ROWS = 0.02


def _sample(documents: Documents) -> list[str]:
    return [text[:10_000] for text in documents[:: 1 + len(documents) // _SAMPLE].joined()]


def is_prose(sources: Documents, targets: Documents) -> bool:
    """Return whether the targets are titles, summaries or translations of sentences."""
    if sources.kind == "ids" or sources.are_characters or targets.are_characters:
        return False
    pairs = list(zip(_sample(sources), _sample(targets), strict=True))
    words = [[list(filter(is_wordlike, split_words(text))) for text in pair] for pair in pairs]
    new = [word for source, target in words for word in set(target) - set(source)]
    n_numbers = sum(any(map(str.isdigit, word)) for word in new)
    are_sentences = np.median([len(source) for source, _ in words]) >= _SENTENCE
    likeness = np.median([Indel.normalized_similarity(a.lower(), b.lower()) for a, b in pairs])
    most_numbers = _NEW_NUMBERS * sum(len(target) for _, target in words)
    return bool(are_sentences and likeness < _ALIKE and n_numbers <= most_numbers)


def choose_analyzers(sources: Documents, targets: Documents) -> tuple[str, str]:
    """Words are quicker, so they are chosen for prose, and for a side that they lose nothing of."""
    if sources.kind == "ids" or is_prose(sources, targets):
        return "word", "word"
    texts = _sample(sources)
    is_long = np.median(list(map(len, texts))) > _SHORT
    source = "word" if is_long or _words_suffice(texts) else "char"
    return source, "word" if _words_suffice(_sample(targets)) else "char"


def _words_suffice(texts: list[str]) -> bool:
    """Return whether `texts` are words of a closed vocabulary, each in one spelling."""
    rows = [text.split(" ") for text in texts]
    counts = Counter(chain.from_iterable(map(set, rows)))
    words = {own: tuple(split_words(own)) for own in counts}
    is_open = [
        any(counts[own] < 3 or sum(map(str.isdigit, own)) > 1 for own in row)
        or join_words([word for own in row for word in words[own]]).count(" ") != len(row) - 1
        for row in rows
    ]
    return bool(np.mean(is_open) <= _OPEN_ROWS and len(set(words.values())) == len(words))

"""The words that can name neither a cluster nor a class."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import stop_words as published
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from sklattn._pipelines import all_steps
from sklattn._text.words import fold, split_words

#: From about this many characters on, a collection shows by itself which words are empty.
_SMALL = 300_000
#: A language's list must hold this share of the running words to be taken.
_LEAST_SHARE = 0.05
#: scikit-learn's English list has these words, though they can be a subject or end one.
_MEANINGFUL = "amount back bill call detail empty fire interest name off out system top up"
_LACKING = "did does doing just i'm i've it's don't doesn't didn't can't isn't hasn't haven't won't"


def choose_stop_words(asked: Any, pipeline: Any, texts: Sequence[str]) -> frozenset[str]:
    """Return those `asked` for, or the vectorizer's and for few `texts` their language's."""
    if isinstance(asked, str):
        return _of_language(asked.strip().lower())
    if asked is not None:
        return frozenset(fold(str(word)).strip() for word in asked)
    vectorizers = (step for step in all_steps(pipeline) if hasattr(step, "get_stop_words"))
    own = frozenset(fold(word) for step in vectorizers for word in step.get_stop_words() or ())
    return own if sum(map(len, texts)) > _SMALL else own | function_words(texts)


def function_words(texts: Sequence[str]) -> frozenset[str]:
    """Return the published stop words of the language of `texts`, if they are in one."""
    sample = texts[:: 1 + sum(map(len, texts)) // _SMALL]
    counts = Counter(word for text in sample for word in split_words(text) if word[0].isalpha())

    def n_listed(words: frozenset[str]) -> int:
        return sum(counts[word] for word in words if len(word) > 1 or not word.isascii())

    best = max(map(_of_language, ["english", *published.AVAILABLE_LANGUAGES]), key=n_listed)
    return best if n_listed(best) >= _LEAST_SHARE * counts.total() else frozenset()


@cache
def _of_language(language: str) -> frozenset[str]:
    if language in ("en", "english"):  # the other package's list has a thousand ordinary words
        return ENGLISH_STOP_WORDS.difference(_MEANINGFUL.split()).union(_LACKING.split())
    try:
        return frozenset(map(fold, published.get_stop_words(language, cache=False)))
    except published.StopWordError:
        raise ValueError(
            f"stop_words={language!r} is no language with a published list. Pass a list of words, "
            f"or one of {sorted(published.AVAILABLE_LANGUAGES)}."
        ) from None

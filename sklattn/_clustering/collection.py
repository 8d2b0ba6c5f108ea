"""A clustered collection as the reports read it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pandas as pd

from sklattn._clustering.keywords import distinctive_words
from sklattn._clustering.names import Namer
from sklattn._clustering.phrases import BETWEEN_COLUMNS, without_markup
from sklattn._pipelines import Clustering, with_vectors
from sklattn._text.stop_words import choose_stop_words, function_words
from sklattn._text.written_words import read_texts


@dataclass(frozen=True)
class Collection:
    """The rows' clusters, the `texts` that the pipeline read without markup, and empty words."""

    found: Clustering
    texts: list[str]
    stop_words: frozenset[str]
    #: These may be part of a phrase, as in "a novel", but are no phrase alone.
    function_words: frozenset[str]

    @classmethod
    def of(cls, pipeline: Any, X: Any, vectors: Any, stop_words: Any) -> Self:
        """Read the arguments that the reports share."""
        pipeline = with_vectors(pipeline, X, vectors)
        found = Clustering.of(pipeline, X)
        texts = list(map(without_markup, read_texts(pipeline, X, BETWEEN_COLUMNS)))
        lone = function_words(texts) if stop_words is None else frozenset()
        return cls(found, texts, choose_stop_words(stop_words, pipeline, texts), lone)

    @cached_property
    def namer(self) -> Namer:
        return Namer(self.texts, self.found.clusters, self.stop_words, self.function_words)

    def keywords(self, n_words: int) -> pd.DataFrame:
        """Return ``cluster``, ``word`` and ``score`` for each cluster's best words."""
        empty = self.stop_words | self.function_words
        return distinctive_words(self.found.clusters, self.texts, n_words, empty)

"""A fitted model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Generic, Self, TypeVar

import numpy as np
import pandas as pd

from sklattn._data.batches import LONG_ROW
from sklattn._data.near_copies import fingerprints
from sklattn._data.side_columns import SideColumns
from sklattn._embeddings import Embedder
from sklattn._model import coverage
from sklattn._model.runner import Runner
from sklattn._model.task import Task
from sklattn._nn.cost import refuse_past_limit, values_per_row
from sklattn._nn.engine import Engine
from sklattn._nn.inputs import Encoded
from sklattn._nn.spec import Spec
from sklattn._text.corpus import Corpus
from sklattn._text.documents import Documents
from sklattn._text.tokenizer import TextTokenizer

T = TypeVar("T", bound=Task)

#: Past this many, a sample is kept. A new row then meets one by chance once in 1,000.
_MAX_FINGERPRINTS = 2_000_000


def tokenize(documents: Documents, max_length: int, with_source: bool) -> Corpus:
    """Cut `documents` into words, and note which are longer than `max_length`."""
    if with_source and documents.kind == "ids":
        raise ValueError(
            "An encoder reads text, but X holds no text: it is token ids or numbers. Pass the raw "
            "text, or set encoder=None."
        )
    if with_source and documents.are_characters:
        raise ValueError('An encoder reads words. Set analyzer="word", or encoder=None.')
    corpus = Corpus.of(documents, max_length)
    return replace(corpus, source=replace(documents, side=None)) if with_source else corpus


@dataclass(frozen=True)
class Fitted(Generic[T]):
    """Text goes through the vocabulary, the embedder, the network and the task."""

    tokenizer: TextTokenizer
    embedder: Embedder
    runner: Runner
    task: T
    side: SideColumns | None = None
    #: The `fingerprints` of the rows whose true answers it has been given.
    learned: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint32))

    @property
    def spec(self) -> Spec:
        return self.runner.spec

    def encode(self, corpus: Corpus, side: pd.DataFrame | None = None) -> Encoded:
        """Return `corpus`, with these `side` columns, ready for the network."""
        if self.side is not None and side is not None:
            corpus = replace(corpus, side=self.side.features(side))
        ids = self.tokenizer._ids(corpus.words)
        return self.embedder.encode(corpus, ids, self.spec, self.runner.block_engine)

    def read(self, documents: Documents) -> Encoded:
        """Return `documents` ready for the network, and warn if much of them is lost."""
        corpus = tokenize(documents, self.spec.max_length, self.spec.has_encoder)
        if len(corpus.codes) > LONG_ROW:
            needed = values_per_row(self.spec, int(corpus.lengths.max()))
            refuse_past_limit(needed, "the length of the longest text")
        text = self.encode(corpus, documents.side)
        coverage.warn_if_unread(text, self.tokenizer)
        return text

    def has_learned(self, corpus: Corpus) -> np.ndarray:
        """Return whether each row is, but for its numbers, one that had a true answer."""
        return np.isin(fingerprints(corpus), self.learned).sum(axis=1) > 0

    def having_learned(self, corpus: Corpus) -> Self:
        """Return a copy that knows those rows again."""
        own = np.unique(fingerprints(corpus))[:_MAX_FINGERPRINTS]
        return replace(self, learned=np.union1d(own, self.learned[: _MAX_FINGERPRINTS - len(own)]))

    def engine(self, text: Encoded) -> Engine:
        """Return what should run the network over `text`."""
        return self.runner.engine(text.corpus.lengths)

    def vectors(self, text: Encoded) -> np.ndarray:
        return self.engine(text).collect("vector", text.inputs, text.corpus.lengths)

    def require_attention(self) -> None:
        if not self.spec.body.attention:
            raise ValueError(
                "This model was fitted with attention=False, so it gives no weights to words. "
                "Fit it with attention=True to use explain."
            )

    def attention(self, documents: Documents) -> pd.DataFrame:
        """Return each word's place and its ``weight``."""
        self.require_attention()
        weights = self.attention_weights(self.read(documents))
        return documents.tokens(self.spec.max_length).assign(weight=weights)

    def attention_weights(self, text: Encoded) -> np.ndarray:
        """Return each token's share of its row's attention."""
        return self.by_token(text, "attend", lambda rows, weights: weights)

    def by_token(
        self, text: Encoded, method: str, by_step: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Return a number for each token: `by_step` of each batch's rows and `method`'s result."""
        corpus, values = text.corpus, np.empty(len(text.corpus.codes))
        for rows, result in self.engine(text).run(method, text.inputs, corpus.lengths):
            steps = np.arange(result.shape[1])
            mask = steps < corpus.lengths[rows, None]
            values[(corpus.offsets[rows, None] + steps)[mask]] = by_step(rows, result)[mask]
        return values

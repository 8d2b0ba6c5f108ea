"""A fitted model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from sklattn._data.encoded import Encoded
from sklattn._model import coverage
from sklattn._model.runner import Runner
from sklattn._model.scorers import Scorer
from sklattn._model.task import Task
from sklattn._readers import WordReader
from sklattn._runtime.engine import Engine
from sklattn._spec import Spec
from sklattn._text.corpus import Corpus
from sklattn._text.documents import Documents
from sklattn._text.tokenizer import TextTokenizer

T = TypeVar("T", bound=Task)


def tokenize(documents: Documents, max_length: int) -> Corpus:
    """Cut `documents` into words, and note which are longer than `max_length`."""
    return Corpus.build(documents.words(max_length + 1), max_length)


@dataclass(frozen=True)
class Fitted(Generic[T]):
    """Text goes through the vocabulary, the word reader, the network and scorers, and the task."""

    tokenizer: TextTokenizer
    reader: WordReader
    runner: Runner
    task: T
    scorers: tuple[Scorer, ...] = ()

    @property
    def spec(self) -> Spec:
        """The network's architecture."""
        return self.runner.spec

    def encode(self, corpus: Corpus) -> Encoded:
        """Return `corpus` ready for the network."""
        return self.reader.encode(corpus, self.tokenizer._ids(corpus.words), self.spec)

    def read(self, documents: Documents) -> Encoded:
        """Return `documents` ready for the network, and warn if much of them is lost."""
        text = self.encode(tokenize(documents, self.spec.max_length))
        coverage.warn_if_unread(text, self.tokenizer.vocab_size)
        return text

    def engine(self, text: Encoded) -> Engine:
        """Return what should run the network over `text`."""
        return self.runner.engine(len(text.corpus), len(text.corpus.codes))

    def vectors(self, text: Encoded) -> np.ndarray:
        """Return one vector per row."""
        return self.engine(text).collect("vector", text.inputs, text.corpus.lengths)

    def outputs(self, text: Encoded, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the uncalibrated logits or standardised numbers of all rows, or of some."""
        chosen = np.arange(len(text.corpus)) if rows is None else rows
        outputs = self.engine(text).collect(
            "call",
            lambda batch, width: text.inputs(chosen[batch], width),
            text.corpus.lengths[chosen],
        )
        scores = (scorer.scores(text, chosen) for scorer in self.scorers)
        return sum(scores, outputs.astype(np.float64))

    def require_attention(self) -> None:
        """Refuse to explain without attention."""
        if not self.spec.body.attention:
            raise ValueError(
                "This model was fitted with attention=False, so it gives no weights to words. "
                "Fit it with attention=True to use explain."
            )

    def attention(self, documents: Documents) -> pd.DataFrame:
        """Return each word's place and its ``weight``."""
        self.require_attention()
        text = self.read(documents)
        corpus, weights = text.corpus, np.empty(len(text.corpus.codes))
        for rows, result in self.engine(text).run("attend", text.inputs, corpus.lengths):
            steps = np.arange(result.shape[1])
            real = steps < corpus.lengths[rows, None]
            weights[(corpus.offsets[rows, None] + steps)[real]] = result[real]
        return documents.tokens(self.spec.max_length).assign(weight=weights)

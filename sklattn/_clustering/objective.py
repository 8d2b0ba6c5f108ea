"""The autoencoder's objective."""

from typing import Any, ClassVar

import numpy as np
from scipy import linalg

from sklattn._clustering.column_dropout import ColumnDropout
from sklattn._clustering.settings import AutoencoderSettings
from sklattn._embeddings.embedder import EmbeddingOptions
from sklattn._model.fitted import Fitted
from sklattn._nn.inputs import Encoded
from sklattn._text.corpus import UNKNOWN, Corpus
from sklattn._text.words import is_wordlike
from sklattn._training.objective import Examples, Objective
from sklattn._training.topics import topic_vectors


class AutoencodingObjective(Objective[AutoencoderSettings]):
    """Each row's words, and with the objective "topics" its topic vector or a teacher's."""

    fixed_length: ClassVar[int] = 128

    @property
    def needs_fixed_length(self) -> bool:
        return super().needs_fixed_length or self.settings.objective == "bag_of_words"

    def word_counts(self, corpus: Corpus) -> np.ndarray:
        counts = super().word_counts(corpus)
        if self.settings.objective == "bag_of_words":  # punctuation would fill a small vocabulary
            return counts * np.array(list(map(is_wordlike, corpus.words)))
        return counts

    def head(self, n_words: int) -> dict[str, Any]:
        unit_length = self.task.centre is None
        return {"task": self.settings.objective, "n_outputs": n_words, "unit_length": unit_length}

    def embedding_options(self, n_words: int) -> EmbeddingOptions:
        if self.settings.objective == "bag_of_words":
            return EmbeddingOptions(subwords=None, n_buckets=0)
        return EmbeddingOptions(feature_dropout=0.2, word_dropout=0.1)

    def examples(self, model: Fitted, text: Encoded, seed: int, is_new: bool) -> Examples:
        documents = self.data.documents
        topics = np.zeros((len(text.corpus), 1), dtype=np.float32)
        if self.data.targets is not None:
            topics = self.data.targets
        elif self.settings.objective == "topics":
            table = model.runner.weights().get("embedding/vector_table")
            topics = topic_vectors(text, table, text.spec.head.n_components, seed)
            if not is_new:  # new rows give new axes, so turn them towards those already learned
                rotation, _ = linalg.orthogonal_procrustes(topics, model.vectors(text))
                topics = topics @ rotation

        column_dropout = None
        if self.settings.objective == "topics" and (
            column_dropout := ColumnDropout.of(documents, model, text, seed)
        ):
            column_dropout.text.prepare(bool(self.settings.verbose))

        def make(rows: np.ndarray, width: int, starts: np.ndarray | None) -> Any:
            inputs = (column_dropout or text).inputs(rows, width, starts)
            ids = np.sort(text.ids[text.corpus.padded(rows, width, starts)], axis=1)
            is_first = np.diff(ids, axis=1, prepend=0) > 0
            inputs["distinct"] = np.where(is_first & (ids > UNKNOWN), ids, 0)
            return inputs, topics[rows], np.ones(len(rows), dtype=np.float32)

        # A decoder that had to learn the words' frequencies would saturate doing so.
        rows_with = np.bincount(text.ids, text.corpus.document_frequency(), text.spec.n_words)
        rows_with[: UNKNOWN + 1] = 0
        windows = self.windows(text.corpus, text.spec, None)
        return Examples(make, bias=np.log(rows_with + 0.1), windows=windows)

"""The autoencoder's objective."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy import linalg

from sklattn._clustering.column_dropout import ColumnDropout, followed_by
from sklattn._clustering.settings import AutoencoderSettings
from sklattn._embeddings.embedder import EmbeddingOptions
from sklattn._text.corpus import UNKNOWN, Corpus
from sklattn._text.words import is_wordlike
from sklattn._training.objective import Examples, Objective
from sklattn._training.prepare import Prepared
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

    def examples(self, prepared: Prepared) -> Examples:
        model, text, seed = prepared.model, prepared.text, prepared.seed
        documents, n_rows, both = self.data.documents, len(text.corpus), text
        if self.data.validation:  # they are described in the terms of the training rows
            both = model.encode(followed_by(text.corpus, self.data.validation.documents, model))
        topics = np.zeros((len(both.corpus), 1), dtype=np.float32)
        if self.data.targets is not None:
            topics = self.data.targets
        elif self.settings.objective == "topics":
            table = model.runner.weights().get("embedding/vector_table")
            topics = topic_vectors(both, n_rows, table, text.spec.head.n_components, seed)
            if not prepared.is_new:  # new rows give new axes, so turn them towards the learned ones
                rotation, _ = linalg.orthogonal_procrustes(topics[:n_rows], model.vectors(text))
                topics = topics @ rotation

        column_dropout = None
        if self.settings.objective == "topics" and (
            column_dropout := ColumnDropout.of(documents, model, text, seed)
        ):
            column_dropout.text.prepare(bool(self.settings.verbose))

        def make(rows: np.ndarray, width: int, starts: Any, is_given: bool = False) -> Any:
            rows = rows + n_rows * is_given
            inputs = (both if is_given else column_dropout or text).inputs(rows, width, starts)
            ids = np.sort(both.ids[both.corpus.padded(rows, width, starts)], axis=1)
            is_first = np.diff(ids, axis=1, prepend=0) > 0
            inputs["distinct"] = np.where(is_first & (ids > UNKNOWN), ids, 0)
            return inputs, topics[rows], np.ones(len(rows), dtype=np.float32)

        # A decoder that had to learn the words' frequencies would saturate doing so.
        rows_with = np.bincount(text.ids, text.corpus.document_frequency(), text.spec.n_words)
        rows_with[: UNKNOWN + 1] = 0
        windows = self.windows(text.corpus, text.spec, None)
        given = partial(make, is_given=True) if prepared.val_text else None
        return Examples(make, np.log(rows_with + 0.1), windows=windows, make_to_validate=given)

"""Teaching an autoencoder."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from scipy import linalg

from sklattn._data.encoded import Encoded
from sklattn._data.windows import Windows
from sklattn._fitting.hiding import Hiding
from sklattn._fitting.lesson import Examples, Lesson
from sklattn._fitting.topics import topic_vectors
from sklattn._model.fitted import Fitted
from sklattn._readers.base import Wishes
from sklattn._text.corpus import UNKNOWN


class AutoencodingLesson(Lesson):
    """Each row's words, and with the objective "topics" its topic vector or a teacher's."""

    epochs: ClassVar[dict[int, int]] = {200: 25, 2_000: 12, 10_000: 6, 200_000: 2}
    batch_sizes: ClassVar[dict[int, int]] = {200: 16, 10_000: 64, 200_000: 256}
    fixed_length: ClassVar[int] = 128

    @property
    def _objective(self) -> str:
        return str(self.settings.parameters["objective"])

    def head(self, n_words: int) -> dict[str, Any]:
        unit_length = self.task.centre is None
        return {"task": self._objective, "n_outputs": n_words, "unit_length": unit_length}

    def wishes(self, n_words: int) -> Wishes:
        if self._objective == "bag_of_words":
            return Wishes(subwords=None, n_buckets=0)
        return Wishes(feature_dropout=0.2, word_dropout=0.1)

    def examples(
        self, model: Fitted, text: Encoded, seed: int, new: bool, few_shapes: bool
    ) -> Examples:
        documents = self.data.documents
        topics = np.zeros((len(text.corpus), 1), dtype=np.float32)
        if self.data.targets is not None:
            topics = self.data.targets
        elif self._objective == "topics":
            table = model.runner.weights().get("embedding/vector_table")
            topics = topic_vectors(text, table, text.spec.head.n_components, seed)
            if not new:  # new rows give new axes, so turn them towards those already learned
                rotation, _ = linalg.orthogonal_procrustes(topics, model.vectors(text))
                topics = topics @ rotation

        hiding = None
        if self._objective == "topics" and (hiding := Hiding.of(documents, model, text, seed)):
            hiding.text.prepare(bool(self.settings.verbose))

        def make(rows: np.ndarray, width: int, starts: np.ndarray | None) -> Any:
            inputs = (hiding or text).inputs(rows, width, starts)
            ids = np.sort(text.ids[text.corpus.padded(rows, width, starts)], axis=1)
            inputs["distinct"] = ids * ((np.diff(ids, axis=1, prepend=0) > 0) & (ids > UNKNOWN))
            return inputs, topics[rows], np.ones(len(rows), dtype=np.float32)

        # A decoder that had to learn the words' frequencies would saturate doing so.
        rows_with = np.bincount(text.ids, text.corpus.document_frequency(), text.spec.n_words)
        rows_with[: UNKNOWN + 1] = 0
        windows = Windows.of(text.corpus, text.spec, None) if documents.kind == "text" else None
        return Examples(make, bias=np.log(rows_with + 0.1), windows=windows)

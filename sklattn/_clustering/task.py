"""No targets in; a distribution over words out."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import special

from sklattn._limits import MAX_VALUES
from sklattn._model.fitted import Fitted
from sklattn._model.task import Task
from sklattn._nn.inputs import Encoded


@dataclass(frozen=True)
class Autoencoding(Task):
    """The text is its own target, or a teacher's vector is."""

    kind: ClassVar[str] = "autoencoding"
    #: Undo the standardising of a teacher's vectors, unless those had unit length.
    centre: np.ndarray | None = None
    spread: float = 1.0

    @classmethod
    def from_teacher(cls, vectors: np.ndarray) -> tuple[Self, np.ndarray]:
        """Return the task whose answers are like `vectors`, and the targets."""
        lengths = np.linalg.norm(vectors, axis=1)
        if np.allclose(lengths[lengths > 0], 1, atol=1e-3):
            return cls(), vectors.astype(np.float32)
        centre = vectors.mean(axis=0)
        spread = float(np.sqrt(vectors.var(axis=0).sum())) or 1.0
        task = cls(centre.astype(np.float32), spread)
        return task, ((vectors - centre) / spread).astype(np.float32)

    def vectors(self, codes: np.ndarray) -> np.ndarray:
        """Return what ``transform`` gives for the network's `codes`."""
        return codes if self.centre is None else codes * np.float32(self.spread) + self.centre


def word_probabilities(model: Fitted[Autoencoding], text: Encoded) -> np.ndarray:
    """Return each row's distribution over the vocabulary."""
    n_rows, n_words = len(text.corpus), len(model.tokenizer.vocabulary_)
    if n_rows * n_words > MAX_VALUES:
        raise ValueError(
            f"{n_rows:,} rows by {n_words:,} words is past the limit of "
            f"{MAX_VALUES:,} values. Predict in chunks, or use transform."
        )
    result = np.empty((n_rows, n_words), dtype=np.float32)
    for rows, logits in model.engine(text).run("logits", text.inputs, text.corpus.lengths):
        result[rows] = special.softmax(logits[:, :n_words], axis=1)
    return result

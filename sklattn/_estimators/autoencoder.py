"""Text to vectors, without labels."""

from typing import Annotated, Any, Self

import numpy as np
from sklearn.utils._param_validation import StrOptions

from sklattn._clustering.cohesion import cohesion, judged_rows, neighbours_by_topic
from sklattn._clustering.n_clusters import clusters_at_several_levels
from sklattn._clustering.objective import AutoencodingObjective
from sklattn._clustering.settings import AutoencoderSettings
from sklattn._clustering.task import Autoencoding, word_probabilities
from sklattn._data.dataset import Dataset
from sklattn._estimators.base import BaseAttention
from sklattn._estimators.parameters import estimator
from sklattn._training.fit import fit as fit_autoencoder
from sklattn._training.parameters import COUNT, Position


@estimator
class AttentionAutoencoder(BaseAttention):
    """Embed raw text for clustering and nearest-neighbour search, without labels.

    ``transform`` returns the bottleneck, scaled to unit length.

    Parameters
    ----------
    {encoder}
    n_components : int, default=64
        Size of the bottleneck.
    {max_length}
    {epochs}
    {random_state}

    Other Parameters
    ----------------
    objective : {"topics", "bag_of_words"}, default="topics"
        "topics" learns vectors drawn from the neighbourhoods that each word occurs in;
        "bag_of_words" reconstructs the set of words.
    {others}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklattn import AttentionAutoencoder
    >>> books = ["Italian cooking", "Cooking pasta", "Star atlas", "Atlas of the sky"]
    >>> AttentionAutoencoder(n_components=2, random_state=0).fit_transform(books).shape
    (4, 2)
    """

    _task_type, _settings_type, _fit_model = Autoencoding, AutoencoderSettings, fit_autoencoder
    _objective_type = AutoencodingObjective
    n_components: Annotated[int, COUNT] = 64
    objective: Annotated[str, StrOptions({"topics", "bag_of_words"})] = "topics"
    attention_position: Position = "after"
    vocab_size, dropout = 16000, 0.1

    def fit(self, X: Any, y: Any = None, *, X_val: Any = None, y_val: Any = None) -> Self:
        """Train on X, which is text, a table of text columns or token ids. Only `scoring` sees y.

        `X_val`, `y_val`, errors and Ctrl-C are as in `AttentionClassifier.fit`.
        """
        return self._fit(X, y, "fit", validation=(X_val, y_val, None))

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Train for one epoch on one chunk of a few thousand rows or more; y is ignored."""
        return super().partial_fit(X, None)

    def transform(self, X: Any) -> np.ndarray:
        """Return one float32 vector per row of X: of unit length, or like a teacher's."""
        return self._model.task.vectors(self._model.vectors(self._read(X)))

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's distribution over ``tokenizer_.vocabulary_``, a column per id."""
        return word_probabilities(self._model, self._read(X))

    def score(self, X: Any, y: Any = None) -> float:
        """Return how well clusters of the vectors keep similar texts together; y is ignored.

        KMeans cuts the vectors of X into 6 to 20 clusters, and the score is the mean of their
        ``metrics.cohesion_scorer``. Higher is better, and any two models can be compared.
        """
        text = self._read(X)
        rows = judged_rows(len(text.corpus))
        corpus = text.corpus.take(rows)
        neighbours = neighbours_by_topic(corpus)
        vectors = self._model.vectors(self._model.encode(corpus))
        scores = [cohesion(own, neighbours) for own in clusters_at_several_levels(vectors)]
        return float(np.mean(scores))

    def _read_task(self, y: Any, data: Dataset, earlier: Any) -> tuple[Autoencoding, None]:
        return earlier or Autoencoding(), None

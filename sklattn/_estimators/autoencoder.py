"""Text to vectors, without labels."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from scipy import linalg, special
from sklearn.utils._param_validation import StrOptions

from sklattn._estimators.base import BaseAttention, Examples
from sklattn._estimators.parameters import COUNT, POOLING
from sklattn._limits import MAX_VALUES
from sklattn._text.corpus import UNKNOWN, Corpus
from sklattn._text.documents import Documents
from sklattn._text.features import Encoded
from sklattn._text.topics import topic_vectors


class AttentionAutoencoder(BaseAttention):
    """Embed raw text for clustering and nearest-neighbour search, without labels.

    ``transform`` returns the bottleneck, scaled to unit length.

    Parameters
    ----------
    n_components : int, default=64
        Size of the bottleneck.
    objective : {"topics", "bag_of_words"}, default="topics"
        "topics" learns vectors drawn from the neighbourhoods that each word occurs in;
        "bag_of_words" is the reference model, which reconstructs the set of words.
    attention : bool or str, default=True
        "weighted_average" (True), "featurewise", "featurewise_shared", or False for the maximum
        over time.
    attention_position : {"after", "before"}, default="after"
        Whether the attention weighs the RNN's outputs or its inputs.
    rnn_type : {"lstm", "gru"}, default="lstm"
        The recurrent cell. The LSTM is the faster one on a CPU.
    bidirectional : bool, default=True
        Read the text in both directions.
    embed_size : int, default=64
        Features per word. Pretrained vectors are projected to this size.
    hidden_size : int, default=64
        Units of the RNN, per direction.
    vocab_size : int, default=16000
        The most words with an embedding of their own, counting two reserved ids.
    max_length : int, default=128
        Words read per row. A longer text keeps its start.
    embeddings : path, mapping or str, default=None
        Pretrained vectors: a GloVe, word2vec or fastText file, a word-to-vector mapping, or
        ``"hf://owner/model"``.
    freeze_embeddings : bool, default=True
        Keep the pretrained vectors as they are.
    dropout : float, default=0.1
        Dropout on the embeddings and before the output layer.
    recurrent_dropout : float, default=0.0
        Dropout on the RNN's state. Above 0, it turns the fast kernels off.
    l2 : float, default=0.0
        Penalty on the attention and output kernels.
    epochs : int or "auto", default="auto"
        The most passes over the rows. "auto" takes fewer the more rows there are.
    batch_size : int or "auto", default="auto"
        Rows per step. "auto" grows with the number of rows.
    learning_rate : float, default=0.004
        The peak of a rate that warms up and then falls to 0.
    optimizer : str or Keras optimizer, default="adam"
        An instance is copied for each fit, and keeps its own learning rate.
    callbacks : list of Keras callbacks, default=None
        Copied for each fit, and left out when a fitted model is pickled.
    early_stopping : bool or "auto", default="auto"
        Hold rows out, and keep the weights of the epoch with the lowest loss on them. "auto"
        then trains on those rows too, if they are 100 or more and there are no ``callbacks``.
    validation_fraction : float, default=0.1
        The share of rows held out.
    patience : int or "auto", default="auto"
        Epochs without a lower validation loss before stopping. "auto" is half of the epochs,
        and at least 2.
    mixed_precision : bool, default=False
        Run the RNNs in bfloat16, for a GPU.
    checkpoint_dir : path, default=None
        Save the training's state here after each epoch; the same call resumes from it.
    warm_start : bool, default=False
        Let ``fit`` continue from the fitted weights.
    verbose : int, default=0
        1 shows a progress bar.
    random_state : int or RandomState, default=None
        Seeds the weights, the dropout, the batches and the validation split.

    Attributes
    ----------
    model_ : keras.Model
        The network.
    tokenizer_ : TextTokenizer
        The vocabulary.
    history_ : DataFrame
        One row an epoch, with ``loss`` and ``val_loss`` (NaN if no rows were held out).
    n_iter_ : int
        Epochs run.
    embedding_coverage_ : float
        The share of the training text's words that have a pretrained vector.

    Examples
    --------
    >>> from sklattn import AttentionAutoencoder
    >>> books = ["Italian cooking", "Cooking pasta", "Star atlas", "Atlas of the sky"]
    >>> AttentionAutoencoder(n_components=2, random_state=0).fit_transform(books).shape
    (4, 2)
    """

    _EPOCHS: ClassVar[dict[int, int]] = {200: 25, 2_000: 12, 10_000: 6, 200_000: 2}
    _BATCH_SIZES: ClassVar[dict[int, int]] = {200: 16, 10_000: 64, 200_000: 256}

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = POOLING | {
        "n_components": [COUNT],
        "objective": [StrOptions({"topics", "bag_of_words"})],
    }

    def __init__(
        self,
        *,
        n_components: int = 64,
        objective: str = "topics",
        attention: bool | str = True,
        attention_position: str = "after",
        rnn_type: str = "lstm",
        bidirectional: bool = True,
        embed_size: int = 64,
        hidden_size: int = 64,
        vocab_size: int = 16_000,
        max_length: int = 128,
        embeddings: Any = None,
        freeze_embeddings: bool = True,
        dropout: float = 0.1,
        recurrent_dropout: float = 0.0,
        l2: float = 0.0,
        epochs: int | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float = 0.004,
        optimizer: Any = "adam",
        callbacks: Any = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        patience: int | str = "auto",
        mixed_precision: bool = False,
        checkpoint_dir: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on X, which is text, a table of text columns or token ids; y is ignored."""
        return super().fit(X, None)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Train for one epoch on one chunk of a few thousand rows or more; y is ignored."""
        return super().partial_fit(X, None)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's distribution over ``tokenizer_.vocabulary_``, a column per id."""
        text, n_words = self._read(X)[1], len(self.tokenizer_.vocabulary_)
        if len(text.corpus) * n_words > MAX_VALUES:
            raise ValueError(
                f"{len(text.corpus):,} rows by {n_words:,} words is past the limit of "
                f"{MAX_VALUES:,} values. Predict in chunks, or use transform."
            )
        result = np.empty((len(text.corpus), n_words), dtype=np.float32)
        for rows, logits in self._runner.run("logits", text.inputs, text.corpus.lengths):
            result[rows] = special.softmax(logits[:, :n_words], axis=1)
        return result

    def score(self, X: Any, y: Any = None) -> float:
        """Return how well half of each row's words predict the other half; y is ignored.

        It is the mean log-probability of a hidden word, so higher is better. It can be
        compared between models with the same vocabulary, whatever their architecture.
        """
        text, n_words = self._read(X)[1], len(self.tokenizer_.vocabulary_)
        corpus = text.corpus
        rows_of_codes = np.split(corpus.codes, corpus.offsets[1:-1])
        shown = ([corpus.words[code] for code in codes[::2]] for codes in rows_of_codes)
        half, total, count = self._encode(Corpus.build(shown)), 0.0, 0
        for rows, logits in self._runner.run("logits", half.inputs, half.corpus.lengths):
            ids = text.ids[corpus.padded(rows, corpus.lengths[rows].max())][:, 1::2]
            log_p = np.take_along_axis(special.log_softmax(logits[:, :n_words], axis=1), ids, 1)
            total += float(log_p[ids > UNKNOWN].sum())
            count += int((ids > UNKNOWN).sum())
        return total / count if count else -float(np.log(n_words))

    def _read_targets(self, y: Any, documents: Documents, reset: bool) -> Any:
        return None

    def _architecture(self, targets: Any, n_words: int) -> dict[str, Any]:
        fields = {"task": self.objective, "n_outputs": n_words}
        if self.objective == "bag_of_words":
            return fields | {"subwords": None, "n_buckets": 0}
        return fields | {"feature_dropout": 0.2, "word_dropout": 0.1}

    def _examples(self, text: Encoded, targets: Any, seed: int, reset: bool) -> Examples:
        topics = np.zeros((len(text.corpus), 1), dtype=np.float32)
        if self.objective == "topics":
            table = None if text.vectors is None else self.model_.embedding.vectors.numpy()
            topics = topic_vectors(text, table, self.n_components, seed)
            if not reset:  # new rows give new axes, so turn them towards those already learned
                rotation, _ = linalg.orthogonal_procrustes(topics, self._run("vector", text))
                topics = topics @ rotation
        if reset:  # a decoder that had to learn the words' frequencies would saturate doing so
            rows_with = np.bincount(text.ids, text.corpus.document_frequency(), text.spec.n_words)
            rows_with[: UNKNOWN + 1] = 0
            self.model_.head.bias.assign(np.log(rows_with + 0.1))

        def make(rows: np.ndarray, width: int) -> Any:
            inputs = text.inputs(rows, width)
            ids = np.sort(inputs["words"][..., 0], axis=1)
            inputs["distinct"] = ids * ((np.diff(ids, axis=1, prepend=0) > 0) & (ids > UNKNOWN))
            return inputs, topics[rows], np.ones(len(rows), dtype=np.float32)

        return Examples(make)

"""Text to labels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse, special
from sklearn.base import ClassifierMixin
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from sklattn._estimators import calibration
from sklattn._estimators.base import ENOUGH_VALIDATION_ROWS, BaseAttention, Examples
from sklattn._estimators.parameters import POOLING
from sklattn._text.documents import Documents
from sklattn._text.features import Encoded


class AttentionClassifier(ClassifierMixin, BaseAttention):
    """Classify raw text with an attention RNN: binary, multiclass or multi-label.

    y is one label per row, or a 0/1 matrix with a column per label.

    Parameters
    ----------
    attention : bool or str, default=True
        "weighted_average" (True), "featurewise", "featurewise_shared", or False for the maximum
        over time.
    attention_position : {"after", "before"}, default="after"
        Whether the attention weighs the RNN's outputs or its inputs.
    class_weight : dict or "balanced", default=None
        Weights of the classes in the loss, as in scikit-learn.
    rnn_type : {"lstm", "gru"}, default="lstm"
        The recurrent cell. The LSTM is the faster one on a CPU.
    bidirectional : bool, default=True
        Read the text in both directions.
    embed_size : int, default=64
        Features per word. Pretrained vectors are projected to this size.
    hidden_size : int, default=64
        Units of the RNN, per direction.
    vocab_size : int, default=30000
        The most words with an embedding of their own, counting two reserved ids.
    max_length : int, default=1000
        Words read per row. A longer text keeps its start. Each epoch trains on a random
        stretch of a long text: a fifth of this, and at least 200 words.
    embeddings : path, mapping or str, default=None
        Pretrained vectors: a GloVe, word2vec or fastText file, a word-to-vector mapping, or
        ``"hf://owner/model"``.
    freeze_embeddings : bool, default=True
        Keep the pretrained vectors as they are.
    dropout : float, default=0.4
        Dropout on the embeddings and before the output layer.
    recurrent_dropout : float, default=0.0
        Dropout on the RNN's state. Above 0, it turns the fast kernels off.
    l2 : float, default=0.0
        Penalty on the attention and output kernels.
    epochs : int or "auto", default="auto"
        The most passes over the rows. "auto" takes fewer the more rows there are.
    batch_size : int or "auto", default="auto"
        Rows per step. "auto" grows with the number of rows.
    learning_rate : float, default=0.002
        The peak of a rate that warms up and then falls to 0.
    optimizer : str or Keras optimizer, default="adam"
        An instance is copied for each fit, and keeps its own learning rate.
    callbacks : list of Keras callbacks, default=None
        Copied for each fit, and left out when a fitted model is pickled.
    early_stopping : bool or "auto", default="auto"
        Hold rows out, and keep the weights of the epoch with the lowest loss on them. "auto"
        then trains on those rows too, unless there are ``callbacks``.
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
    classes_ : ndarray of shape (n_classes,)
        The labels; for multi-label targets, the column numbers.
    threshold_ : float
        The probability above which a label of a multi-label target is predicted: the
        best for micro-F1 if 100 or more rows were held out, and otherwise 0.5.

    Examples
    --------
    >>> from sklattn import AttentionClassifier
    >>> texts = [f"{word} film, {n}" for n in range(20) for word in ("great", "dull")]
    >>> model = AttentionClassifier(random_state=0).fit(texts, ["good", "bad"] * 20)
    >>> model.predict(["a great film"]).tolist()
    ['good']
    """

    _RETRAIN_WORDS: ClassVar[int] = 300_000

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = POOLING | {
        "class_weight": [None, Mapping, StrOptions({"balanced"})],
    }

    def __init__(
        self,
        *,
        attention: bool | str = True,
        attention_position: str = "after",
        class_weight: Any = None,
        rnn_type: str = "lstm",
        bidirectional: bool = True,
        embed_size: int = 64,
        hidden_size: int = 64,
        vocab_size: int = 30_000,
        max_length: int = 1000,
        embeddings: Any = None,
        freeze_embeddings: bool = True,
        dropout: float = 0.4,
        recurrent_dropout: float = 0.0,
        l2: float = 0.0,
        epochs: int | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float = 0.002,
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

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Train for one epoch on one chunk of rows.

        Give all `classes` in the first call, unless its chunk holds every one. The
        optimizer keeps its state, and new words join the vocabulary until it is full.
        """
        return self._fit(X, y, incremental=True, classes=classes)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities of shape (n_rows, n_classes), calibrated on the held-out rows."""
        logits = self._run("call", self._read(X)[1]).astype(np.float64) / self._temperature
        if self._runner.spec.task == "multilabel":
            return special.expit(logits.clip(-30, 30))
        return special.softmax(logits, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """Return one label per row, or a 0/1 matrix for multi-label targets."""
        probabilities = self.predict_proba(X)
        if self._runner.spec.task == "multilabel":
            return (probabilities > self.threshold_).astype(self._indicator_dtype)
        return self.classes_[probabilities.argmax(axis=1)]

    def _read_targets(self, y: Any, documents: Documents, reset: bool, classes: Any = None) -> Any:
        if isinstance(y, list | tuple) and pd.isna(np.array(y, dtype=object)).any():
            y = np.array(y, dtype=object)  # beside strings, NaN would become "nan"
        y = np.asarray(y.toarray() if sparse.issparse(y) else y)
        check_consistent_length(documents.cells, y)
        if pd.isna(y).any():
            raise ValueError("Input y contains NaN or None. Drop or label those rows.")
        if reset:
            self._temperature, self.threshold_ = 1.0, 0.5
        if y.ndim == 2 and y.shape[1] > 1:
            return self._read_indicators(y, reset)
        y = column_or_1d(y, warn=True)
        if y.dtype == object and pd.api.types.infer_dtype(y) in ("integer", "floating", "boolean"):
            y = np.array(y.tolist())
        if y.dtype.kind == "f":
            check_classification_targets(check_array(y, ensure_2d=False, input_name="y"))
        if reset:
            self.classes_ = _distinct(y if classes is None else np.asarray(classes))
            if len(self.classes_) < 2:
                raise ValueError("y holds only one class, and a classifier needs two or more.")
        codes = pd.Index(self.classes_).get_indexer(pd.Index(y))
        if (codes < 0).any():
            raise ValueError(
                f"y holds the label {y[codes < 0].tolist()[0]!r}, which is not in classes_. "
                "Name every label in the first call: partial_fit(X, y, classes=...)."
            )
        return codes.astype(np.int32)

    def _read_indicators(self, y: np.ndarray, reset: bool) -> np.ndarray:
        if not ((y == 0) | (y == 1)).all():
            raise ValueError(
                "A y of several columns must hold only 0 and 1, one column per label, "
                "as MultiLabelBinarizer gives."
            )
        if reset:
            self.classes_ = np.arange(y.shape[1])
            self._indicator_dtype = y.dtype.str if y.dtype != object else "int64"
        elif y.shape[1] != len(self.classes_):
            raise ValueError(
                f"y has {y.shape[1]} labels, but was fitted with {len(self.classes_)}."
            )
        return y.astype(np.float32)

    def _architecture(self, targets: Any, n_words: int) -> dict[str, Any]:
        return {
            "task": "multilabel" if targets.ndim == 2 else "multiclass",
            "n_outputs": len(self.classes_),
            "feature_dropout": 0.6,
            "word_dropout": 0.1,
        }

    def _examples(self, text: Encoded, targets: Any, seed: int, reset: bool) -> Examples:
        weights, strata = self._row_weights(targets), targets
        if targets.ndim == 2:
            share = (targets.sum(axis=0) + 1) / (len(targets) + 2)
            strata = (targets / share).argmax(axis=1)  # each row's rarest label
            if reset:
                self.model_.head.bias.assign(special.logit(share))
        elif reset:  # start from each class's share of the loss
            mass = np.bincount(targets, weights, len(self.classes_))
            self.model_.head.bias.assign(np.log(mass / mass.mean() + 0.05))

        def calibrate(rows: np.ndarray) -> None:
            logits = self._run("call", text, rows).astype(np.float64)
            self._temperature = calibration.temperature(logits, targets[rows], weights[rows])
            if targets.ndim == 2 and len(rows) >= ENOUGH_VALIDATION_ROWS:
                probabilities = special.expit(logits / self._temperature)
                self.threshold_ = calibration.threshold(probabilities, targets[rows])

        return Examples(
            lambda rows, width: (text.inputs(rows, width), targets[rows], weights[rows]),
            strata,
            calibrate,
        )

    def _row_weights(self, targets: np.ndarray) -> np.ndarray:
        """Weigh each row by its class, or by the mean over its labels, to a mean of 1."""
        given = self.class_weight
        if given is None:
            return np.ones(len(targets), dtype=np.float32)
        if isinstance(given, str):
            counts = np.bincount(targets) if targets.ndim == 1 else targets.sum(axis=0)
            by_class = counts.mean() / np.maximum(counts, 1)
        else:
            labels = self.classes_.tolist()
            # As in scikit-learn, a fold may lack a class, if all that it has are weighted.
            if set(given) - set(labels) and set(labels) - set(given):
                raise ValueError(f"class_weight names {list(given)}, but the classes are {labels}.")
            by_class = np.array([given.get(label, 1.0) for label in labels], dtype=float)
        if targets.ndim == 1:
            weights = by_class[targets]
        else:
            n_labels = targets.sum(axis=1)
            weights = np.where(n_labels, targets @ by_class / np.maximum(n_labels, 1), 1)
        if not (np.isfinite(by_class).all() and by_class.min() >= 0 and weights.any()):
            raise ValueError("class_weight must be finite, not negative, and not 0 for all rows.")
        return (weights / weights.mean()).astype(np.float32)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _distinct(labels: np.ndarray) -> np.ndarray:
    """Return the distinct labels, sorted if they can be compared."""
    try:
        return np.unique(labels)
    except TypeError:
        return pd.unique(labels)

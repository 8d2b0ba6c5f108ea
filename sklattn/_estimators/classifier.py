"""Text to labels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils._param_validation import StrOptions

from sklattn._data.dataset import Dataset
from sklattn._estimators.parameters import SUPERVISED
from sklattn._estimators.supervised import SupervisedAttention
from sklattn._supervised import novelty
from sklattn._supervised.tasks.classification import Classification


class AttentionClassifier(ClassifierMixin, SupervisedAttention):
    """Classify raw text with an attention RNN: binary, multiclass or multi-label.

    y is one label per row, or a 0/1 matrix with a column per label. A matrix with exactly one 1 in
    each row is learned as classes, and so are its predictions one-hot.

    Parameters
    ----------
    encoder : str or path, default=None
        A pretrained transformer for the model to read, which makes it more accurate, larger and
        slower. Start with ``"hf://sentence-transformers/all-MiniLM-L6-v2"``. It may also be
        ``"hf://owner/model@revision"``, or a folder.
    side_columns : list of str or int, default=None
        The names or positions of columns of X that hold categories or numbers, not text. A named
        column of numbers is a side column without being listed.
    class_weight : dict or "balanced", default=None
        Weights of the classes, as in scikit-learn. They multiply the calibrated odds, so they move
        the decisions and leave the training as it is.
    epochs : int or "auto", default="auto"
        The most passes over the rows. "auto" takes fewer the more rows there are, and gives a
        network that has not fitted them a longer second try, without dropout.
    random_state : int or RandomState, default=None
        Seeds the weights, the dropout, the batches and the validation split.

    Other Parameters
    ----------------
    attention : bool or str, default=True
        How the RNN's outputs for the words become one vector. "weighted_average" (True) learns a
        weight for each word, and suits nearly all data. "featurewise" weighs the words anew for
        each feature, by their positions, and "featurewise_shared" averages those weights; both
        need a fixed length. False takes each feature's maximum, and cannot ``explain``.
    attention_position : {"after", "before"}, default="after"
        "after" weighs the RNN's outputs. "before" scales its inputs instead, and then the answer
        cannot be split among the words.
    linear : bool or "auto", default="auto"
        Mix a linear model over the TF-IDF of words, pairs and character n-grams into the
        outputs. "auto" leaves it out if the held-out rows give it no share.
    rnn_type : {"lstm", "gru"}, default="lstm"
        The recurrent cell. The two are about as accurate. A GRU has fewer weights, but the LSTM
        is the faster one on a CPU.
    bidirectional : bool, default=True
        Read the text in both directions.
    embed_size : int, default=64
        Features per word. Pretrained vectors are projected to this size.
    hidden_size : int, default=64
        Units of the RNN, per direction.
    vocab_size : int, default=30000
        The most words with an embedding of their own, counting two reserved ids.
    max_length : int, default=None
        The most words that are read of a row. None reads a text whole, except that a network
        which needs a fixed length, as feature-wise attention does, reads 1,000 words.
    embeddings : path, mapping or str, default=None
        Pretrained vectors: a GloVe, word2vec or fastText file, a word-to-vector mapping, or
        a model such as model2vec's, as a folder or ``"hf://owner/model"``.
    freeze_embeddings : bool, default=True
        Keep the pretrained vectors as they are.
    freeze_encoder : bool, default=True
        Keep the encoder as it is, and encode each text once. False fine-tunes it, best on a GPU.
    encoder_learning_rate : float, default=0.0001
        The peak of the encoder's rate in fine-tuning.
    encoder_prefix : str, default=""
        What the encoder reads before each text, such as E5's ``"query: "``.
    encoder_cache : path, default=None
        A folder for a frozen encoder's states: for more than memory holds, and to share them
        between the processes of ``n_jobs`` or between runs.
    dropout : float, default=0.4
        Dropout on the embeddings and before the output layer.
    recurrent_dropout : float, default=0.0
        Dropout on the RNN's state. Above 0, it turns the fast kernels off.
    l2 : float, default=0.0
        Penalty on the attention and output kernels.
    batch_size : int or "auto", default="auto"
        Rows per step. "auto" grows with the number of rows.
    learning_rate : float or "auto", default="auto"
        The peak of a rate that warms up and then falls to 0. "auto" goes with the automatic
        epochs and batch size, and is otherwise 0.002.
    optimizer : str or Keras optimizer, default="adam"
        An instance is copied for each fit, and keeps its own learning rate.
    callbacks : list of Keras callbacks, default=None
        Copied for each fit, and left out when a fitted model is pickled.
    early_stopping : bool or "auto", default="auto"
        Hold rows out, and keep the weights of the epoch with the lowest loss on them. "auto"
        also lets ``refit`` win those rows back.
    scoring : str or callable, default=None
        A scikit-learn scorer that chooses the epoch in place of the loss.
    refit : bool or "auto", default="auto"
        True trains again on all rows once the held-out ones have done their work, and False
        never trains on them. "auto" chooses by the size of the data.
    validation_fraction : float, default=0.1
        The share of rows held out. Beside a frozen encoder, under about 1,000 rows are
        cross-validated in three folds instead.
    patience : int or "auto", default="auto"
        Epochs without a lower validation loss before stopping. "auto" is half of the epochs,
        and at least 2.
    mixed_precision : bool, default=False
        Fine-tune the encoder in bfloat16, for a GPU. The RNNs stay in float32.
    checkpoint_dir : path, default=None
        Save the training's state here after each epoch; the same call resumes from it.
    warm_start : bool, default=False
        Let ``fit`` train on from the fitted model, with the same classes. See ``update``.
    verbose : int, default=0
        1 prints the plan of a fit, and shows a progress bar.

    Attributes
    ----------
    model_ : keras.Model
        The network.
    tokenizer_ : TextTokenizer
        The vocabulary.
    history_ : DataFrame
        One row for every epoch that ran, with ``loss``, ``val_loss`` (NaN if no rows were held
        out) and ``phase``: "train", then perhaps "retry", "fold", and "refit" or "top-up".
        An update has one row, with the phase "update".
    n_iter_ : int
        Epochs run, in all phases.
    target_column_ : str or None
        The name of y, if that was a named Series. The command looks for true answers there.
    embedding_coverage_ : float
        The share of the training text's words that have a pretrained vector.
    linear_share_ : float
        The linear part's share of the outputs, from 0 to 0.9. The network has the rest.
    target_names_ : list of str or None
        The name of each column of the predictions, if y was a table with several columns. A
        later y is matched to them by name.
    intercept_ : ndarray of shape (n_classes,)
        What the contributions of ``explain(X, target=)`` leave out.
    classes_ : ndarray of shape (n_classes,)
        The labels; for multi-label targets, the column numbers.
    threshold_ : float or ndarray of shape (n_classes,)
        The probability above which the second of two classes, or a tag of a multi-label target,
        is predicted. It is 0.5, but with 100 or more held-out rows each tag gets its own. You can
        assign to it, unless there are three or more classes of which a row has one.

    Examples
    --------
    >>> from sklattn import AttentionClassifier
    >>> texts = [f"{word} film, {n}" for n in range(20) for word in ("great", "dull")]
    >>> model = AttentionClassifier(random_state=0).fit(texts, ["good", "bad"] * 20)
    >>> model.predict(["a great film"]).tolist()
    ['good']
    """

    _task_type = Classification
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = SUPERVISED | {
        "class_weight": [None, Mapping, StrOptions({"balanced"})]
    }

    def __init__(
        self,
        *,
        attention: bool | str = True,
        attention_position: str = "after",
        linear: bool | str = "auto",
        side_columns: Any = None,
        class_weight: Any = None,
        rnn_type: str = "lstm",
        bidirectional: bool = True,
        embed_size: int = 64,
        hidden_size: int = 64,
        vocab_size: int = 30_000,
        max_length: int | None = None,
        embeddings: Any = None,
        freeze_embeddings: bool = True,
        encoder: Any = None,
        freeze_encoder: bool = True,
        encoder_learning_rate: float = 0.0001,
        encoder_prefix: str = "",
        encoder_cache: Any = None,
        dropout: float = 0.4,
        recurrent_dropout: float = 0.0,
        l2: float = 0.0,
        epochs: int | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float | str = "auto",
        optimizer: Any = "adam",
        callbacks: Any = None,
        early_stopping: bool | str = "auto",
        scoring: Any = None,
        refit: bool | str = "auto",
        validation_fraction: float = 0.1,
        patience: int | str = "auto",
        mixed_precision: bool = False,
        checkpoint_dir: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.attention = attention
        self.attention_position = attention_position
        self.linear = linear
        self.side_columns = side_columns
        self.class_weight = class_weight
        self.rnn_type = rnn_type
        self.bidirectional = bidirectional
        self.embed_size = embed_size
        self.hidden_size = hidden_size
        self.vocab_size = vocab_size
        self.max_length = max_length
        self.embeddings = embeddings
        self.freeze_embeddings = freeze_embeddings
        self.encoder = encoder
        self.freeze_encoder = freeze_encoder
        self.encoder_learning_rate = encoder_learning_rate
        self.encoder_prefix = encoder_prefix
        self.encoder_cache = encoder_cache
        self.dropout = dropout
        self.recurrent_dropout = recurrent_dropout
        self.l2 = l2
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.optimizer = optimizer
        self.callbacks = callbacks
        self.early_stopping = early_stopping
        self.scoring = scoring
        self.refit = refit
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.mixed_precision = mixed_precision
        self.checkpoint_dir = checkpoint_dir
        self.warm_start = warm_start
        self.verbose = verbose
        self.random_state = random_state

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one chunk of rows: for one epoch, or by a small update of a fitted model.

        Give all `classes` in the first call, unless its chunk holds every one. The
        optimizer keeps its state, and new words join the vocabulary until it is full.
        """
        return self._fit(X, y, "partial_fit", sample_weight, classes=classes, adds_classes=False)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities of shape (n_rows, n_classes), calibrated on the held-out rows."""
        return self._model.task.probabilities(self._model.outputs(self._read(X)))

    def predict(self, X: Any) -> np.ndarray:
        """Return one label per row, or a 0/1 matrix for multi-label targets."""
        return self._model.task.labels(self.predict_proba(X))

    def score_samples(self, X: Any) -> np.ndarray:
        """Return how much each row is like the training rows, from 0 to 1.

        It is the share of known rows that score lower, so a threshold of 0.05 turns away
        about 5% of them. A row counts as its most familiar clause, if that is more familiar than
        the whole, so a greeting or a signature does little harm.
        """
        return novelty.outputs_and_familiarity(self._model, self._read(X))[1]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. A row with several labels counts if all are right."""
        return self._model.task.score(y, self.predict(X), sample_weight)

    @property
    def classes_(self) -> np.ndarray:
        """The labels."""
        return self._model.task.classes

    @property
    def threshold_(self) -> Any:
        """The probability above which a label is predicted."""
        return self._model.task.threshold

    @threshold_.setter
    def threshold_(self, threshold: Any) -> None:
        if len(self.classes_) > 2 and self._model.task.indicator_dtype is None:
            raise ValueError(
                "threshold_ cannot be set among three or more classes: predict takes the "
                "likeliest. Compare predict_proba with your threshold instead."
            )
        values, has_tags = np.array(threshold), self._model.task.indicator_dtype is not None
        fits = values.shape in ((), self.classes_.shape if has_tags else ())
        if not (fits and values.dtype.kind in "iuf" and ((values >= 0) & (values <= 1)).all()):
            each = ", or one for each tag" if has_tags else ""
            raise ValueError(f"threshold_ must be one number from 0 to 1{each}; got {threshold!r}.")
        threshold = values.astype(float) if values.ndim else float(values)
        self._fitted = replace(self._model, task=replace(self._model.task, threshold=threshold))

    def _read_task(
        self, y: Any, data: Dataset, earlier: Any, classes: Any = None, adds_classes: bool = True
    ) -> tuple[Classification, np.ndarray]:
        return Classification.read(y, earlier, data.weights, classes, adds_classes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

"""Text to vectors, without labels."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import StrOptions

from sklattn._clustering.cohesion import cohesion, judged_rows, reference_neighbours
from sklattn._clustering.fit import fit as fit_autoencoder
from sklattn._clustering.n_clusters import clusters_at_several_levels
from sklattn._clustering.settings import AutoencoderSettings
from sklattn._clustering.task import Autoencoding, word_probabilities
from sklattn._data.dataset import Dataset
from sklattn._estimators.base import BaseAttention
from sklattn._estimators.parameters import COUNT, POOLING


class AttentionAutoencoder(BaseAttention):
    """Embed raw text for clustering and nearest-neighbour search, without labels.

    ``transform`` returns the bottleneck, scaled to unit length.

    Parameters
    ----------
    encoder : str or path, default=None
        A pretrained transformer for the model to read, which makes it more accurate, larger and
        slower. Start with ``"hf://sentence-transformers/all-MiniLM-L6-v2"``. It may also be
        ``"hf://owner/model@revision"``, or a folder.
    n_components : int, default=64
        Size of the bottleneck.
    max_length : int, default=None
        The most words that are read of a row. None reads a text whole, except that a network
        which needs a fixed length, as feature-wise attention does, reads 128 words.
    epochs : int or "auto", default="auto"
        The most passes over the rows. "auto" takes fewer the more rows there are.
    random_state : int or RandomState, default=None
        Seeds the weights, the dropout, the batches and the validation split.

    Other Parameters
    ----------------
    objective : {"topics", "bag_of_words"}, default="topics"
        "topics" learns vectors drawn from the neighbourhoods that each word occurs in;
        "bag_of_words" is the reference model, which reconstructs the set of words.
    attention : bool or str, default=True
        How the RNN's outputs for the words become one vector. "weighted_average" (True) learns a
        weight for each word, and suits nearly all data. "featurewise" weighs the words anew for
        each feature, by their positions, and "featurewise_shared" averages those weights; both
        need a fixed length. False takes each feature's maximum, and cannot ``explain``.
    attention_position : {"after", "before"}, default="after"
        "after" weighs the RNN's outputs. "before" scales its inputs instead, and then the answer
        cannot be split among the words.
    rnn_type : {"lstm", "gru"}, default="lstm"
        The recurrent cell. The two are about as accurate. A GRU has fewer weights, but the LSTM
        is the faster one on a CPU.
    bidirectional : bool, default=True
        Read the text in both directions.
    embed_size : int, default=64
        Features per word. Pretrained vectors are projected to this size.
    hidden_size : int, default=64
        Units of the RNN, per direction.
    vocab_size : int, default=16000
        The most words with an embedding of their own, counting two reserved ids.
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
    dropout : float, default=0.1
        Dropout on the embeddings and before the output layer.
    recurrent_dropout : float, default=0.0
        Dropout on the RNN's state. Above 0, it turns the fast kernels off.
    l2 : float, default=0.0
        Penalty on the attention and output kernels.
    batch_size : int or "auto", default="auto"
        Rows per step. "auto" grows with the number of rows.
    learning_rate : float or "auto", default="auto"
        The peak of a rate that warms up and then falls to 0. "auto" goes with the automatic
        epochs and batch size, and is otherwise 0.004.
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
        The share of rows held out.
    patience : int or "auto", default="auto"
        Epochs without a lower validation loss before stopping. "auto" is half of the epochs,
        and at least 2.
    mixed_precision : bool, default=False
        Fine-tune the encoder in bfloat16, for a GPU. The RNNs stay in float32.
    checkpoint_dir : path, default=None
        Save the training's state here after each epoch; the same call resumes from it.
    warm_start : bool, default=False
        Let ``fit`` continue from the fitted weights.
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
        out) and ``phase``: "train", then perhaps "refit" or "top-up".
    n_iter_ : int
        Epochs run, in all phases.
    embedding_coverage_ : float
        The share of the training text's words that have a pretrained vector.

    Examples
    --------
    >>> from sklattn import AttentionAutoencoder
    >>> books = ["Italian cooking", "Cooking pasta", "Star atlas", "Atlas of the sky"]
    >>> AttentionAutoencoder(n_components=2, random_state=0).fit_transform(books).shape
    (4, 2)
    """

    _task_type, _settings_type, _fit_model = Autoencoding, AutoencoderSettings, fit_autoencoder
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
        max_length: int | None = None,
        embeddings: Any = None,
        freeze_embeddings: bool = True,
        encoder: Any = None,
        freeze_encoder: bool = True,
        encoder_learning_rate: float = 0.0001,
        encoder_prefix: str = "",
        encoder_cache: Any = None,
        dropout: float = 0.1,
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
        self.n_components = n_components
        self.objective = objective
        self.attention = attention
        self.attention_position = attention_position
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

    def fit(self, X: Any, y: Any = None, *, X_val: Any = None, y_val: Any = None) -> Self:
        """Train on X, which is text, a table of text columns or token ids. Only `scoring` sees y.

        `X_val` and `y_val` are validation rows of your own. They are never learned, and no others
        are then held out.

        A call that raises leaves the estimator as it was. After Ctrl-C in training, the
        ``KeyboardInterrupt`` has an attribute ``estimator``, with the best weights so far.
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
        neighbours, vectors = (
            reference_neighbours(corpus),
            self._model.vectors(self._model.encode(corpus)),
        )
        return float(
            np.mean([cohesion(own, neighbours) for own in clusters_at_several_levels(vectors)])
        )

    def _read_task(self, y: Any, data: Dataset, earlier: Any) -> tuple[Autoencoding, None]:
        return earlier or Autoencoding(), None

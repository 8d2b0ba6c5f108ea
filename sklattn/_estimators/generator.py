"""Text to a short text, such as a title."""

import warnings
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_consistent_length, check_random_state

from sklattn._data.dataset import Dataset
from sklattn._estimators.base import BaseAttention
from sklattn._estimators.parameters import SHARED
from sklattn._generation.arguments import read_constraints, read_detail
from sklattn._generation.generator import Generator
from sklattn._generation.search.decoding import Decoding, Request, Sampling
from sklattn._generation.task import Titling, read_titles
from sklattn._generation.training.fit import fit as fit_generator
from sklattn._generation.training.settings import GeneratorSettings
from sklattn._limits import MAX_BEAM, MAX_OUTPUT_LENGTH
from sklattn._nn.spec import fields_of
from sklattn._text.documents import Documents
from sklattn._text.inputs import read_documents, read_input
from sklattn.metrics import rouge_l


class AttentionGenerator(BaseAttention):
    """Write a title for each text, with an encoder, a decoder and a pointer that copies.

    y is one string per row. If X is token ids, y may be ids too, and so is the prediction.

    Parameters
    ----------
    encoder : str or path, default=None
        A pretrained transformer for the model to read, which makes it more accurate, larger and
        slower. Start with ``"hf://sentence-transformers/all-MiniLM-L6-v2"``. It may also be
        ``"hf://owner/model@revision"``, or a folder.
    max_output_length : int, default=24
        The most words and punctuation marks in a title that it writes. It can be lowered after
        ``fit``. Longer training titles are learned whole.
    max_length : int, default=None
        The most words that are read of a row. None reads a text whole, except that a network
        which needs a fixed length, as feature-wise attention does, reads 200 words.
    epochs : int or "auto", default="auto"
        The most passes over the rows. "auto" takes fewer the more rows there are.
    random_state : int or RandomState, default=None
        Seeds the weights, the dropout, the batches and the validation split.

    Other Parameters
    ----------------
    attention : bool or str, default=True
        How the decoder looks at the source. "pointer" (True) attends anew for each word and can
        copy, which titles need. "additive" attends so too, but writes only words that it knows.
        "featurewise" reads one weighted summary, and False only the RNN's last output; those two
        are kept for comparison.
    min_output_length : int, default=1
        The fewest words and marks in a title. It can change after ``fit``, as can the next four.
    beam_size : int, default=4
        Titles kept at each step of the search; 1 is greedy.
    consensus : bool, default=True
        Of the titles that the search finds, choose the one that is most like the model's own
        samples, rather than the likeliest.
    length_penalty : float, default=0.8
        A title's log-probability is divided by its length to this power, so higher favours
        longer titles.
    no_repeat_ngram_size : int, default=2
        No run of this many words occurs twice in a title, except in a stretch that is copied
        from the source. 0 allows any.
    rnn_type : {"lstm", "gru"}, default="lstm"
        The recurrent cell. The two are about as accurate. A GRU has fewer weights, but the LSTM
        is the faster one on a CPU.
    bidirectional : bool, default=True
        Read the text in both directions.
    embed_size : int, default=96
        Features per word. Pretrained vectors are projected to this size.
    hidden_size : int, default=64
        Units of the encoder, per direction. The decoder of "pointer" and "additive" has twice
        as many.
    vocab_size : int, default=8000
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
    dropout : float, default=0.2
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
    validation_fraction : float, default=0.05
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
        1 prints the plan and shows a progress bar; 2 adds a few validation titles after each epoch.

    Attributes
    ----------
    model_ : keras.Model
        The network.
    tokenizer_ : TextTokenizer
        The vocabulary.
    history_ : DataFrame
        One row for every epoch that ran, with ``loss``, ``val_loss`` (NaN if no rows were held
        out) and ``phase``: "train", then perhaps "refit" or "top-up". With ``X_unlabeled``, the
        phases "pretrain" and "teacher" come first.
    n_iter_ : int
        Epochs run, in all phases.
    target_column_ : str or None
        The name of y, if that was a named Series. The command looks for true answers there.
    embedding_coverage_ : float
        The share of the training text's words that have a pretrained vector.

    Examples
    --------
    >>> from sklattn import AttentionGenerator
    >>> things = [f"valve{n}" for n in range(100)]
    >>> texts = [f"We describe a {thing} in detail." for thing in things]
    >>> model = AttentionGenerator(random_state=0).fit(texts, [f"New {t}" for t in things])
    >>> model.predict(["We describe a SGW in detail."]).tolist()
    ['New SGW']
    """

    _task_type, _settings_type, _fit_model = Titling, GeneratorSettings, fit_generator
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = SHARED | {
        "attention": ["boolean", StrOptions({"pointer", "additive", "featurewise"})],
        "max_output_length": [Interval(Integral, 1, MAX_OUTPUT_LENGTH, closed="both")],
        "min_output_length": [Interval(Integral, 0, None, closed="left")],
        "beam_size": [Interval(Integral, 1, MAX_BEAM, closed="both")],
        "consensus": ["boolean"],
        "length_penalty": [Interval(Real, -10, 10, closed="both")],
        "no_repeat_ngram_size": [Interval(Integral, 0, None, closed="left")],
    }

    def __init__(
        self,
        *,
        attention: bool | str = True,
        max_output_length: int = 24,
        min_output_length: int = 1,
        beam_size: int = 4,
        consensus: bool = True,
        length_penalty: float = 0.8,
        no_repeat_ngram_size: int = 2,
        rnn_type: str = "lstm",
        bidirectional: bool = True,
        embed_size: int = 96,
        hidden_size: int = 64,
        vocab_size: int = 8_000,
        max_length: int | None = None,
        embeddings: Any = None,
        freeze_embeddings: bool = True,
        encoder: Any = None,
        freeze_encoder: bool = True,
        encoder_learning_rate: float = 0.0001,
        encoder_prefix: str = "",
        encoder_cache: Any = None,
        dropout: float = 0.2,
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
        validation_fraction: float = 0.05,
        patience: int | str = "auto",
        mixed_precision: bool = False,
        checkpoint_dir: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.attention = attention
        self.max_output_length = max_output_length
        self.min_output_length = min_output_length
        self.beam_size = beam_size
        self.consensus = consensus
        self.length_penalty = length_penalty
        self.no_repeat_ngram_size = no_repeat_ngram_size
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

    def fit(
        self, X: Any, y: Any, X_unlabeled: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Train on the texts X and their titles y.

        `X_unlabeled` holds more texts like those of X, which have no titles. The model first learns
        to restore stretches of them, which takes several times as long.

        `X_val` and `y_val` are validation rows of your own. They are never learned, and no others
        are then held out.

        A call that raises leaves the estimator as it was. After Ctrl-C in training, the
        ``KeyboardInterrupt`` has an attribute ``estimator``, with the best weights so far.
        """
        return self._fit(X, y, "fit", None, X_unlabeled, (X_val, y_val, None))

    def predict(self, X: Any) -> np.ndarray:
        """Return the best title of each row, as an array of strings."""
        return self._generator(X).best(self._decoding())

    def generate(
        self,
        X: Any,
        n_best: int = 1,
        *,
        detail: Any = None,
        prefix: Any = None,
        include: Any = None,
        exclude: Any = None,
        diversity: float = 0.0,
        temperature: float | None = None,
        top_p: float | None = None,
        random_state: Any = None,
    ) -> pd.DataFrame:
        """Return distinct titles for each row, best first.

        Parameters
        ----------
        X : text, table of text columns or token ids
            The sources.
        n_best : int, default=1
            The most titles per row. Samples that repeat are listed once.
        detail : float or sequence of float, default=None
            From 0 for a short, general title to 1 for a full, specific one, for all rows or for
            each. None, or a missing value, leaves it to the model.
        prefix : str or sequence of str, default=None
            The words that the titles start with, for all rows or for each.
        include, exclude : str, list of str, list of lists or Series, default=None
            Words or phrases that every title must hold, or must not, in any letter case. A string
            or a list of strings is for all rows. A list of lists or a Series has an entry for each.
        diversity : float, default=0.0
            From 0 to 1: how much each further title must differ from those before it. Unless
            `detail` is given, those titles come from several levels of detail.
        temperature : float, default=None
            Sample instead of searching; above 1, unlikely words get more chance.
        top_p : float, default=None
            Sample instead of searching, from the likeliest words that add up to this share.
        random_state : int or RandomState, default=None
            Seeds the samples. By default, the estimator's own.

        Returns
        -------
        DataFrame
            ``row``, ``rank`` (from 1), ``title``, ``score`` and ``confidence``. The score is the
            log-probability under the search's rules, divided by the number of steps to the power
            of ``length_penalty``. The confidence, from 0 to 1, is the title's mean ROUGE-L with
            the model's samples, and compares titles of different rows.
        """
        check_scalar(n_best, "n_best", Integral, min_val=1, max_val=MAX_BEAM)
        if np.isnan(check_scalar(diversity, "diversity", Real, min_val=0, max_val=1)):
            raise ValueError("diversity is NaN, but must be from 0 to 1.")
        generator, decoding, starts = self._generator(X), self._decoding(), None
        n_rows = len(generator.sources)
        if prefix is not None:
            given = [prefix] * n_rows if isinstance(prefix, str) else prefix
            starts = read_documents(given, kind="text", name="prefix").tokenized_like(
                generator.sources
            )
            check_consistent_length(generator.sources.cells, starts.cells)
        constraints = read_constraints(include, exclude, generator.sources)
        request = Request(
            decoding, n_best, starts, constraints, diversity, self._detail(detail, n_rows)
        )
        if temperature is None and top_p is None:
            return generator.ranked(request)
        heat, share = (1.0 if value is None else value for value in (temperature, top_p))
        check_scalar(heat, "temperature", Real, min_val=0, include_boundaries="neither")
        check_scalar(share, "top_p", Real, min_val=0, max_val=1, include_boundaries="right")
        random = check_random_state(self.random_state if random_state is None else random_state)
        seeds = random.randint(2**31 - 1, size=n_rows)
        return generator.ranked(replace(request, sampling=Sampling(seeds, heat, share)))

    def score(self, X: Any, y: Any) -> float:
        """Return the mean ROUGE-L F1 of the predicted titles, from 0 to 1."""
        generator = self._generator(X)
        best = list(map(" ".join, generator.best_words(self._decoding())))
        return rouge_l(read_titles(y, generator.sources).joined(), best)

    def perplexity(self, X: Any, y: Any) -> float:
        """Return the perplexity of the titles y, per word and end of title.

        A word that the model can neither write nor copy counts as one of 10,000 unknown words.
        """
        generator = self._generator(X)
        return generator.perplexity(read_titles(y, generator.sources))

    def explain(self, X: Any, y: Any = None) -> pd.DataFrame:
        """Return the attention on each word of X, for each word of its title.

        The titles are y, or else the predicted ones. The columns are ``row``, ``step``,
        ``output_token``, ``token``, ``start``, ``end``, ``weight``, which sums to 1 per
        step, and ``copied``, the share of the output word's probability due to copying.
        An empty title has no rows.
        """
        self._model.require_attention()
        generator = self._generator(X)
        titles = generator.best(self._decoding()) if y is None else y
        return generator.alignment(read_titles(titles, generator.sources, required=False))

    def _generator(self, X: Any) -> Generator:
        return Generator(self._model, read_input(self, X, reset=False))

    def _detail(self, detail: Any, n_rows: int) -> np.ndarray | None:
        if detail is None:
            return None
        if not self._model.spec.body.points:
            raise ValueError(
                "detail asks for more or fewer of the source's own terms, which only "
                'attention="pointer" can copy. Fit with that.'
            )
        if not self._model.spec.head.controlled:
            raise ValueError(
                "This model was saved by a release without detail, and has not learned it. "
                "It needs a new fit, with warm_start=False."
            )
        return read_detail(detail, n_rows)

    def _decoding(self) -> Decoding:
        self._validate_params()  # these parameters may have changed since fit
        if self.max_output_length > (fitted := self._model.spec.head.max_output_length):
            warnings.warn(
                f"The model was fitted with max_output_length={fitted}, and writes no longer "
                f"titles. Fit it again to get up to {self.max_output_length} words.",
                stacklevel=3,
            )
        return Decoding(**fields_of(Decoding, vars(self)))

    def _read_task(self, y: Any, data: Dataset, earlier: Any) -> tuple[Titling, Documents]:
        return Titling.read(y, data.documents, earlier)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

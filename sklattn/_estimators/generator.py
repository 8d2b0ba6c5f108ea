"""Text to a short text, such as a title."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_consistent_length, check_random_state

from sklattn._engine.inference import Runner
from sklattn._engine.search import Rules, Step, beam_search, sample
from sklattn._engine.titles import Pairs, Search
from sklattn._estimators.base import BaseAttention, Examples
from sklattn._estimators.parameters import SHARED
from sklattn._limits import MAX_BEAM, MAX_OUTPUT_LENGTH
from sklattn._text.corpus import RESERVED, Corpus
from sklattn._text.documents import Documents, read_documents
from sklattn._text.features import Encoded
from sklattn._text.spelling import Speller, learn_spellings
from sklattn.metrics import rouge_l

#: A pointer writes only the commonest words of titles, and copies the rest.
_POINTER_OUTPUTS = 2048

Titles = list[list[tuple[float, list[str]]]]


class AttentionGenerator(BaseAttention):
    """Write a title for each text, with an encoder, a decoder and a pointer that copies.

    y is one string per row. If X is token ids, y may be ids too, and so is the prediction.

    Parameters
    ----------
    attention : bool or str, default=True
        "pointer" (True), "additive", or the references "featurewise" and False.
    max_output_length : int, default=24
        The most words and punctuation marks in a title.
    min_output_length : int, default=1
        The fewest. It can change after ``fit``, as can the next three.
    beam_size : int, default=4
        Titles kept at each step of the search; 1 is greedy.
    length_penalty : float, default=0.8
        A title's log-probability is divided by its length to this power, so higher favours
        longer titles.
    no_repeat_ngram_size : int, default=2
        No run of this many words occurs twice in a title; 0 allows any.
    rnn_type : {"lstm", "gru"}, default="lstm"
        The recurrent cell. The LSTM is the faster one on a CPU.
    bidirectional : bool, default=True
        Read the text in both directions.
    embed_size : int, default=96
        Features per word. Pretrained vectors are projected to this size.
    hidden_size : int, default=64
        Units of the encoder, per direction. The decoder of "pointer" and "additive" has twice
        as many.
    vocab_size : int, default=8000
        The most words with an embedding of their own, counting two reserved ids.
    max_length : int, default=200
        Words read per row. A longer text keeps its start.
    embeddings : path, mapping or str, default=None
        Pretrained vectors: a GloVe, word2vec or fastText file, a word-to-vector mapping, or
        ``"hf://owner/model"``.
    freeze_embeddings : bool, default=True
        Keep the pretrained vectors as they are.
    dropout : float, default=0.2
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
    validation_fraction : float, default=0.05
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
        1 shows a progress bar; 2 adds a few validation titles after each epoch.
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
    >>> from sklattn import AttentionGenerator
    >>> things = [f"valve{n}" for n in range(100)]
    >>> texts = [f"We describe a {thing} in detail." for thing in things]
    >>> model = AttentionGenerator(random_state=0).fit(texts, [f"New {t}" for t in things])
    >>> model.predict(["We describe a SGW in detail."]).tolist()
    ['New SGW']
    """

    _spellings: dict[str, str]

    _BEST_ATTENTION: ClassVar[str] = "pointer"
    _EPOCHS: ClassVar[dict[int, int]] = {200: 25, 1_000: 6, 30_000: 5, 200_000: 2}
    _BATCH_SIZES: ClassVar[dict[int, int]] = {200: 8, 2_000: 16, 30_000: 32, 200_000: 64}

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = SHARED | {
        "attention": ["boolean", StrOptions({"pointer", "additive", "featurewise"})],
        "max_output_length": [Interval(Integral, 1, MAX_OUTPUT_LENGTH, closed="both")],
        "min_output_length": [Interval(Integral, 0, None, closed="left")],
        "beam_size": [Interval(Integral, 1, MAX_BEAM, closed="both")],
        "length_penalty": [Interval(Real, -10, 10, closed="both")],
        "no_repeat_ngram_size": [Interval(Integral, 0, None, closed="left"), None],
    }

    def __init__(
        self,
        *,
        attention: bool | str = True,
        max_output_length: int = 24,
        min_output_length: int = 1,
        beam_size: int = 4,
        length_penalty: float = 0.8,
        no_repeat_ngram_size: int | None = 2,
        rnn_type: str = "lstm",
        bidirectional: bool = True,
        embed_size: int = 96,
        hidden_size: int = 64,
        vocab_size: int = 8_000,
        max_length: int = 200,
        embeddings: Any = None,
        freeze_embeddings: bool = True,
        dropout: float = 0.2,
        recurrent_dropout: float = 0.0,
        l2: float = 0.0,
        epochs: int | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float = 0.004,
        optimizer: Any = "adam",
        callbacks: Any = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.05,
        patience: int | str = "auto",
        mixed_precision: bool = False,
        checkpoint_dir: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict(self, X: Any) -> np.ndarray:
        """Return the best title of each row, as an array of strings."""
        documents, text = self._read(X)
        best = [titles[0][1] for titles in self._search(self._runner, text)]
        if self._id_shape is None:
            written = [self._write(documents, row, [words])[0] for row, words in enumerate(best)]
            return np.array(written, dtype=object)
        ids = np.zeros((len(best), int(np.prod(self._id_shape))), dtype=np.int64)
        for row, words in zip(ids, best, strict=True):
            row[: len(words)] = [int(word) for word in words[: len(row)]]
        return ids.reshape(len(best), *self._id_shape)

    def generate(
        self,
        X: Any,
        n_best: int = 1,
        *,
        prefix: Any = None,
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
        prefix : str or sequence of str, default=None
            The words that the titles start with, for all rows or for each.
        temperature : float, default=None
            Sample instead of searching; above 1, unlikely words get more chance.
        top_p : float, default=None
            Sample instead of searching, from the likeliest words that add up to this share.
        random_state : int or RandomState, default=None
            Seeds the samples. By default, the estimator's own.

        Returns
        -------
        DataFrame
            ``row``, ``rank`` (from 1), ``title`` and ``score``: the log-probability,
            divided by the number of steps to the power of ``length_penalty``.
        """
        check_scalar(n_best, "n_best", Integral, min_val=1, max_val=MAX_BEAM)
        documents, text = self._read(X)
        starts = None
        if prefix is not None:
            given = [prefix] * len(documents) if isinstance(prefix, str) else prefix
            starts = read_documents(given, kind="text", name="prefix")
            check_consistent_length(documents.cells, starts.cells)
        if temperature is None and top_p is None:
            found = self._search(self._runner, text, starts, max(n_best, self.beam_size))
        else:
            sampler = self._sampler(len(documents), n_best, temperature, top_p, random_state)
            found = self._search(self._runner, text, starts, n_best, sampler)
        records = []
        for row, hypotheses in enumerate(found):
            titles: dict[str, float] = {}
            written = self._write(documents, row, [words for _, words in hypotheses], starts)
            for title, (score, _) in zip(written, hypotheses, strict=True):
                titles.setdefault(title, score)
            records += [(row, i, *item) for i, item in enumerate(titles.items(), 1)][:n_best]
        return pd.DataFrame(records, columns=["row", "rank", "title", "score"])

    def score(self, X: Any, y: Any) -> float:
        """Return the mean ROUGE-L F1 of the predicted titles, from 0 to 1."""
        documents, text = self._read(X)
        best = [" ".join(titles[0][1]) for titles in self._search(self._runner, text)]
        return rouge_l(self._read_titles(y, documents).joined(), best)

    def perplexity(self, X: Any, y: Any) -> float:
        """Return the perplexity of the titles y, per word and end of title.

        A word that the model can neither write nor copy counts as the unknown word.
        """
        documents, text = self._read(X)
        pairs = self._pairs(text, self._read_titles(y, documents))
        total = 0.0
        for rows, log_p in self._runner.run("call", pairs.inputs, text.corpus.lengths):
            total += log_p[pairs.real_steps(rows, log_p.shape[1])].sum(dtype=np.float64)
        return float(np.exp(-total / pairs.n_steps.sum()))

    def explain(self, X: Any, y: Any = None) -> pd.DataFrame:
        """Return the attention on each word of X, for each word of its title.

        The titles are y, or else the predicted ones. The columns are ``row``, ``step``,
        ``output_token``, ``token``, ``start``, ``end``, ``weight``, which sums to 1 per
        step, and ``copied``, the share of the output word's probability due to copying.
        """
        documents, text = self._read_to_explain(X)
        titles = self._read_titles(self.predict(X) if y is None else y, documents, required=False)
        pairs = self._pairs(text, titles)
        tokens, offsets = documents.tokens(text.spec.max_length), text.corpus.offsets
        parts: list[Any] = [None] * len(documents)
        for rows, judged in self._runner.run("judge", pairs.inputs, text.corpus.lengths):
            for row, weights, copied in zip(rows, judged["weights"], judged["copied"], strict=True):
                written = [word[3] for word in titles.locate(row, text.spec.max_output_length)]
                step, word = np.indices((len(written), text.corpus.lengths[row])).reshape(2, -1)
                output = np.array(written, dtype=object)[step]
                parts[row] = offsets[row] + word, step, output, weights[step, word], copied[step]
        place, step, output, weight, copied = map(np.concatenate, zip(*parts, strict=True))
        result = tokens.iloc[place].reset_index(drop=True)
        result.insert(1, "step", step)
        result.insert(2, "output_token", pd.Series(output, dtype=object))
        return result.assign(weight=weight.astype(float), copied=copied.astype(float))

    def _read_titles(self, y: Any, documents: Documents, required: bool = True) -> Documents:
        if documents.kind == "ids" and not isinstance(y, str):
            values = np.asarray(y)
            y = values[:, None] if values.ndim == 1 else values
        titles = read_documents(y, kind="text" if documents.kind == "text" else None, name="y")
        check_consistent_length(documents.cells, titles.cells)
        if required and titles.kind == "text":
            missing = [row for row, words in enumerate(titles.words(1)) if not words]
            if missing:
                raise ValueError(
                    f"y has {len(missing)} missing or empty titles, the first in row "
                    f"{missing[0]}. Drop those rows."
                )
        return titles

    def _read_targets(self, y: Any, documents: Documents, reset: bool) -> Any:
        titles = self._read_titles(y, documents)
        id_shape = np.asarray(y).shape[1:] if titles.kind == "ids" else None
        if reset:
            self._id_shape, self._spellings = id_shape, {}
            cased = [t[0] for t in titles.joined() if t and t[0].lower() != t[0].upper()]
            self._capitalise = 2 * sum(map(str.isupper, cased)) > len(cased)
        elif (id_shape is None) != (self._id_shape is None):
            raise ValueError("y must be text, or token ids, as it was in the first fit.")
        return documents, titles

    def _learn_words(self, corpus: Corpus, targets: Any, size: int | None) -> None:
        """Give the first ids to the words of titles, which are the ones to be written."""
        sources, titles = targets
        coded = Corpus.build(titles.words(self.max_output_length), known=corpus.words)
        counts = coded.document_frequency()
        self.tokenizer_.min_count += len(corpus) >= 1000
        first = min(size or self.vocab_size, max(_POINTER_OUTPUTS, self.vocab_size // 2))
        self.tokenizer_._learn(coded.words, counts, first)
        counts[: len(corpus.words)] += corpus.document_frequency()
        self.tokenizer_._learn(coded.words, counts, size)
        if sources.kind == "text":
            usual = learn_spellings(sources, titles, self.max_length, self.tokenizer_.vocabulary_)
            self._spellings = usual | self._spellings

    def _architecture(self, targets: Any, n_words: int) -> dict[str, Any]:
        n_words = int(self.vocab_size)
        fields = {"task": "titles", "n_words": n_words}
        if self._chosen_fields()["attention"] != "pointer":
            return fields | {"n_outputs": n_words, "subwords": None, "n_buckets": 0}
        return fields | {
            "n_outputs": min(n_words, _POINTER_OUTPUTS),
            "subwords": "suffix",
            "n_buckets": min(n_words, 2048),
            "feature_dropout": 0.1,
        }

    def _examples(self, text: Encoded, targets: Any, seed: int, reset: bool) -> Examples:
        sources, titles = targets
        pairs = self._pairs(text, titles)
        per_step = np.float32(1 / pairs.n_steps.mean())  # makes an epoch's loss one per word
        if reset:  # a decoder that had to learn the words' frequencies would saturate doing so
            self.model_.head.bias.assign(np.log(pairs.target_counts() + 0.1))

        def make(rows: np.ndarray, width: int) -> Any:
            inputs = pairs.inputs(rows, width)
            steps = pairs.real_steps(rows, inputs["targets"].shape[1])
            return inputs, steps * per_step, np.ones(len(rows), dtype=np.float32)

        def report(runner: Runner, rows: np.ndarray) -> str:
            shown = sources[rows[:3]]
            found = self._search(runner, self._encode(self._tokenize(shown, self.max_length)))
            return "\n".join(
                f"  true:  {true}\n  model: {self._write(shown, i, [found[i][0][1]])[0]}"
                for i, true in enumerate(titles[rows[:3]].joined())
            )

        return Examples(make, report=report)

    def _writable(self) -> list[str]:
        """Return the words that the network can write without copying, in the order of ids."""
        return list(self.tokenizer_.vocabulary_)[: self._runner.spec.n_outputs]

    def _pairs(self, text: Encoded, titles: Documents | None, known: Any = RESERVED) -> Pairs:
        """Code sources and titles alike, with the first codes for the words in `known`."""
        sources = text.corpus.recoded(known)
        limit = text.spec.max_output_length
        words = [[]] * len(sources) if titles is None else titles.words(limit)
        coded = Corpus.build(words, known=sources.words)
        return Pairs(self._encode(sources.recoded(coded.words)), coded)

    def _search(
        self,
        runner: Runner,
        text: Encoded,
        starts: Documents | None = None,
        beams: int | None = None,
        search: Search | None = None,
    ) -> Titles:
        self._validate_params()  # the decoding parameters may have changed since fit
        width, limit = beams or self.beam_size, runner.spec.max_output_length
        if self._id_shape is not None:
            limit = min(limit, int(np.prod(self._id_shape)))
        rules = Rules(
            limit, self.min_output_length, self.no_repeat_ngram_size or 0, self.length_penalty
        )
        search = search or (lambda step, rows, rules: beam_search(step, len(rows), width, rules))
        writable = self._writable()
        pairs = self._pairs(text, starts, writable)
        found = dict(pairs.search(runner, len(writable), width, rules, search))
        return [found[row] for row in range(len(found))]

    def _sampler(
        self, n_rows: int, n_samples: int, temperature: float | None, top_p: float | None, seed: Any
    ) -> Search:
        heat, share = (1.0 if value is None else value for value in (temperature, top_p))
        check_scalar(heat, "temperature", Real, min_val=0, include_boundaries="neither")
        check_scalar(share, "top_p", Real, min_val=0, max_val=1, include_boundaries="right")
        random = check_random_state(self.random_state if seed is None else seed)
        seeds = random.randint(2**31 - 1, size=n_rows)

        def search(step: Step, rows: np.ndarray, rules: Rules) -> Any:
            shape = n_samples, rules.max_length
            draws = np.array([np.random.default_rng(seeds[row]).random(shape) for row in rows])
            return sample(step, draws, rules, heat, share)

        return search

    def _write(
        self, sources: Documents, row: int, titles: list[list[str]], starts: Documents | None = None
    ) -> list[str]:
        if sources.kind == "ids":
            return [" ".join(words) for words in titles]
        limit, vocabulary = self._runner.spec.max_length, self.tokenizer_.vocabulary_
        speller = Speller(sources, row, limit, set().union(*titles), self._spellings, vocabulary)
        start = "" if starts is None else starts[[row]].joined()[0].strip()
        return [speller.write(words, self._capitalise, start) for words in titles]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

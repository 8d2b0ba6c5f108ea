"""The generator's objective."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from sklattn._data.batches import round_up
from sklattn._embeddings.embedder import EmbeddingOptions
from sklattn._generation import analyzers
from sklattn._generation.detail import DetailScale
from sklattn._generation.generator import Generator, pair_up
from sklattn._generation.pairs import hide_copies
from sklattn._generation.spelling import learn_spellings
from sklattn._generation.style import are_copies, learn_style
from sklattn._generation.task import PLAIN_SEARCH, PROSE_SEARCH, Titling
from sklattn._generation.training.search_steps import with_useful_steps
from sklattn._generation.training.settings import GeneratorSettings
from sklattn._generation.training.true_controls import TrueControls
from sklattn._limits import MAX_OUTPUT_LENGTH
from sklattn._model.fitted import Fitted
from sklattn._nn.spec import N_UNKNOWN_WORDS, Spec
from sklattn._text.corpus import Corpus
from sklattn._text.tokenizer import TextTokenizer
from sklattn._training.objective import MIN_ROWS_OF_A_WORD, Examples, Objective
from sklattn._training.plan import Mode, by_size
from sklattn._training.prepare import Prepared

#: If titles are copies, a pointer writes only their commonest words, and copies the rest.
_POINTER_OUTPUTS = 2048
#: The least ``max_output_length`` that "auto" gives.
_LEAST_LIMIT = 24
#: A model with more pairs is right about more of its joins.
_FIRST_JOIN_COSTS = {3_000: 7.0, 30_000: 2.0}
_FEATURE_DROPOUT = {2_000: 0.27, 30_000: 0.1}
#: The cap on the automatic epochs, by the tokens of all sources and titles.
_MOST_EPOCHS = {20_000: 60, 50_000: 28, 400_000: 20, 800_000: 7, 5_000_000: 5, 30_000_000: 2}
#: The share of rows in which a token that could be copied is shown as an unknown one.
_HIDING_SHARE = 0.05
#: If more of the titles are too long to write, the limit does not suit the data.
_LONG_SHARE = 0.1


class TitlingObjective(Objective[GeneratorSettings]):
    """Each word of a title, given the source and the words before it."""

    best_attention: ClassVar[str] = "pointer"
    fixed_length: ClassVar[int] = 200
    least_words: ClassVar[int] = 8_192  # leaves room for the words of a later fine-tuning

    def prepare(self, corpus: Corpus, side: Any, call: Mode) -> Corpus:
        self._will_grow = call == "partial_fit" or self.settings.warm_start
        return corpus

    def keeps_analyzer(self) -> bool:
        asked = self.settings.analyzer
        pair = self.data.documents.tokenization.analyzer, self.task.analyzer
        return asked == "auto" or pair in ((asked, asked), tuple(asked))

    @property
    def _is_controlled(self) -> bool:
        by_words = not (self.data.documents.are_characters or self.data.targets.are_characters)
        return self.attention == "pointer" and by_words

    def learn_words(self, tokenizer: TextTokenizer, corpus: Corpus, size: int | None) -> Titling:
        """Give the first ids to the words of titles, which are the ones to be written."""
        titles, settings, in_all = self.data.targets, self.settings, corpus.document_frequency()
        sources, corpus = self.data.documents[: len(titles)], self._titled(corpus)
        is_new = size is None
        coded = Corpus.build(titles.words(), known=corpus.words)
        task, is_prose = self.task, bool(self.task.style)
        if is_new:
            is_prose = analyzers.is_prose(sources, titles)
            task = self._first_task(is_prose, is_prose and are_copies(corpus, coded), coded)
        if settings.max_output_length == "auto":
            limit = task.search.get("max_output_length", _LEAST_LIMIT)
            self.settings = settings.replaced(max_output_length=limit)
        self._warn_of_long_titles(coded)
        in_sources, in_titles = corpus.counts().sign(), coded.counts().sign()
        in_sources.resize(in_titles.shape)
        is_shared = (in_sources + in_titles).getnnz(axis=0) >= MIN_ROWS_OF_A_WORD
        # With many pairs, copying serves a word of two rows better than an id of its own does.
        tokenizer.min_count = MIN_ROWS_OF_A_WORD + (1 if len(corpus) >= 1000 else 0)
        counts = in_titles.getnnz(axis=0)
        first = min(size or settings.vocab_size, max(_POINTER_OUTPUTS, settings.vocab_size // 2))
        tokenizer._learn(coded.words, counts, first)
        self._n_outputs = round_up(len(tokenizer.vocabulary_), 8)
        in_all = np.pad(in_all, (0, len(counts) - len(in_all)))
        counts = np.where(is_shared | (in_all >= MIN_ROWS_OF_A_WORD), counts + in_all, 0)
        tokenizer._learn(coded.words, counts, size)
        with_room = min(round_up(2 * len(tokenizer.vocabulary_)), _POINTER_OUTPUTS)
        self._n_outputs = max(self._n_outputs, with_room)
        if self._is_controlled and (task.detail or is_new):
            scale = DetailScale.learn(corpus, coded, tokenizer._ids(coded.words), task.detail_scale)
            task = replace(task, detail=vars(scale))
        if sources.kind == "text" and not titles.are_characters:
            known = tokenizer.vocabulary_
            usual = learn_spellings(sources, titles, self.max_length, known, task.copies)
            task = replace(task, spellings=dict(sorted((usual | task.spellings).items())))
        if is_prose:
            cost = round(by_size(len(corpus), _FIRST_JOIN_COSTS), 1) if task.copies else None
            cost = task.style["join_cost"] if task.style and len(corpus) < 200 else cost
            style = learn_style(corpus, coded, is_shared, task.style) | {"join_cost": cost}
            task = replace(task, style=style)
        self.task = replace(task, n_unknown_words=N_UNKNOWN_WORDS)
        return self.task

    def _titled(self, corpus: Corpus) -> Corpus:
        """Leave out the texts without titles, which teach only their words."""
        n = len(self.data.targets)
        return corpus if n == len(corpus) else corpus.take(np.arange(n)).recoded(corpus.words)

    def _first_task(self, is_prose: bool, copies: bool, titles: Corpus) -> Titling:
        """A copy may not outgrow nearly all true titles. Any other answer gets room to spare."""
        is_loose = not copies or self.attention == "featurewise"
        limit = 2 * titles.lengths.max() if is_loose else np.quantile(titles.lengths, 0.99)
        search = dict(PROSE_SEARCH if is_prose else PLAIN_SEARCH)
        search["max_output_length"] = int(np.clip(limit, _LEAST_LIMIT, MAX_OUTPUT_LENGTH))
        capitalise = self.task.capitalise and is_prose
        return replace(self.task, capitalise=capitalise, copies=copies, search=search)

    def _warn_of_long_titles(self, titles: Corpus) -> None:
        limit = self.settings.max_output_length
        n_long = int(np.sum(titles.lengths > limit))
        is_cut = self.attention == "featurewise"
        if n_long > (0 if is_cut else _LONG_SHARE * len(titles)):
            fate = "cuts them there" if is_cut else "learns them whole, but writes none so long"
            warnings.warn(
                f"{n_long:,} of the {len(titles):,} titles are longer than "
                f"max_output_length={limit}. This model {fate}; fit with a higher one.",
                stacklevel=2,
            )

    def longest(self, spec: Spec, corpus: Corpus) -> tuple[int, int]:
        titles = self.data.targets.words(spec.max_title_steps)
        return int(corpus.lengths.max()), max(map(len, titles)) + 1

    def training_length(self, corpus: Corpus) -> dict[str, Any]:
        titles = self.data.targets
        n_tokens = int(corpus.offsets[len(titles)]) + sum(map(len, titles.words()))
        most = round(by_size(n_tokens, _MOST_EPOCHS))
        return {"most_epochs": most, "overfits": bool(self.task.style)}

    def head(self, n_words: int) -> dict[str, Any]:
        tied = self.attention in ("pointer", "additive")
        n_outputs = n_words if self._will_grow or not tied else min(n_words, self._n_outputs)
        if self.attention == "pointer" and self.task.copies:
            n_outputs = min(n_words, _POINTER_OUTPUTS)
        head = {"task": "titles", "n_outputs": n_outputs, "controlled": self._is_controlled}
        is_exact = self.attention == "pointer" and not self.task.style
        return head | {"tied": tied, "monotonic": is_exact, "feed_forward": is_exact}

    def embedding_options(self, n_words: int) -> EmbeddingOptions:
        if self.attention not in ("pointer", "additive"):
            return EmbeddingOptions(subwords=None, n_buckets=0)
        # An exact answer needs every token.
        dropout = by_size(len(self.data.targets), _FEATURE_DROPOUT) if self.task.style else 0.0
        return EmbeddingOptions("suffix", min(n_words, 2048), feature_dropout=round(dropout, 1))

    def examples(self, prepared: Prepared) -> Examples:
        from sklattn._keras.startup import FEW_SHAPES  # starts Keras, as training is about to

        model, given = prepared.model, self.data.validation
        corpus = self._titled(prepared.text.corpus)
        pairs = checked = pair_up(model, corpus, self.data.targets.words(), FEW_SHAPES)
        if given and prepared.val_text:
            checked = pair_up(model, prepared.val_text.corpus, given.targets.words(), FEW_SHAPES)
        per_step = np.float32(1 / pairs.n_steps.mean())  # makes an epoch's loss one per word
        controls = pairs.controls and TrueControls(pairs, pairs.controls.weights, prepared.seed)

        def make(is_training: bool, rows: np.ndarray, width: int, starts: Any) -> Any:
            own, told = (pairs, controls) if is_training else (checked, None)
            inputs = own.inputs(rows, width, told.draw(rows) if told else None)
            if is_training and pairs.points and not model.task.style:
                hide_copies(inputs, _HIDING_SHARE, np.random.default_rng([prepared.seed, *rows]))
            steps = own.step_mask(rows, inputs["targets"].shape[1])
            return inputs, steps * per_step, np.ones(len(rows), np.float32)

        # A decoder that had to learn the words' frequencies would saturate doing so.
        bias = np.log(pairs.target_counts() + 0.1)
        # Told no controls, the validation loss measures the default titles.
        return Examples(partial(make, True), bias, None, self._report, partial(make, False))

    def validated(self, model: Fitted, prepared: Prepared, held: np.ndarray) -> Titling:
        data, text = self.data.validation or self.data, prepared.val_text or prepared.text
        held = np.arange(len(text.corpus)) if prepared.val_text else held
        return with_useful_steps(model, data, text.corpus, held, vars(self.settings))

    def _report(self, model: Fitted, rows: np.ndarray) -> str:
        written = Generator(model, self.data.documents[rows[:3]], vars(self.settings)).best()
        pairs = zip(self.data.targets[rows[:3]].joined(), written, strict=True)
        return "\n".join(f"  true:  {true}\n  model: {title}" for true, title in pairs)

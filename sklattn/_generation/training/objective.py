"""The generator's objective."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from sklattn._embeddings.embedder import EmbeddingOptions
from sklattn._generation.detail import DetailScale
from sklattn._generation.generator import Generator, pair_up
from sklattn._generation.pairs import Pairs
from sklattn._generation.search.decoding import Request
from sklattn._generation.spelling import learn_spellings
from sklattn._generation.style import learn_style
from sklattn._generation.task import Titling
from sklattn._generation.training.join_cost import with_join_cost
from sklattn._generation.training.settings import GeneratorSettings
from sklattn._generation.training.true_controls import TrueControls
from sklattn._model.fitted import Fitted
from sklattn._nn.spec import Spec
from sklattn._text.corpus import Corpus
from sklattn._text.tokenizer import TextTokenizer
from sklattn._training.objective import MIN_ROWS_OF_A_WORD, Examples, Objective
from sklattn._training.prepare import Prepared

#: A pointer writes only the commonest words of titles, and copies the rest.
_POINTER_OUTPUTS = 2048
#: About as many rare words as a field has. One of them is no likelier than its share of them all.
_UNKNOWN_WORDS = 10_000
#: If more of the titles are too long to write, the limit does not suit the data.
_LONG_SHARE = 0.1


class TitlingObjective(Objective[GeneratorSettings]):
    """Each word of a title, given the source and the words before it."""

    best_attention: ClassVar[str] = "pointer"
    fixed_length: ClassVar[int] = 200
    least_words: ClassVar[int] = 16_384  # leaves room for the words of a later fine-tuning

    def learn_words(self, tokenizer: TextTokenizer, corpus: Corpus, size: int | None) -> Titling:
        """Give the first ids to the words of titles, which are the ones to be written."""
        sources, titles, settings = self.data.documents, self.data.targets, self.settings
        is_new = size is None
        coded = Corpus.build(titles.words(), known=corpus.words)
        self._warn_of_long_titles(coded)
        in_sources, in_titles = corpus.counts().sign(), coded.counts().sign()
        in_sources.resize(in_titles.shape)
        is_shared = (in_sources + in_titles).getnnz(axis=0) >= MIN_ROWS_OF_A_WORD
        # With many pairs, copying serves a word of two rows better than an id of its own does.
        tokenizer.min_count = MIN_ROWS_OF_A_WORD + (1 if len(corpus) >= 1000 else 0)
        counts = in_titles.getnnz(axis=0)
        first = min(size or settings.vocab_size, max(_POINTER_OUTPUTS, settings.vocab_size // 2))
        tokenizer._learn(coded.words, counts, first)
        counts = np.where(is_shared, counts + in_sources.getnnz(axis=0), 0)
        tokenizer._learn(coded.words, counts, size)
        task = self.task
        if self.attention == "pointer" and (task.detail or is_new):
            scale = DetailScale.learn(corpus, coded, tokenizer._ids(coded.words), task.detail_scale)
            task = replace(task, detail=vars(scale))
        if sources.kind == "ids":
            return task
        usual = learn_spellings(sources, titles, self.max_length, tokenizer.vocabulary_)
        spellings = dict(sorted((usual | self.task.spellings).items()))
        style = learn_style(corpus, coded, is_shared, self.task.style)
        return replace(task, spellings=spellings, style=style, n_unknown_words=_UNKNOWN_WORDS)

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

    def head(self, n_words: int) -> dict[str, Any]:
        n_outputs = min(n_words, _POINTER_OUTPUTS) if self.attention == "pointer" else n_words
        return {"task": "titles", "n_outputs": n_outputs, "controlled": self.attention == "pointer"}

    def embedding_options(self, n_words: int) -> EmbeddingOptions:
        if self.attention != "pointer":
            return EmbeddingOptions(subwords=None, n_buckets=0)
        return EmbeddingOptions(
            subwords="suffix", n_buckets=min(n_words, 2048), feature_dropout=0.1
        )

    def examples(self, prepared: Prepared) -> Examples:
        from sklattn._keras.startup import FEW_SHAPES  # starts Keras, as training is about to

        model, corpus, given = prepared.model, prepared.text.corpus, self.data.validation
        pairs = checked = pair_up(model, corpus, self.data.targets.words(), FEW_SHAPES)
        if given and prepared.val_text:
            checked = pair_up(model, prepared.val_text.corpus, given.targets.words(), FEW_SHAPES)
        per_step = np.float32(1 / pairs.n_steps.mean())  # makes an epoch's loss one per word
        controls = pairs.controls and TrueControls(pairs, pairs.controls.weights, prepared.seed)

        def make(own: Pairs, told: Any, rows: np.ndarray, width: int, starts: Any) -> Any:
            inputs = own.inputs(rows, width, told and told.draw(rows))
            steps = own.step_mask(rows, inputs["targets"].shape[1])
            return inputs, steps * per_step, np.ones(len(rows), np.float32)

        return Examples(
            partial(make, pairs, controls),
            # Told no controls, the validation loss measures the default titles.
            make_to_validate=partial(make, checked, None),
            # A decoder that had to learn the words' frequencies would saturate doing so.
            bias=np.log(pairs.target_counts() + 0.1),
            report=self._report,
        )

    def validated(self, model: Fitted, prepared: Prepared, held: np.ndarray) -> Titling:
        data, text = self.data.validation or self.data, prepared.val_text or prepared.text
        held = np.arange(len(text.corpus)) if prepared.val_text else held
        return with_join_cost(model, data, text.corpus, held, self.settings.decoding)

    def _report(self, model: Fitted, rows: np.ndarray) -> str:
        decoding = self.settings.decoding
        written = Generator(model, self.data.documents[rows[:3]]).ranked(Request(decoding))
        pairs = zip(self.data.targets[rows[:3]].joined(), written["title"], strict=True)
        return "\n".join(f"  true:  {true}\n  model: {title}" for true, title in pairs)

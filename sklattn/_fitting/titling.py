"""Teaching titles."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from sklattn._data.encoded import Encoded
from sklattn._decoding.choosing import Decoding, Request
from sklattn._fitting.lesson import Examples, Lesson, min_count
from sklattn._model.fitted import Fitted
from sklattn._model.titling import Titling
from sklattn._model.writer import Writer, pair_up
from sklattn._readers.base import Wishes
from sklattn._spec import Spec, fields_of
from sklattn._text.corpus import Corpus
from sklattn._text.spelling import learn_spellings
from sklattn._text.style import learn_style
from sklattn._text.tokenizer import TextTokenizer

#: A pointer writes only the commonest words of titles, and copies the rest.
_POINTER_OUTPUTS = 2048


class TitleLesson(Lesson):
    """Each word of a title, given the source and the words before it."""

    best_attention: ClassVar[str] = "pointer"
    epochs: ClassVar[dict[int, int]] = {200: 25, 1_000: 6, 30_000: 5, 200_000: 2}
    batch_sizes: ClassVar[dict[int, int]] = {200: 8, 2_000: 16, 30_000: 32, 200_000: 64}
    least_words: ClassVar[int] = 16_384  # leaves room for the words of a later fine-tuning

    def learn_words(self, tokenizer: TextTokenizer, corpus: Corpus, size: int | None) -> Titling:
        """Give the first ids to the words of titles, which are the ones to be written."""
        sources, titles, settings = self.data.documents, self.data.targets, self.settings
        limit = settings.parameters["max_output_length"]
        coded = Corpus.build(titles.words(limit), known=corpus.words)
        counts = coded.document_frequency()
        tokenizer.min_count = min_count(len(corpus)) + (1 if len(corpus) >= 1000 else 0)
        first = min(size or settings.vocab_size, max(_POINTER_OUTPUTS, settings.vocab_size // 2))
        tokenizer._learn(coded.words, counts, first)
        counts[: len(corpus.words)] += corpus.document_frequency()
        tokenizer._learn(coded.words, counts, size)
        if sources.kind == "ids":
            return self.task
        usual = learn_spellings(sources, titles, settings.max_length, tokenizer.vocabulary_)
        whole = Corpus.build(titles.words(limit + 1), known=corpus.words)
        style = learn_style(corpus, whole, limit, self.task.style)
        return replace(self.task, spellings=usual | self.task.spellings, style=style)

    def longest(self, spec: Spec, corpus: Corpus) -> tuple[int, int]:
        titles = self.data.targets.words(spec.head.max_output_length)
        return int(corpus.lengths.max()), max(map(len, titles)) + 1

    def head(self, n_words: int) -> dict[str, Any]:
        n_outputs = min(n_words, _POINTER_OUTPUTS) if self.attention == "pointer" else n_words
        return {"task": "titles", "n_outputs": n_outputs}

    def wishes(self, n_words: int) -> Wishes:
        if self.attention != "pointer":
            return Wishes(subwords=None, n_buckets=0)
        return Wishes(subwords="suffix", n_buckets=min(n_words, 2048), feature_dropout=0.1)

    def examples(
        self, model: Fitted, text: Encoded, seed: int, new: bool, few_shapes: bool
    ) -> Examples:
        pairs = pair_up(model, text.corpus, self.data.targets, few_shapes)
        per_step = np.float32(1 / pairs.n_steps.mean())  # makes an epoch's loss one per word

        def make(rows: np.ndarray, width: int) -> Any:
            inputs = pairs.inputs(rows, width)
            steps = pairs.real_steps(rows, inputs["targets"].shape[1])
            return inputs, steps * per_step, np.ones(len(rows), dtype=np.float32)

        # A decoder that had to learn the words' frequencies would saturate doing so.
        return Examples(make, bias=np.log(pairs.target_counts() + 0.1), report=self._report)

    def _report(self, model: Fitted, rows: np.ndarray) -> str:
        decoding = Decoding(**fields_of(Decoding, self.settings.parameters))
        written = Writer(model, self.data.documents[rows[:3]]).ranked(Request(decoding))
        pairs = zip(self.data.targets[rows[:3]].joined(), written["title"], strict=True)
        return "\n".join(f"  true:  {true}\n  model: {title}" for true, title in pairs)

"""Write titles for some sources, or score given ones."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, repeat
from typing import Any

import numpy as np
import pandas as pd

from sklattn._generation.controls import Controls
from sklattn._generation.overlap import find
from sklattn._generation.pairs import Pairs
from sklattn._generation.search.constraints import Constraints
from sklattn._generation.search.decoding import Decoding, Request, Title, find_titles
from sklattn._generation.search.step_function import step_functions
from sklattn._generation.spelling import Speller
from sklattn._generation.style import CLOSERS
from sklattn._generation.task import Titling, read_titles
from sklattn._model.fitted import Fitted
from sklattn._nn.inputs import Encoded
from sklattn._nn.spec import fields_of
from sklattn._text.characters import join_characters
from sklattn._text.corpus import RESERVED, UNKNOWN, Corpus
from sklattn._text.documents import Documents

#: With diversity, candidates also come from these levels of detail.
_VARIED_DETAILS = np.array([0.1, 0.9])


def pair_up(
    model: Fitted[Titling],
    sources: Corpus,
    titles: Iterable[list[str]],
    few_shapes: bool = False,
    known: Sequence[str] = RESERVED,
) -> Pairs:
    """Code sources and titles alike, with the first codes for the words in `known`."""
    sources = sources.recoded(known)
    coded = Corpus.build(titles, known=sources.words)
    text, controls = model.encode(sources.recoded(coded.words)), None
    if scale := model.task.detail_scale:
        controls = Controls.free(scale.weights(coded.words, text.ids), len(coded))
    return Pairs(text, coded, controls, few_shapes)


class Generator:
    """A generator at work on `sources`, which may have been read as `text` already.

    Of its estimator's `parameters`, those that are "auto" get the fit's choice.
    """

    def __init__(
        self,
        model: Fitted[Titling],
        sources: Documents,
        parameters: Mapping[str, Any],
        text: Encoded | None = None,
    ) -> None:
        self.model, self.sources = model, sources
        text = text or model.read(sources)
        self.corpus, self.engine = text.corpus, model.engine(text)
        chosen: Any = model.task.search | {"max_output_length": model.spec.head.max_output_length}
        given = {k: v for k, v in fields_of(Decoding, parameters).items() if v != "auto"}
        self.decoding = Decoding(**chosen | given)
        self.tokenization = replace(sources.tokenization, analyzer=model.task.analyzer)

    def titles(self, y: Any, required: bool = True) -> Documents:
        """Read a title for each source."""
        return read_titles(y, self.sources, self.model.task.analyzer, required)

    def search(self, request: Request) -> list[list[Title]]:
        """Return each row's titles, best first. An empty source has one, which is empty."""
        head, task = self.model.spec.head, self.model.task
        limit = min(head.max_output_length, request.decoding.max_output_length)
        if task.id_shape is not None:
            limit = min(limit, int(np.prod(task.id_shape)))
        writable = list(self.model.tokenizer.vocabulary_)[: head.n_outputs]
        spare = Corpus.build(self._spare_words(request, limit), known=writable)
        starts = [[]] * len(self.corpus) if request.starts is None else request.starts.words()
        pairs = pair_up(self.model, self.corpus, starts, self.engine.few_shapes, spare.words)
        pairs.controls = pairs.controls and self._controls(pairs.controls, spare.words, request)
        if scale := task.detail_scale:
            request = replace(request, levels=scale.specificity_at(_VARIED_DETAILS).tolist())
        batches = partial(step_functions, pairs, spare, self.engine, len(writable))
        found = dict(find_titles(self.sources, pairs, batches, limit, task.style, request))
        for row, constraints in enumerate(request.constraints or ()):
            if constraints and found.get(row) == []:
                problem = f"No title of at most {limit} tokens meets {constraints}"
                raise ValueError(f"{problem} in row {row}.")
        return [found.get(row) or [Title([], 0.0, 0.0)] for row in range(len(self.corpus))]

    def _controls(self, free: Controls, words: list[str], request: Request) -> Controls:
        """Return the request as the decoder is told it. `words` gives the phrases their codes."""
        scale, controls = self.model.task.detail_scale, free
        if scale and request.detail is not None:
            controls = replace(controls, specificity=scale.specificity_at(request.detail))
        if request.constraints:
            codes = {word: code for code, word in enumerate(words)}
            owed = (own.missing([]) for own in request.constraints)
            phrases = [[tuple(map(codes.__getitem__, phrase)) for phrase in own] for own in owed]
            controls = replace(controls, phrases=phrases)
        return controls

    def _spare_words(self, request: Request, limit: int) -> Iterator[list[str]]:
        """Check each row's constraints, and yield the words that its title may need besides."""
        closers = list(dict.fromkeys(CLOSERS.values())) if self.model.task.style else []
        starts = repeat([]) if request.starts is None else request.starts.words(limit + 1)
        by_row = request.constraints or [Constraints()] * len(self.corpus)
        for row, (start, constraints) in enumerate(zip(starts, by_row, strict=False)):
            if conflict := constraints.conflict(start, limit):
                raise ValueError(f"The demands on row {row} cannot be met: {conflict}.")
            yield [*chain(*constraints.include), *closers]

    def best_words(self) -> list[list[str]]:
        """A plain search starts greedily, as no answer can beat one that is likelier than not."""
        decoding = self.decoding
        if decoding.length_penalty or decoding.consensus or self.model.task.style:
            return [titles[0].words for titles in self.search(Request(decoding))]
        found = [titles[0] for titles in self.search(Request(replace(decoding, beam_size=1)))]
        if len(rows := np.flatnonzero([title.confidence <= 0.5 for title in found])):
            text = self.model.encode(self.corpus.take(rows))
            unsure = Generator(self.model, self.sources[rows], vars(decoding), text)
            for row, titles in zip(rows, unsure.search(Request(decoding)), strict=True):
                found[row] = titles[0]
        return [title.words for title in found]

    def best(self) -> np.ndarray:
        """Return each row's best title: a string, or token ids if the model learned those."""
        best, id_shape = self.best_words(), self.model.task.id_shape
        if id_shape is None:
            request = Request(self.decoding)
            written = [next(self._spell(row, [words], request)) for row, words in enumerate(best)]
            return np.array(written, dtype=object)
        ids = np.zeros((len(best), int(np.prod(id_shape))), dtype=np.int64)
        for row, words in zip(ids, best, strict=True):
            row[: len(words)] = [int(word) for word in words[: len(row)]]
        return ids.reshape(len(best), *id_shape)

    def ranked(self, request: Request) -> pd.DataFrame:
        """Return distinct titles for each row, with their scores and confidences."""
        records, request = [], replace(request, with_likeness=bool(self.model.task.style))
        for row, found in enumerate(self.search(request)):
            titles: dict[str, Title] = {}
            written = self._spell(row, [title.words for title in found], request)
            for text, title in zip(written, found, strict=True):
                titles.setdefault(text, title)
            records += [(row, i, text, *own[1:]) for i, (text, own) in enumerate(titles.items(), 1)]
        return pd.DataFrame(records, columns=["row", "rank", "title", "score", "confidence"])

    def perplexity(self, titles: Documents) -> float:
        """Return the perplexity of `titles`, per word and end of title."""
        pairs, total = self.with_titles(titles), 0.0
        for rows, log_p in self._run_on_titles("call", pairs):
            mask = pairs.step_mask(rows, log_p.shape[1])
            targets, _ = pairs.targets(rows, int(self.corpus.lengths[rows].max()), log_p.shape[1])
            n_unknown = np.sum(targets[mask] == UNKNOWN)
            total += log_p[mask].sum(dtype=np.float64)
            total -= n_unknown * np.log(self.model.task.n_unknown_words)
        return float(np.exp(-total / pairs.n_steps.sum()))

    def alignment(self, titles: Documents) -> pd.DataFrame:
        """Return the attention on each word of a source, for each word of its title."""
        spec, corpus = self.model.spec, self.corpus
        pairs = self.with_titles(titles)
        parts: list[Any] = [None] * len(corpus)
        for rows, scored in self._run_on_titles("score_titles", pairs):
            for row, weights, copied in zip(rows, scored["weights"], scored["copied"], strict=True):
                written = [word[3] for word in titles.locate(row, None)]
                step, word = np.indices((len(written), corpus.lengths[row])).reshape(2, -1)
                output, index = np.array(written, dtype=object)[step], corpus.offsets[row] + word
                parts[row] = index, step, output, weights[step, word], copied[step]
        index, step, output, weight, copied = map(np.concatenate, zip(*parts, strict=True))
        result = self.sources.tokens(spec.max_length).iloc[index].reset_index(drop=True)
        result.insert(1, "step", step)
        result.insert(2, "output_token", pd.Series(output, dtype=object))
        return result.assign(weight=weight.astype(float), copied=copied.astype(float))

    def with_titles(self, titles: Documents) -> Pairs:
        pairs = pair_up(self.model, self.corpus, titles.words(), self.engine.few_shapes)
        if pairs.n_title_words.max() > (limit := self.model.spec.max_title_steps):
            raise ValueError(
                f"The title in row {pairs.n_title_words.argmax()} has more words and marks than "
                f"the max_output_length={limit} that feature-wise attention was fitted with. "
                "Leave that row out, or fit with a higher one."
            )
        return pairs

    def _run_on_titles(self, method: str, pairs: Pairs) -> Iterator[tuple[np.ndarray, Any]]:
        return self.engine.run(method, pairs.inputs, self.corpus.lengths, int(pairs.n_steps.max()))

    def _spell(self, row: int, titles: list[list[str]], request: Request) -> Iterator[str]:
        if self.model.task.analyzer == "char":
            return map(join_characters, titles)
        if self.sources.kind == "ids":
            return map(" ".join, titles)
        task, limit, starts = self.model.task, self.model.spec.max_length, request.starts
        used, vocabulary = set().union(*titles), self.model.tokenizer.vocabulary_
        if not task.copies:  # a word that the titles know is spelled as they spell it
            used = set() if self.sources.are_characters else used - task.spellings.keys()
        speller = Speller(self.sources, row, limit, used, task.spellings, vocabulary)
        start = "" if starts is None else starts[[row]].joined()[0].strip()
        phrases = request.constraints[row].include if request.constraints else {}

        def typed(words: list[str]) -> list[tuple[int, str]]:
            indices = ((find(phrase, words), text) for phrase, text in phrases.items())
            return [(index, text) for index, text in indices if index is not None]

        return (
            speller.write(words, task.capitalise, start, self._attention(row, words), typed(words))
            for words in titles
        )

    def _attention(self, row: int, title: list[str]) -> Callable[[], np.ndarray] | None:
        """Return what finds the weights of shape (title, source), if the model can copy."""

        @cache
        def weights() -> np.ndarray:
            source = self.corpus.take(np.array([row]))
            pairs = pair_up(self.model, source, [title])
            scored = self.model.engine(pairs.text).run("score_titles", pairs.inputs, source.lengths)
            return next(scored)[1]["weights"][0]

        return weights if self.model.spec.body.points else None

"""Write titles for some sources, or judge given ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from sklattn._data.pairs import Pairs
from sklattn._decoding.search import Rules, Step, beam_search, sample
from sklattn._decoding.stepper import Search, Title, find_titles
from sklattn._model.fitted import Fitted
from sklattn._model.titling import Titling
from sklattn._text.corpus import RESERVED, Corpus
from sklattn._text.documents import Documents
from sklattn._text.spelling import Speller


@dataclass(frozen=True)
class Decoding:
    """The generator's parameters that can change after fitting."""

    beam_size: int = 1
    min_output_length: int = 1
    no_repeat_ngram_size: int | None = None
    length_penalty: float = 0.0


def pair_up(
    model: Fitted[Titling],
    sources: Corpus,
    titles: Documents | None,
    few_shapes: bool,
    known: Sequence[str] = RESERVED,
) -> Pairs:
    """Code sources and titles alike, with the first codes for the words in `known`."""
    sources = sources.recoded(known)
    limit = model.spec.head.max_output_length
    words = [[]] * len(sources) if titles is None else titles.words(limit)
    coded = Corpus.build(words, known=sources.words)
    return Pairs(model.encode(sources.recoded(coded.words)), coded, few_shapes)


def sampler(seeds: np.ndarray, n_samples: int, temperature: float, top_p: float) -> Search:
    """Return a search that samples, with one of `seeds` for each row."""

    def search(step: Step, rows: np.ndarray, rules: Rules) -> Any:
        shape = n_samples, rules.max_length
        draws = np.array([np.random.default_rng(seeds[row]).random(shape) for row in rows])
        return sample(step, draws, rules, temperature, top_p)

    return search


class Writer:
    """A generator at work on `sources`."""

    def __init__(self, model: Fitted[Titling], sources: Documents) -> None:
        self.model, self.sources = model, sources
        text = model.read(sources)
        self.corpus, self.engine = text.corpus, model.engine(text)

    def search(
        self, decoding: Decoding, starts: Documents | None = None, search: Search | None = None
    ) -> list[list[Title]]:
        """Return each row's titles, best first. The default `search` is a beam search."""
        head, id_shape, beams = self.model.spec.head, self.model.task.id_shape, decoding.beam_size
        limit = head.max_output_length
        if id_shape is not None:
            limit = min(limit, int(np.prod(id_shape)))
        rules = Rules(
            limit,
            decoding.min_output_length,
            decoding.no_repeat_ngram_size or 0,
            decoding.length_penalty,
        )
        search = search or (lambda step, rows, rules: beam_search(step, len(rows), beams, rules))
        writable = list(self.model.tokenizer.vocabulary_)[: head.n_outputs]
        pairs = pair_up(self.model, self.corpus, starts, self.engine.few_shapes, writable)
        found = dict(find_titles(pairs, self.engine, len(writable), beams, rules, search))
        return [found[row] for row in range(len(found))]

    def best(self, decoding: Decoding) -> np.ndarray:
        """Return each row's best title: a string, or token ids if the model learned those."""
        best, id_shape = (
            [titles[0][1] for titles in self.search(decoding)],
            self.model.task.id_shape,
        )
        if id_shape is None:
            written = [self._spell(row, [words])[0] for row, words in enumerate(best)]
            return np.array(written, dtype=object)
        ids = np.zeros((len(best), int(np.prod(id_shape))), dtype=np.int64)
        for row, words in zip(ids, best, strict=True):
            row[: len(words)] = [int(word) for word in words[: len(row)]]
        return ids.reshape(len(best), *id_shape)

    def ranked(
        self, decoding: Decoding, n_best: int, starts: Documents | None, search: Search | None
    ) -> pd.DataFrame:
        """Return at most `n_best` distinct titles for each row, with their scores."""
        records = []
        for row, hypotheses in enumerate(self.search(decoding, starts, search)):
            titles: dict[str, float] = {}
            written = self._spell(row, [words for _, words in hypotheses], starts)
            for title, (score, _) in zip(written, hypotheses, strict=True):
                titles.setdefault(title, score)
            records += [(row, i, *item) for i, item in enumerate(titles.items(), 1)][:n_best]
        return pd.DataFrame(records, columns=["row", "rank", "title", "score"])

    def perplexity(self, titles: Documents) -> float:
        """Return the perplexity of `titles`, per word and end of title."""
        pairs, total = pair_up(self.model, self.corpus, titles, self.engine.few_shapes), 0.0
        for rows, log_p in self._judge("call", pairs):
            total += log_p[pairs.real_steps(rows, log_p.shape[1])].sum(dtype=np.float64)
        return float(np.exp(-total / pairs.n_steps.sum()))

    def alignment(self, titles: Documents) -> pd.DataFrame:
        """Return the attention on each word of a source, for each word of its title."""
        spec, corpus = self.model.spec, self.corpus
        pairs = pair_up(self.model, corpus, titles, self.engine.few_shapes)
        parts: list[Any] = [None] * len(corpus)
        for rows, judged in self._judge("judge", pairs):
            for row, weights, copied in zip(rows, judged["weights"], judged["copied"], strict=True):
                written = [word[3] for word in titles.locate(row, spec.head.max_output_length)]
                step, word = np.indices((len(written), corpus.lengths[row])).reshape(2, -1)
                output, place = np.array(written, dtype=object)[step], corpus.offsets[row] + word
                parts[row] = place, step, output, weights[step, word], copied[step]
        place, step, output, weight, copied = map(np.concatenate, zip(*parts, strict=True))
        result = self.sources.tokens(spec.max_length).iloc[place].reset_index(drop=True)
        result.insert(1, "step", step)
        result.insert(2, "output_token", pd.Series(output, dtype=object))
        return result.assign(weight=weight.astype(float), copied=copied.astype(float))

    def _judge(self, method: str, pairs: Pairs) -> Iterator[tuple[np.ndarray, Any]]:
        return self.engine.run(method, pairs.inputs, self.corpus.lengths, int(pairs.n_steps.max()))

    def _spell(
        self, row: int, titles: list[list[str]], starts: Documents | None = None
    ) -> list[str]:
        if self.sources.kind == "ids":
            return [" ".join(words) for words in titles]
        task, limit = self.model.task, self.model.spec.max_length
        used, vocabulary = set().union(*titles), self.model.tokenizer.vocabulary_
        speller = Speller(self.sources, row, limit, used, task.spellings, vocabulary)
        start = "" if starts is None else starts[[row]].joined()[0].strip()
        return [
            speller.write(words, task.capitalise, start, self._attention(row, words))
            for words in titles
        ]

    def _attention(self, row: int, title: list[str]) -> Callable[[], np.ndarray] | None:
        """Return what finds the weights of shape (title, source), if the model can copy."""

        @cache
        def weights() -> np.ndarray:
            source = self.corpus.take(np.array([row]))
            coded = Corpus.build([title], known=source.words)
            text = self.model.encode(source.recoded(coded.words))
            judged = self.model.engine(text).run("judge", Pairs(text, coded).inputs, source.lengths)
            return next(judged)[1]["weights"][0]

        return weights if self.model.spec.body.points else None

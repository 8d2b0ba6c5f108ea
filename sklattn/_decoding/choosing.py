"""From a request to each row's titles: search or sample, judge, and put in order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sklattn._data.pairs import Pairs
from sklattn._decoding.consensus import likeness, spread_out
from sklattn._decoding.demands import Demands
from sklattn._decoding.guard import Grammar, Guard
from sklattn._decoding.sampling import even_draws, nucleus, quick_draw, sample
from sklattn._decoding.search import Hypothesis, Rules, beam_search
from sklattn._decoding.stepper import Stepper, steppers
from sklattn._limits import MAX_BEAM
from sklattn._runtime.engine import Engine
from sklattn._text.corpus import Corpus
from sklattn._text.documents import Documents

#: The samples that a title is compared with.
_JUDGES = 12
#: How much a title's score counts beside its confidence.
_SCORE_WEIGHT = 0.02
_BEAMS_TO_INCLUDE = 12
#: With diversity, this many samples for each title join the candidates, drawn in that way.
_CANDIDATES, _VARIED = 8, nucleus(0.7, 0.95)


class Title(NamedTuple):
    """Its confidence is 0 if it was not judged."""

    words: list[str]
    score: float
    confidence: float


@dataclass(frozen=True)
class Decoding:
    """The generator's parameters that can change after fitting."""

    max_output_length: int
    min_output_length: int
    beam_size: int
    consensus: bool
    no_repeat_ngram_size: int | None
    length_penalty: float


@dataclass(frozen=True)
class Sampling:
    """How to sample, with one of `seeds` for each row."""

    seeds: np.ndarray
    temperature: float
    top_p: float


@dataclass(frozen=True)
class Request:
    """What one call asks for."""

    decoding: Decoding
    n_best: int = 1
    starts: Documents | None = None
    demands: list[Demands] | None = None
    diversity: float = 0.0
    sampling: Sampling | None = None
    #: Whether confidences are wanted even where the choice does not need them.
    judged: bool = True

    @property
    def n_varied(self) -> int:
        """How many samples to draw for the sake of diversity."""
        return min(_CANDIDATES * self.n_best, MAX_BEAM) * (self.diversity > 0 and self.n_best > 1)


def find_titles(
    pairs: Pairs,
    spare: Corpus,
    engine: Engine,
    n_writable: int,
    limit: int,
    style: dict[str, Any] | None,
    request: Request,
) -> Iterator[tuple[int, list[Title]]]:
    """Yield each row that is not empty with its titles, best first."""
    decoding, corpus = request.decoding, pairs.text.corpus
    ngram = decoding.no_repeat_ngram_size or 0
    grammar = Grammar(style, pairs.titles.words, n_writable, limits_repeats=ngram > 0)
    rules = Rules(limit, decoding.min_output_length, ngram, decoding.length_penalty)
    demands = request.demands or [Demands()] * len(corpus)
    includes = np.array([bool(own.include) for own in demands])
    for including in np.unique(includes[~corpus.empty]):
        beams = max(request.n_best, decoding.beam_size, _BEAMS_TO_INCLUDE * int(including))
        rows = np.flatnonzero((includes == including) & ~corpus.empty)
        most = max(beams, request.n_varied)
        for some, stepper in steppers(pairs, spare, engine, n_writable, most, rows):
            own = replace(rules, forced=stepper.forced, sources=stepper.copy_tokens)
            batch = _Batch(stepper, some, grammar, own, [demands[row] for row in some])
            yield from zip(some.tolist(), batch.titles(request, beams), strict=True)


@dataclass(frozen=True)
class _Batch:
    stepper: Stepper
    rows: np.ndarray
    grammar: Grammar
    rules: Rules
    demands: list[Demands]

    def titles(self, request: Request, beams: int) -> Iterator[list[Title]]:
        decoding, sampling, n_rows = request.decoding, request.sampling, len(self.rows)
        by_consensus = decoding.consensus and not sampling
        varied: list[list[Hypothesis]] = [[]] * n_rows
        if sampling:
            seeds, draw = sampling.seeds[self.rows], nucleus(sampling.temperature, sampling.top_p)
            found = self._sample(self.demands, seeds, request.n_varied or request.n_best, draw)
        else:
            found = beam_search(self.stepper, n_rows, beams, self._guarded(self.demands))
            if request.n_varied:
                varied = self._sample(self.demands, None, request.n_varied, _VARIED)
        judges: list[list[Hypothesis]] = [[]] * n_rows
        if request.judged or (by_consensus and beams > 1):
            free = [Demands({}, own.exclude) if own.include else own for own in self.demands]
            judges = self._sample(free, None, _JUDGES, quick_draw)
        for at in range(n_rows):
            samples = [self._words(at, tokens) for _, tokens in judges[at]]
            titles = self._judged(at, found[at][: None if beams > 1 or sampling else 1], samples)
            if by_consensus and samples:
                titles.sort(key=_merit, reverse=True)
            if request.n_varied and titles:
                known = {tuple(title.words) for title in titles}
                titles += [
                    t for t in self._judged(at, varied[at], samples) if tuple(t.words) not in known
                ]
                merits = np.array([_merit(title) for title in titles])
                places = spread_out(
                    [t.words for t in titles], merits, request.diversity, request.n_best
                )
                titles = [titles[place] for place in places]
            yield titles[: request.n_best]

    def _judged(self, at: int, found: list[Hypothesis], samples: list[list[str]]) -> list[Title]:
        """Return the distinct ones of `found` that meet the demands."""
        scores = {tuple(self._words(at, tokens)): score for score, tokens in found}
        titles = [list(words) for words in scores if not self.demands[at].missing(words)]
        shares = likeness(titles, samples).sum(axis=1) / max(len(samples), 1)
        return [
            Title(words, scores[tuple(words)], float(share))
            for words, share in zip(titles, shares, strict=True)
        ]

    def _sample(
        self, demands: list[Demands], seeds: Any, n: int, draw: Any
    ) -> list[list[Hypothesis]]:
        shape = n, self.rules.max_length
        if seeds is None:
            draws = np.broadcast_to(even_draws(*shape), (len(demands), *shape))
        else:
            draws = np.array([np.random.default_rng(seed).random(shape) for seed in seeds])
        rules = self._guarded(demands, samples=True)
        return sample(self.stepper, draws, rules, draw, fixed=self.stepper.engine.few_shapes)

    def _guarded(self, demands: list[Demands], samples: bool = False) -> Rules:
        return replace(self.rules, guard=Guard(self.grammar, self.stepper.codes, demands, samples))

    def _words(self, at: int, tokens: list[int]) -> list[str]:
        return [self.grammar.words[code] for code in self.stepper.codes[at, tokens].tolist()]


def _merit(title: Title) -> float:
    return title.confidence + _SCORE_WEIGHT * title.score

"""From a request to each row's titles: search or sample, then rank."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from sklattn._generation.layout import gaps
from sklattn._generation.pairs import Pairs
from sklattn._generation.search.beam_search import Hypothesis, Rules, beam_search
from sklattn._generation.search.constraints import Constraints
from sklattn._generation.search.grammar import ConstraintProcessor, Grammar
from sklattn._generation.search.minimum_bayes_risk import maximal_marginal_relevance, similarity
from sklattn._generation.search.phrases import Phrases
from sklattn._generation.search.sampling import even_draws, nucleus, sample, unsorted_draw
from sklattn._generation.search.step_function import StepFunction
from sklattn._limits import MAX_BEAM
from sklattn._text.documents import Documents

#: The samples that a title is compared with. More gain little, and each costs about a beam.
_CONSENSUS_SAMPLES = 24
#: How much a title's score counts beside its confidence, which alone would reward any join.
_SCORE_WEIGHT = 0.04
#: Included phrases need beams at each stage of being written. Fewer put them off to the end.
_BEAMS_TO_INCLUDE = 12
#: With diversity, this many samples for each title join the candidates, drawn in that way.
_CANDIDATES, _VARIED = 8, nucleus(0.7, 0.95)

#: For that many beams and those rows, it yields what `step_functions` does.
StepFunctions = Callable[[int, np.ndarray], Iterator[tuple[np.ndarray, StepFunction]]]


class Title(NamedTuple):
    """Its confidence is its likeness to the model's samples, or without those its probability."""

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
    no_repeat_ngram_size: int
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
    constraints: list[Constraints] | None = None
    diversity: float = 0.0
    #: From 0 to 1 for each row, or NaN where the model is to choose.
    detail: np.ndarray | None = None
    #: The specificities at which to look for further candidates, for the sake of diversity.
    levels: Sequence[float] = ()
    sampling: Sampling | None = None
    #: Whether samples give the confidences even where the choice does not need them.
    with_likeness: bool = False

    @property
    def n_varied(self) -> int:
        """How many samples to draw for the sake of diversity."""
        return min(_CANDIDATES * self.n_best, MAX_BEAM) if self.diversity and self.n_best > 1 else 0


def find_titles(
    sources: Documents,
    pairs: Pairs,
    batches: StepFunctions,
    limit: int,
    style: dict[str, Any] | None,
    request: Request,
) -> Iterator[tuple[int, list[Title]]]:
    """Yield each row that is not empty with its titles, best first."""
    decoding, corpus = request.decoding, pairs.text.corpus
    ngram = decoding.no_repeat_ngram_size
    grammar = Grammar(style, pairs.titles.words)
    rules = Rules(limit, decoding.min_output_length, ngram, float(decoding.length_penalty))
    constraints = request.constraints or [Constraints()] * len(corpus)
    includes = np.array([bool(own.include) for own in constraints])
    for including in np.unique(includes[~corpus.empty]):
        beams = max(decoding.beam_size, _BEAMS_TO_INCLUDE if including else 1)
        rows = np.flatnonzero((includes == including) & ~corpus.empty)
        most = max(beams, request.n_best, request.n_varied)
        for some, step_function in batches(most, rows):
            own = replace(rules, forced=step_function.forced)
            if style and pairs.points and (cost := style["join_cost"]):
                codes, tokens = step_function.codes, step_function.copy_tokens
                n_read, width = pairs.text.spec.max_length, tokens.shape[1]
                layout = gaps(sources, step_function.engine.fill(some), n_read, width)
                own = replace(own, phrases=Phrases(grammar, codes, tokens, layout, cost))
            batch = _Batch(step_function, some, grammar, own, [constraints[row] for row in some])
            yield from zip(some.tolist(), batch.titles(request, beams), strict=True)


@dataclass(frozen=True)
class _Batch:
    step_function: StepFunction
    rows: np.ndarray
    grammar: Grammar
    rules: Rules
    constraints: list[Constraints]

    def titles(self, request: Request, beams: int) -> Iterator[list[Title]]:
        decoding, sampling, n_rows = request.decoding, request.sampling, len(self.rows)
        by_consensus = decoding.consensus and not sampling
        # The first title comes from `found`, so that it does not depend on how many are asked for.
        others: list[list[list[Hypothesis]]] = []
        if sampling:
            seeds, draw = sampling.seeds[self.rows], nucleus(sampling.temperature, sampling.top_p)
            found = self._sample(self.constraints, seeds, request.n_varied or request.n_best, draw)
        else:
            rules = self._constrained(self.constraints)
            found = beam_search(self.step_function, n_rows, beams, rules)
            if request.n_best > beams:
                others.append(beam_search(self.step_function, n_rows, request.n_best, rules))
            if request.n_varied:
                others.append(self._sample(self.constraints, None, request.n_varied, _VARIED))
                others += self._at_other_levels(request, max(beams, request.n_best))
        drawn: list[list[Hypothesis]] = [[]] * n_rows
        if request.with_likeness or (by_consensus and beams > 1):
            free = [Constraints({}, own.exclude) for own in self.constraints]
            # These stand for the true title, so they may join what they like.
            plain = replace(self, rules=replace(self.rules, phrases=None))
            drawn = plain._sample(free, None, _CONSENSUS_SAMPLES, unsorted_draw, True)
        for at in range(n_rows):
            samples = [self._words(at, tokens) for _, tokens in drawn[at]]
            first = found[at][: None if beams > 1 or sampling else 1]
            titles = self._with_confidence(at, first, samples)
            more = self._with_confidence(at, [h for own in others for h in own[at]], samples)
            known = {tuple(title.words) for title in titles}
            more = [title for title in more if tuple(title.words) not in known]
            key = _utility if by_consensus else attrgetter("score")
            titles.sort(key=key, reverse=True)
            titles[1:] = sorted(titles[1:] + more, key=key, reverse=True)
            if request.n_varied and titles:
                utilities = np.array([_utility(title) for title in titles])
                words, wanted = [title.words for title in titles], request.n_best
                indices = maximal_marginal_relevance(words, utilities, request.diversity, wanted)
                titles = [titles[index] for index in indices]
            yield titles[: request.n_best]

    def _at_other_levels(self, request: Request, beams: int) -> Iterator[list[list[Hypothesis]]]:
        """Search at each of the request's `levels`, for the rows whose detail is left open.

        Their scores are those under that level.
        """
        if not (asked := self.step_function.controls):
            return
        for level in request.levels:
            specificity = np.where(np.isnan(asked.specificity), level, asked.specificity)
            step_function = copy.copy(self.step_function)
            step_function.controls = replace(asked, specificity=specificity)
            rules = self._constrained(self.constraints)
            yield beam_search(step_function, len(self.rows), min(beams, _BEAMS_TO_INCLUDE), rules)

    def _with_confidence(
        self, at: int, found: list[Hypothesis], samples: list[list[str]]
    ) -> list[Title]:
        """Return the distinct ones of `found` that meet the constraints."""
        scores = {tuple(self._words(at, tokens)): score for score, tokens in found}
        titles = [list(words) for words in scores if not self.constraints[at].missing(words)]
        own = [scores[tuple(words)] for words in titles]
        steps = np.minimum([len(words) + 1 for words in titles], self.rules.max_length)
        shares = np.exp(own * steps**self.rules.length_penalty)
        if samples and titles:
            shares = similarity(titles, samples).mean(axis=1)
        return list(map(Title, titles, own, shares.tolist()))

    def _sample(
        self, constraints: list[Constraints], seeds: Any, n: int, draw: Any, unknown: bool = False
    ) -> list[list[Hypothesis]]:
        shape = n, self.rules.max_length
        if seeds is None:
            draws = np.broadcast_to(even_draws(*shape), (len(constraints), *shape))
        else:
            draws = np.array([np.random.default_rng(seed).random(shape) for seed in seeds])
        rules = self._constrained(constraints, True, unknown)
        fixed = self.step_function.engine.few_shapes
        return sample(self.step_function, draws, rules, draw, fixed)

    def _constrained(self, constraints: list[Constraints], *options: bool) -> Rules:
        codes = self.step_function.codes
        processor = ConstraintProcessor(self.grammar, codes, constraints, *options)
        return replace(self.rules, processor=processor)

    def _words(self, at: int, tokens: list[int]) -> list[str]:
        return [self.grammar.words[code] for code in self.step_function.codes[at, tokens].tolist()]


def _utility(title: Title) -> float:
    return title.confidence + _SCORE_WEIGHT * title.score

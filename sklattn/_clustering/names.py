"""Names for groups of rows, each with the share of its rows that it is true of."""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sklattn._clustering.phrases import BREAK, LONGEST, Phrases, Wording
from sklattn._pipelines import NOISE
from sklattn._text.written_words import numbered

#: Phrases are chosen on about this many words, and on at least this many rows of each cluster.
_SAMPLE_WORDS, _SAMPLE_ROWS = 1_000_000, 200
#: Phrases that compete for a name. Each is compared with every chosen one.
_CANDIDATES = 300
#: A phrase is this many times as common inside its group as outside. More than the second
#: counts for nothing, or a rare phrase would beat one that most of the rows hold.
_LEAST_LIFT, _MOST_LIFT = 2, 10
#: A phrase in fewer of a group's rows says too little about it.
_LEAST_SHARE = 0.03
#: A phrase stands for a part of it if it is in this share of that part's rows.
_COMPLETES = 0.7
#: What a row is worth to a phrase once another phrase of the name has covered it.
_COVERED = 0.2
#: What is left of the worth of a phrase that starts or ends inside a term.
_FRAGMENT = 0.05
#: A further phrase must be worth this share of the first.
_LEAST_GAIN = 0.12
#: A small number, a letter or two, and what is left of a word that has lost its apostrophe.
_DEBRIS = re.compile(r"^(\d{1,3}|[a-z]{1,2}|[A-Z])$|(^| )[dlst]( |$)")
_MIXED = "Mixed: "


class Name(NamedTuple):
    """Phrases joined by commas, and the share of the rows that hold one. A mixed name says so."""

    name: str
    coverage: float
    mixed: bool


NOISE_NAME = Name("(noise)", np.nan, True)


class Namer:
    """Names the `clusters` of `texts`, and their unions and parts."""

    def __init__(
        self,
        texts: list[str],
        clusters: np.ndarray,
        stop_words: frozenset[str] = frozenset(),
        function_words: frozenset[str] = frozenset(),
    ) -> None:
        self._wording, self._clusters = Wording(texts, stop_words), clusters
        corpus = self._wording.corpus
        self._says_nothing = self._wording.leads_on | [w in function_words for w in corpus.words]
        _, group, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
        chances = np.maximum(_SAMPLE_WORDS / len(corpus.codes), _SAMPLE_ROWS / sizes[group])
        self._sample = np.flatnonzero(np.random.default_rng(0).random(len(clusters)) < chances)
        self._phrases = Phrases.of(corpus, self._sample)
        self._everywhere = self._phrases.count(np.ones(len(self._sample), bool))

    def of_clusters(self, n_phrases: int = 3) -> dict[int, Name]:
        numbers = np.setdiff1d(self._clusters, NOISE).tolist()
        names = self.of_groups([self._clusters == n for n in numbers], None, n_phrases)
        return {NOISE: NOISE_NAME} | dict(zip(numbers, names, strict=True))

    def of_groups(
        self, groups: list[np.ndarray], among: np.ndarray | None = None, n_phrases: int = 3
    ) -> list[Name]:
        """Name the rows marked in each of `groups`. Namesakes also get what sets them apart."""
        names = [self.of_rows(inside, among, n_phrases) for inside in groups]
        keys = [frozenset(re.split(r"s?, |s?$", name.name.casefold())) for name in names]
        for number, (inside, key) in enumerate(zip(groups, keys, strict=True)):
            if keys.count(key) > 1 and names[number].coverage:
                twins = np.any([groups[i] for i, other in enumerate(keys) if other == key], axis=0)
                if (own := self.of_rows(inside, twins, 1)).coverage:
                    longer = f"{names[number].name}, {own.name.removeprefix(_MIXED)}"
                    names[number] = names[number]._replace(name=longer)
        texts = numbered([name.name for name in names])
        return [name._replace(name=text) for name, text in zip(names, texts, strict=True)]

    def of_rows(
        self, inside: np.ndarray, among: np.ndarray | None = None, n_phrases: int = 3
    ) -> Name:
        """Name the rows marked in `inside`, apart from all others and from the rest of `among`."""
        covered, parts = np.zeros(len(inside), bool), []
        for phrase in self._choose(inside, among, n_phrases):
            rows, steps = self._wording.indices(phrase)
            parts.append(self._wording.spelling(phrase, rows[inside[rows]], steps[inside[rows]]))
            covered[rows] = True
        coverage = float(covered[inside].mean())
        name = _MIXED * (coverage < 0.5) + (", ".join(parts) or "no typical words")
        return Name(name, coverage, coverage < 0.5)

    def _choose(self, inside: np.ndarray, among: np.ndarray | None, n: int) -> Iterator[np.ndarray]:
        """Yield phrases that cover many rows between them, and few of the others."""
        whole, inside = inside, inside[self._sample]
        if not inside.any():
            return
        candidates, worth = self._candidates(inside, None if among is None else among[self._sample])
        codes = self._phrases.codes[candidates]
        holds = self._phrases.holds[inside][:, candidates].tocsc()
        words = [[self._wording.corpus.words[c] for c in row[row != BREAK]] for row in codes]
        weights, least, looked_at = np.ones(inside.sum()), 0.0, set()
        for _ in range(n if len(candidates) else 0):
            gains = worth * (weights @ holds)
            while (best := int(gains.argmax())) not in looked_at:
                looked_at.add(best)
                share = self._wholeness(codes[best], whole)
                worth[best], gains[best] = share * worth[best], share * gains[best]
            if gains[best] <= least:
                return
            yield codes[best]
            least = max(least, _LEAST_GAIN * gains[best])
            weights[holds[:, best].indices] = _COVERED
            worth = np.where([_near_duplicates(words[best], other) for other in words], 0, worth)

    def _wholeness(self, phrase: np.ndarray, inside: np.ndarray) -> float:
        """Return what is left of a phrase's worth. One with a capital letter may start anywhere."""
        rows, steps = self._wording.indices(phrase)
        uses = rows[inside[rows]], steps[inside[rows]]
        if _DEBRIS.search(spelled := self._wording.spelling(phrase, *uses)):
            return 0
        return _FRAGMENT if spelled[0].islower() and self._wording.continues_a_term(*uses) else 1

    def _candidates(
        self, inside: np.ndarray, among: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return some phrases, and what each is worth for a row that it covers."""
        count, size = self._phrases.count(inside), inside.sum()
        outside = (self._everywhere - count + 0.1) / (len(inside) - size + 1)
        if among is not None:
            siblings = among & ~inside
            outside = np.maximum(outside, self._phrases.count(siblings) / max(siblings.sum(), 1))
        lift = count / size / outside
        is_common = count >= max(_LEAST_SHARE * size, min(2, size))
        found = np.flatnonzero((lift >= _LEAST_LIFT) & is_common)
        codes, leads_on = self._phrases.codes[found], self._wording.leads_on
        lengths = np.count_nonzero(codes, axis=1)
        first, last = codes[:, 0], codes[np.arange(len(codes)), lengths - 1]
        worth = (1 - 1 / lift[found]) * np.log(np.minimum(lift[found], _MOST_LIFT))
        words = self._wording.corpus.words
        worth[leads_on[last]] *= 0.4
        worth *= [0.4 if words[code][0].isdigit() else 1 for code in first]
        is_small_word = leads_on[first] & np.array([len(words[code]) <= 3 for code in first], bool)
        worth[is_small_word & (lift[first] < _MOST_LIFT)] *= 0.5
        after_another, before_another = self._wording.bound
        worth[after_another[first] | (before_another[last] & (lengths < LONGEST))] *= _FRAGMENT
        worth[self._wording.is_stop_word[first] | self._wording.is_stop_word[last]] = 0
        # A word that leads on may stand at an edge only if it is as typical as a name must be.
        opens_a_term = before_another[first] | after_another[codes[:, 1]]
        for edge, is_bound in ((first, opens_a_term), (last, before_another[last])):
            worth[leads_on[edge] & ~is_bound & (lift[edge] < 2 * _LEAST_LIFT)] = 0
        worth[self._says_nothing[first] & (lengths == 1)] = 0  # such as "to" and "illustrated"
        ends_short = np.array([len(words[code]) <= 3 for code in last], bool)
        worth[self._says_nothing[last] & ends_short] = 0
        order = np.argsort(-worth * count[found], kind="stable")[:_CANDIDATES]
        order = order[worth[order] > 0]
        found, worth = found[order], worth[order]
        return found, _completed(self._phrases.codes[found], count[found], worth)


def _completed(codes: np.ndarray, counts: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """Return `worth`, with none left to a phrase that is mostly a part of a longer one."""
    phrases = [tuple(row[row != BREAK].tolist()) for row in codes]
    indices, kept = {phrase: index for index, phrase in enumerate(phrases)}, worth.copy()
    for whole, phrase in enumerate(phrases):
        for part in {phrase[a:b] for a, b in combinations(range(len(phrase) + 1), 2)} - {phrase}:
            if (index := indices.get(part)) is not None:
                covers = counts[whole] >= _COMPLETES * counts[index]
                if covers and worth[whole] >= _COMPLETES * worth[index]:
                    kept[index] = 0
    return kept


def _near_duplicates(first: list[str], second: list[str]) -> bool:
    """Return whether one phrase's words are all in the other, or two are, in whatever ending."""
    shared = sum(any(_same_stem(a, b) for b in second) for a in first)
    short, long = sorted(["".join(first), "".join(second)], key=len)
    return shared >= min(len(first), len(second), 2) or (len(short) > 4 and short in long)


def _same_stem(first: str, second: str) -> bool:
    short, long = sorted(map(len, (first, second)))
    stem = next((i for i in range(short) if first[i] != second[i]), short)
    return stem >= max(4, 0.55 * short) or stem == long or stem == long - 1 == 3

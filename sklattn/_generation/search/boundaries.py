"""Where the phrases of a source start and end.

A boundary is strong at either end of a sentence, a paragraph or a cell. It is weak at a comma, at a
bracket, and beside a word that no title ends on, such as "of". Anywhere else is inside a phrase.
"""

from dataclasses import dataclass

import numpy as np

from sklattn._generation.layout import BREAK, NOTHING
from sklattn._generation.search.grammar import Grammar
from sklattn._text.corpus import END

#: The factors for cutting a source inside a phrase, and at a weak boundary.
INSIDE, _WEAK = 2.0**-13, 0.5


@dataclass(frozen=True)
class Boundaries:
    """Factors of shape (rows, steps), for a title that does each thing at a step of its source."""

    starts: np.ndarray
    ends: np.ndarray
    #: These two are for the middle of a title, where it joins one stretch to another.
    enters: np.ndarray
    leaves: np.ndarray
    #: For coming to a step from the one before.
    goes_on: np.ndarray
    #: No factor, but how many tokens a title must copy from a step on, before it may end.
    needs: np.ndarray


def boundaries(grammar: Grammar, words: np.ndarray, gaps: np.ndarray) -> Boundaries:
    """Return those of the sources that have the codes `words`, with `gaps` before them."""
    # The longest row gets padding too, so that no row's boundaries depend on the others.
    words = np.insert(words, words.shape[1], END, axis=1)
    gaps = np.insert(gaps, gaps.shape[1], BREAK, axis=1)
    is_inside = _is_inside_word(~grammar.divides[words], gaps == NOTHING)
    # A mark within a word, as in "geo-redundant" and "numpy.sum", divides nothing.
    in_word = is_inside | _following(is_inside)
    kinds = grammar.separates, grammar.divides, grammar.stops, grammar.finishes
    separates, divides, stops, finishes = (kind[words] & ~in_word for kind in kinds)
    opens, closes = grammar.opens[words], grammar.closes[words]
    is_first = (gaps == BREAK) | previous(stops)
    is_last = _following(is_first | stops)
    starts = _first_that_holds(
        (is_inside | divides, INSIDE),
        (is_first | previous(is_first & separates), 1),  # an article may be left out
        (previous(separates), _WEAK),
    )
    ends = _first_that_holds(
        (finishes, 1),
        (_following(is_inside) | grammar.dangles[words] | stops, INSIDE),
        (is_last, 1),
        (_following(divides) | (_following(separates) & ~grammar.leads_on[words]), _WEAK),
    )
    # What is in brackets may stand inside a phrase, as in "random (Gaussian) noise".
    closed = np.take_along_axis(ends, _following(_first_from(closes)), axis=1)
    ends = np.where(_following(opens & ~closes) & ~is_last, np.minimum(ends, closed), ends)
    end = _first_from(ends > INSIDE)
    enters = np.maximum(starts, separates) * ~(grammar.finishes[words] & in_word)
    is_pause = divides & ~opens & ~closes
    goes_on = _first_that_holds((finishes, 0), (is_first, INSIDE), (is_pause, _WEAK), (True, 1))
    is_reached = end <= _first_from(_following(is_first))
    needs = np.where(is_reached, end - np.arange(words.shape[1]) + 1, np.inf)
    found = starts, ends, enters, np.maximum(ends, separates), goes_on, needs
    return Boundaries(*(own[:, :-1] for own in found))


def previous(values: np.ndarray) -> np.ndarray:
    """Return each step's neighbour on the left, and zero for the first."""
    moved = np.zeros_like(values)
    moved[..., 1:] = values[..., :-1]
    return moved


def _following(values: np.ndarray) -> np.ndarray:
    """Return each step's neighbour on the right. The last, which is padding, gets the first."""
    return np.roll(values, -1, axis=-1)


def _first_that_holds(*cases: tuple[np.ndarray | bool, float]) -> np.ndarray:
    conditions, factors = zip(*cases, strict=True)
    return np.select(conditions, factors, INSIDE).astype(np.float32)


def _first_from(marked: np.ndarray) -> np.ndarray:
    """Return for each step the first marked one from there on, or the last step."""
    steps = np.where(marked, np.arange(marked.shape[1]), marked.shape[1] - 1)
    return np.minimum.accumulate(steps[:, ::-1], axis=1)[:, ::-1]


def _is_inside_word(is_part: np.ndarray, is_attached: np.ndarray) -> np.ndarray:
    """Return whether the gap before each step has parts of one written word on both sides."""
    parts, is_new = is_part.ravel(), ~is_attached.ravel()
    word, n_before = np.cumsum(is_new) - 1, np.cumsum(parts) - parts
    n_before -= n_before[is_new][word]
    return ((n_before > 0) & (n_before < np.bincount(word, parts)[word])).reshape(is_part.shape)

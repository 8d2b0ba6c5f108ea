"""Controls for training: the true title's specificity and one of its phrases, shown at times."""

import numpy as np

from sklattn._generation.controls import Controls
from sklattn._generation.detail import specificity
from sklattn._generation.pairs import Pairs

#: How often a row is shown each. The rest of the time, the decoder learns to do without.
_DETAIL_SHARE, _PHRASE_SHARE = 0.4, 0.25
#: The specificity is shown with this much noise. A decoder that could trust it exactly would
#: break a title off in the middle of a phrase to meet it.
_BLUR = 0.1
#: How often a phrase has one, two and three words.
_PHRASE_LENGTHS = [0.35, 0.45, 0.2]


class TrueControls:
    """Draws the controls of a batch. Its rows alone decide what is shown."""

    def __init__(self, pairs: Pairs, weights: np.ndarray, seed: int) -> None:
        self._titles, self._weights, self._seed = pairs.titles, weights, seed
        self._specificity = specificity(pairs.text.corpus, pairs.titles, weights)

    def draw(self, rows: np.ndarray) -> Controls:
        random = np.random.default_rng([self._seed, *rows])
        draws = random.random((2, len(rows)))
        is_shown = draws[1] < _PHRASE_SHARE
        phrases = [self._phrases(row, random) if is_shown[i] else [] for i, row in enumerate(rows)]
        blurred = self._specificity[rows] * random.lognormal(0, _BLUR, len(rows))
        shown = np.where(draws[0] < _DETAIL_SHARE, blurred, np.nan)
        return Controls(self._weights, shown, phrases)

    def _phrases(self, row: int, random: np.random.Generator) -> list[tuple[int, ...]]:
        """Return a stretch of the title that starts and ends with a term, if it has one."""
        codes = self._titles.codes[self._titles.offsets[row] : self._titles.offsets[row + 1]]
        terms = np.flatnonzero(self._weights[codes])
        if not len(terms):
            return []
        start = random.choice(terms)
        end = terms[terms <= start + random.choice(len(_PHRASE_LENGTHS), p=_PHRASE_LENGTHS)][-1]
        return [tuple(codes[start : end + 1].tolist())]

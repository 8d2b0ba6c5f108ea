"""Drop those optional steps of a search that spoil the answers for held-out rows."""

from dataclasses import replace

import numpy as np

from sklattn._data.dataset import Dataset
from sklattn._generation.generator import Generator
from sklattn._generation.search.minimum_bayes_risk import similarity
from sklattn._generation.style import JOIN_COSTS
from sklattn._generation.task import PLAIN_SEARCH, Titling
from sklattn._model.fitted import Fitted
from sklattn._text.corpus import Corpus

#: Fewer rows show nothing. More would take long, and would notice a loss that nobody minds.
_FEWEST_ROWS, _MOST_ROWS = 10, 500
#: A step stays unless it loses this many standard errors of ROUGE-L. Whole phrases may lose this
#: much besides, as ROUGE does not see that titles break without them.
_TOLERANCE, _WORTH_OF_PHRASES = 2.0, 0.02


def with_useful_steps(
    model: Fitted[Titling], data: Dataset, corpus: Corpus, held: np.ndarray, parameters: dict
) -> Titling:
    """Return the task of `model`, which has not seen the `held` rows of `data` and its `corpus`."""
    task, rows = model.task, held[:: -(-len(held) // _MOST_ROWS) or 1]
    if not task.style or len(rows) < _FEWEST_ROWS:
        return task
    text, true = model.encode(corpus.take(rows)), list(data.targets[rows].words())

    def scores(own: Titling) -> np.ndarray:
        written = Generator(replace(model, task=own), data.documents[rows], parameters, text)
        pairs = zip(true, written.best_words(), strict=True)
        return np.array([similarity([a], [b])[0, 0] for a, b in pairs])

    plain = replace(task, style=None, search=task.search | PLAIN_SEARCH)
    if np.mean(scores(plain) == 1) > 0.5:  # the answers are exact, which any step would spoil
        return plain
    first, current = task.style["join_cost"] or 0, scores(task)
    changes = [{"join_cost": cost} for cost in JOIN_COSTS if first > (cost or 0)]
    changes += [{name: off} for name, off in PLAIN_SEARCH.items() if parameters[name] == "auto"]
    for change in changes:
        part = "style" if "join_cost" in change else "search"
        other = replace(task, **{part: getattr(task, part) | change})
        gains = scores(other) - current
        noise = gains.std(ddof=1) / np.sqrt(len(gains))
        if gains.mean() > _TOLERANCE * noise + _WORTH_OF_PHRASES * (part == "style"):
            task, current = other, current + gains
    return task

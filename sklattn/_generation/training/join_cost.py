"""Choose what a join costs: as much as leaves held-out titles no worse than chance explains."""

from dataclasses import replace

import numpy as np

from sklattn._data.dataset import Dataset
from sklattn._generation.generator import Generator
from sklattn._generation.search.decoding import Decoding
from sklattn._generation.search.minimum_bayes_risk import similarity
from sklattn._generation.style import JOIN_COSTS
from sklattn._generation.task import Titling
from sklattn._model.fitted import Fitted
from sklattn._text.corpus import Corpus

#: Fewer rows show nothing. More would take long, and would notice a loss that nobody minds.
_FEWEST_ROWS, _MOST_ROWS = 20, 1500
#: A loss of ROUGE-L of up to this many standard errors is accepted.
_TOLERANCE = 2.0


def with_join_cost(
    model: Fitted[Titling], data: Dataset, corpus: Corpus, held: np.ndarray, decoding: Decoding
) -> Titling:
    """Return the task of `model`, which has not seen the `held` rows of `data` and its `corpus`."""
    style, rows = model.task.style, held[:: -(-len(held) // _MOST_ROWS) or 1]
    if not (style and model.spec.body.points) or style["join_cost"] is None:
        return model.task
    if len(rows) < _FEWEST_ROWS:
        return model.task
    text, true = model.encode(corpus.take(rows)), list(data.targets[rows].words())

    def scores(task: Titling) -> np.ndarray:
        generator = Generator(replace(model, task=task), data.documents[rows], text)
        pairs = zip(true, generator.best_words(decoding), strict=True)
        return np.array([similarity([a], [b])[0, 0] for a, b in pairs])

    *costly, free = (replace(model.task, style=style | {"join_cost": c}) for c in JOIN_COSTS)
    best = scores(free)
    for task in costly:
        losses = best - scores(task)
        if losses.mean() <= _TOLERANCE * losses.std(ddof=1) / np.sqrt(len(losses)):
            return task
    return free

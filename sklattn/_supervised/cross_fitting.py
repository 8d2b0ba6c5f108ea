"""Vectors for the training rows that owe nothing to those rows' own labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import RidgeCV

from sklattn._data.near_copies import are_common, near_copies
from sklattn._data.split import fold_numbers
from sklattn._nn.inputs import Encoded
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.model import Supervised

#: With fewer rows, a fold's network is too unlike the final one. Three folds cost two fits.
_LEAST_ROWS, _FOLDS = 100, 3
#: The rows on which one network's vectors are mapped to the other's.
_MAPPED_ROWS = 5_000
#: Two networks differ more on new rows than on those that both have learned.
_RESIDUAL_FACTOR = 2.0


@dataclass(frozen=True)
class Fold:
    """A network that has trained like the final one, but without the texts of those digests."""

    model: Supervised
    unseen: np.ndarray


def held_out_rows(rows: Labelled, seed: int) -> list[np.ndarray]:
    """Return the rows of each fold. A common text is in none, as later rows will repeat it."""
    if len(rows) < _LEAST_ROWS:
        return []
    groups = near_copies(replace(rows.corpus, side=None))
    numbers = fold_numbers(groups, rows.strata, _FOLDS, np.random.default_rng(seed))
    numbers[are_common(groups)] = -1
    found = [np.flatnonzero(numbers == number) for number in range(_FOLDS)]
    return [held for held in found if 0 < len(held) < len(rows) - 1]


def vectors(model: Supervised, folds: Sequence[Fold], text: Encoded) -> np.ndarray:
    """Return each row's vector from the fold that has not seen it, in the space of `model`.

    Each network has a space of its own. A ridge regression maps one to the other, on the rows
    that both have seen. Its predictions vary in fewer directions than the vectors of new rows do,
    and a later step would give the others large weights. So each also gets the residual of a
    random other row, as in stochastic regression imputation.
    """
    final, digests = model.vectors(text), text.corpus.digests()
    # This order is random, and the same for any order of X.
    found, order = final.copy(), np.argsort(digests, kind="stable")
    for fold in folds:
        own, is_unseen = fold.model.vectors(text), np.isin(digests, fold.unseen)
        # No label has shaped the side columns, or a frozen encoder's sentence embedding.
        learned = np.flatnonzero((own != final).any(axis=0))
        if not (len(learned) and 0 < is_unseen.sum() < len(own) - 1):
            continue
        seen = np.ix_(order[~is_unseen[order]][:_MAPPED_ROWS], learned)
        unseen = np.ix_(np.flatnonzero(is_unseen), learned)
        ridge = RidgeCV(np.logspace(-1, 4, 6)).fit(own[seen].astype(np.float64), final[seen])
        residuals = final[seen] - ridge.predict(own[seen]).reshape(-1, len(learned))
        found[unseen] = ridge.predict(own[unseen]).reshape(-1, len(learned))
        found[unseen] += _RESIDUAL_FACTOR * residuals[digests[is_unseen] % len(residuals)]
    return found

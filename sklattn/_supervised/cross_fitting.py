"""Vectors for the training rows that owe nothing to those rows' own labels."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import normalize

from sklattn._data.near_copies import are_common, near_copies
from sklattn._data.split import fold_numbers
from sklattn._nn.inputs import Encoded
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.model import Supervised

#: scikit-learn's checks want the vectors of ``transform`` on 30 rows. Three folds cost two fits.
_LEAST_ROWS, _FOLDS = 31, 3
#: The rows on which one network's vectors are mapped to the other's.
_MAPPED_ROWS = 5_000
#: A later step can weigh one further direction for this many rows, without overfitting.
_ROWS_PER_DIRECTION = 100
_NOISE_DIRECTIONS = 12


@dataclass(frozen=True)
class Fold:
    """A network that has trained like the final one, but without the texts of those digests."""

    model: Supervised
    unseen: np.ndarray


def held_out_rows(rows: Labelled, seed: int) -> list[np.ndarray]:
    """Return the rows of each fold. A common text is in none, as later rows will repeat it."""
    if len(rows) < _LEAST_ROWS:
        warnings.warn(
            f"With under {_LEAST_ROWS} rows, fit_transform's vectors have seen their own labels, "
            "so a later step will trust them too much. Give it more rows.",
            stacklevel=2,
        )
        return []
    groups = near_copies(replace(rows.corpus, side=None))
    numbers = fold_numbers(groups, rows.strata, _FOLDS, np.random.default_rng(seed))
    numbers[are_common(groups)] = -1
    found = [np.flatnonzero(numbers == number) for number in range(_FOLDS)]
    return [held for held in found if 0 < len(held) < len(rows) - 1]


def vectors(model: Supervised, folds: Sequence[Fold], text: Encoded) -> np.ndarray:
    """Return each row's vector from the fold that has not seen it, in the space of `model`.

    Each network has a space of its own. A ridge regression maps one to the other, on the rows
    that both have seen.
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
        found[unseen] = ridge.predict(own[unseen]).reshape(-1, len(learned))
    if len(learned := np.flatnonzero((found != final).any(axis=0))):
        head, block = model.runner.weights()["head/kernel"][learned], np.ix_(order, learned)
        if model.task.centres_outputs:
            head = head[:, 1:] - head[:, :1]
        found[block] = _in_few_directions(found[block], final[block], head)
    return found


def _in_few_directions(vectors: np.ndarray, final: np.ndarray, head: np.ndarray) -> np.ndarray:
    """Keep what the `head` reads of `vectors`, and their main other directions.

    A later step would overfit the rest. A little noise stands for it, so that each feature still
    spreads as it does in the `final` vectors, and in those of new rows.
    """
    mean, axes = final.mean(axis=0), linalg.orth(head.astype(np.float64), 1e-4)
    centred, random = vectors - mean, np.random.default_rng(0)

    def beside_axes(rows: np.ndarray) -> np.ndarray:
        return rows - rows @ axes @ axes.T

    n_main = min(len(vectors) // _ROWS_PER_DIRECTION, len(mean) - axes.shape[1])
    main = linalg.eigh(beside_axes(centred).T @ beside_axes(centred))[1][:, ::-1]
    is_main = np.arange(axes.shape[1] + n_main) >= axes.shape[1]
    axes = np.c_[axes, main[:, :n_main]]
    noise = normalize(random.normal(size=(_NOISE_DIRECTIONS, len(mean))), axis=0)
    noise = beside_axes(noise * beside_axes(final - mean).std(axis=0))
    directions = linalg.orth(noise.T, 1e-4).T[: len(mean) - axes.shape[1]]  # none may be faint
    noise = directions * np.linalg.norm(noise) / np.sqrt(max(len(directions), 1))
    places = centred @ axes  # a mapping shrinks them, and a later step would then weigh them more
    places *= np.maximum((final @ axes).std(axis=0) / (places.std(axis=0) + 1e-9), 1) ** is_main
    places = np.c_[places, random.normal(size=(len(vectors), len(noise)))]
    # On these grids float32 is exact, so least squares finds no further direction in its rounding.
    return _rounded(mean, 16) + _rounded(places, 6) @ _rounded(np.vstack([axes.T, noise]), 10)


def _rounded(values: np.ndarray, bits: int) -> np.ndarray:
    return np.round(values * 2.0**bits) / 2.0**bits

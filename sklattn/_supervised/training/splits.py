"""The one list of splits, which serves all that needs rows that a model has not seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sklattn._data.near_copies import near_copies
from sklattn._data.split import fold_numbers, holdable
from sklattn._text.corpus import Corpus
from sklattn._training.plan import Validation

#: More folds would each be more like the final model, but each costs most of a fit.
_FOLDS = 3


@dataclass(frozen=True)
class Splits:
    """The validation rows are split 0, and the other rows are dealt into further folds."""

    validation: Validation
    #: The rows with true labels that each further fold holds out, if there are enough for all.
    folds: list[np.ndarray]
    #: Each row's split. Near copies share one.
    numbers: np.ndarray

    @classmethod
    def draw(cls, corpus: Corpus, strata: np.ndarray, fraction: float, seed: int) -> Self:
        """Hold that `fraction` out. The rows past the last of `strata` have no true labels."""
        groups, random, n_true = near_copies(corpus), np.random.default_rng(seed), len(strata)
        validation = Validation.draw(groups[:n_true], strata, fraction, random)
        rest = np.setdiff1d(np.arange(len(corpus)), validation.rows)
        padded = np.pad(strata, (0, len(corpus) - n_true), constant_values=-1)
        numbers = np.zeros(len(corpus), int)
        numbers[rest] = 1 + fold_numbers(groups[rest], padded[rest], _FOLDS, random)
        rows = rest[rest < n_true]
        members = (numbers[rows] == 1 + number for number in range(_FOLDS))
        folds = [rows[holdable(is_held, groups[rows], strata[rows])] for is_held in members]
        return cls(validation, folds if all(map(len, folds)) else [], numbers)

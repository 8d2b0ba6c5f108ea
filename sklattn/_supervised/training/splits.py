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
    #: Whether the validation rows are just the first of some even folds.
    are_even: bool

    @classmethod
    def draw(
        cls, corpus: Corpus, strata: np.ndarray, fraction: float, evens_few: bool, seed: int
    ) -> Self:
        """Hold that `fraction` out, or with `evens_few` a whole fold if that would be too few.

        The rows past the last of `strata` have no true labels.
        """
        groups, random, n_true = near_copies(corpus), np.random.default_rng(seed), len(strata)
        padded = np.pad(strata, (0, len(corpus) - n_true), constant_values=-1)

        def folds_of(numbers: np.ndarray, first: int) -> list[np.ndarray]:
            rows = np.flatnonzero(numbers[:n_true] >= first)
            found = [
                rows[holdable(numbers[rows] == number, groups[rows], strata[rows])]
                for number in range(first, first + _FOLDS)
            ]
            return found if all(map(len, found)) else []

        validation = Validation.draw(groups[:n_true], strata, fraction, random)
        if evens_few and validation.is_few:
            numbers = fold_numbers(groups, padded, _FOLDS, random)
            if folds := folds_of(numbers, 0):
                first = Validation(folds[0], len(np.unique(groups[folds[0]])))
                return cls(first, folds[1:], numbers, are_even=True)
        rest = np.setdiff1d(np.arange(len(corpus)), validation.rows)
        numbers = np.zeros(len(corpus), int)
        numbers[rest] = 1 + fold_numbers(groups[rest], padded[rest], _FOLDS, random)
        return cls(validation, folds_of(numbers, 1), numbers, are_even=False)

    @property
    def for_cross_validation(self) -> list[np.ndarray]:
        """The rows of each split that is a whole fold."""
        return [self.validation.rows, *self.folds] if self.are_even else self.folds

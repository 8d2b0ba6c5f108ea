"""What fitting needs to know of a task."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sklattn._data.dataset import Dataset, Labelled
from sklattn._data.encoded import Encoded
from sklattn._data.side import SideColumns
from sklattn._fitting.settings import Settings
from sklattn._model.fitted import Fitted
from sklattn._readers.base import Wishes
from sklattn._spec import Spec
from sklattn._text.corpus import Corpus
from sklattn._text.tokenizer import TextTokenizer


@dataclass(frozen=True)
class Examples:
    """Training rows: `make` turns rows and a width into ``(inputs, targets, row weights)``."""

    make: Callable[[np.ndarray, int], Any]
    #: The bias that a new network's last layer starts from.
    bias: np.ndarray | None = None
    #: Rows of each stratum are held out in proportion. Rows past the last never are.
    strata: np.ndarray | None = None
    #: The same rows, for the scorers, the calibration and the memory.
    labelled: Labelled | None = None
    #: The most steps of a row that one epoch trains on.
    window: int | None = None
    #: Describes a model's work on some rows, after each epoch at ``verbose=2``.
    report: Callable[[Fitted, np.ndarray], str] | None = None
    #: Where the last rows' targets are guesses: the same rows, with guesses that owe nothing to
    #: the labels of some held-out ones.
    without: Callable[[np.ndarray], Examples] | None = None


class Lesson:
    """How one task is taught: its words, its network's head, and its examples."""

    best_attention: ClassVar[str] = "weighted_average"
    #: What "auto" means, by number of rows.
    epochs: ClassVar[dict[int, int]] = {200: 25, 2_000: 14, 12_000: 10, 200_000: 2}
    batch_sizes: ClassVar[dict[int, int]] = {200: 16, 8_000: 64, 200_000: 128}
    #: Up to this many words, held-out rows are won back by training again on all rows.
    retrain_words: ClassVar[int] = 0
    #: Ids that a network has room for, however few words there are, if ``vocab_size`` allows.
    least_words: ClassVar[int] = 256

    def __init__(self, data: Dataset, task: Any, settings: Settings) -> None:
        self.data, self.task, self.settings = data, task, settings

    @classmethod
    def prepared(
        cls, data: Dataset, corpus: Corpus, side: SideColumns | None
    ) -> tuple[Dataset, Corpus]:
        """Return the rows to train on, for a model that reads its side columns as `side` does."""
        return data, corpus

    @property
    def attention(self) -> str | None:
        """The attention's name."""
        chosen = self.settings.parameters["attention"]
        if isinstance(chosen, str):
            return str(chosen)
        return self.best_attention if chosen else None

    def learn_words(self, tokenizer: TextTokenizer, corpus: Corpus, size: int | None) -> Any:
        """Extend the vocabulary up to `size` ids, and return the task as that leaves it."""
        tokenizer.min_count = min_count(len(corpus))
        tokenizer._learn(corpus.words, corpus.document_frequency(), size)
        return self.task

    def converted(self, earlier: Fitted) -> Fitted:
        """Return `earlier`, changed so that it answers the same under this task."""
        return earlier

    def longest(self, spec: Spec, corpus: Corpus) -> tuple[int, int]:
        """Return the most steps that a row trains on, and the most of a title."""
        return int(corpus.lengths.max()), 0

    def head(self, n_words: int) -> dict[str, Any]:
        """Return the fields of the spec's head that are not parameters."""
        raise NotImplementedError

    def wishes(self, n_words: int) -> Wishes:
        """Return what the task asks of the word reader."""
        raise NotImplementedError

    def examples(
        self, model: Fitted, text: Encoded, seed: int, new: bool, few_shapes: bool
    ) -> Examples:
        """Return the examples for `model`, which is `new` or has learned before."""
        raise NotImplementedError


def min_count(n_rows: int) -> int:
    """Return in how many rows a word must occur to get an id.

    Leaving the rarest words out teaches the network what an unknown word is worth.
    """
    return 1 if n_rows < 500 else 2

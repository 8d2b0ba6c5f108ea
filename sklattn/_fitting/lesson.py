"""What fitting needs to know of a task."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sklattn._data.dataset import Dataset, Labelled
from sklattn._data.encoded import Encoded
from sklattn._data.side import SideColumns
from sklattn._data.windows import Windows
from sklattn._fitting.settings import Settings
from sklattn._limits import MAX_WORDS
from sklattn._model.fitted import Fitted
from sklattn._readers.base import Wishes
from sklattn._spec import Spec
from sklattn._text.corpus import Corpus
from sklattn._text.tokenizer import TextTokenizer

#: A word of one row may be a secret, so it gets no id. That also teaches the network what an
#: unknown word is worth.
MIN_ROWS_OF_A_WORD = 2


@dataclass(frozen=True)
class Examples:
    """Training rows: `make` turns some of them into a batch, as `Batches` describes."""

    make: Callable[[np.ndarray, int, np.ndarray | None], Any]
    #: The bias that a new network's last layer starts from.
    bias: np.ndarray | None = None
    #: Rows of each stratum are held out in proportion. Rows past the last never are.
    strata: np.ndarray | None = None
    #: The same rows, for the scorers, the calibration and the memory.
    labelled: Labelled | None = None
    #: The stretches of long rows that an epoch trains on.
    windows: Windows | None = None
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
    #: Stands for ``max_length=None`` where a network or a matrix of ids needs a fixed length.
    fixed_length: ClassVar[int] = 1000

    def __init__(self, data: Dataset, task: Any, settings: Settings) -> None:
        self.data, self.task, self.settings = data, task, settings

    @classmethod
    def max_length(cls, settings: Settings) -> int:
        """Return the words that a new model reads of a row."""
        if settings.max_length is not None:
            return int(settings.max_length)
        parameters = settings.parameters
        is_featurewise = str(parameters["attention"]).startswith("featurewise")
        if is_featurewise or parameters.get("objective") == "bag_of_words":
            return cls.fixed_length
        return MAX_WORDS

    @classmethod
    def prepared(
        cls, data: Dataset, corpus: Corpus, side: SideColumns | None, adds_rows: bool
    ) -> tuple[Dataset, Corpus]:
        """Return the rows to train on, for a model that reads its side columns as `side` does.

        `adds_rows` says that these are one of several calls that train the same model.
        """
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
        tokenizer.min_count = MIN_ROWS_OF_A_WORD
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

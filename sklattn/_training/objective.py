"""What fitting needs to know of a task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np

from sklattn._data.dataset import Dataset
from sklattn._data.side_columns import SideColumns
from sklattn._data.windows import Windows
from sklattn._embeddings.embedder import EmbeddingOptions, Weights
from sklattn._limits import MAX_WORDS
from sklattn._model.fitted import Fitted
from sklattn._nn.spec import Spec
from sklattn._text.corpus import Corpus
from sklattn._text.tokenizer import TextTokenizer
from sklattn._training.plan import Mode
from sklattn._training.settings import Settings

if TYPE_CHECKING:
    from sklattn._training.prepare import Prepared

S = TypeVar("S", bound=Settings)

#: A word of one row may be a secret, so it gets no id. That also teaches the network what an
#: unknown word is worth.
MIN_ROWS_OF_A_WORD = 2


@dataclass(frozen=True)
class Examples:
    """Training rows: `make` turns some of them into a batch, as `Batches` describes."""

    make: Callable[[np.ndarray, int, np.ndarray | None], Any]
    #: The bias that a new network's last layer starts from.
    bias: np.ndarray | None = None
    #: The stretches of long rows that an epoch trains on.
    windows: Windows | None = None
    #: Describes a model's work on some rows, after each epoch at ``verbose=2``.
    report: Callable[[Fitted, np.ndarray], str] | None = None
    #: Replaces `make` for the validation rows, if those are the user's or are shown differently.
    make_to_validate: Callable[[np.ndarray, int, np.ndarray | None], Any] | None = None


class Objective(Generic[S]):
    """How one task is trained: its words, its network's head, and its examples."""

    model_type: ClassVar[type[Fitted]] = Fitted
    best_attention: ClassVar[str] = "weighted_average"
    #: Ids that a network has room for, however few words there are, if ``vocab_size`` allows.
    least_words: ClassVar[int] = 256
    #: Stands for ``max_length=None`` where a network or a matrix of ids needs a fixed length.
    fixed_length: ClassVar[int] = 1000

    def __init__(self, data: Dataset, task: Any, settings: S) -> None:
        self.data, self.task, self.settings = data, task, settings

    @property
    def max_length(self) -> int:
        """The words that a new model reads of a row."""
        if self.settings.max_length is not None:
            return self.settings.max_length
        return self.fixed_length if self.needs_fixed_length else MAX_WORDS

    @property
    def needs_fixed_length(self) -> bool:
        return str(self.settings.attention).startswith("featurewise")

    def prepare(self, corpus: Corpus, side: SideColumns | None, call: Mode) -> Corpus:
        """Settle the rows to train on, and return their words. `side` is an earlier fit's."""
        return corpus

    @property
    def attention(self) -> str | None:
        chosen = self.settings.attention
        return self.best_attention if chosen is True else chosen or None

    def real_rows(self, corpus: Corpus) -> Corpus:
        """Leave out any made-up rows, which would turn a word of one row into a word of many."""
        return corpus if self.data.n_real is None else corpus.take(np.arange(self.data.n_real))

    def learn_words(self, tokenizer: TextTokenizer, corpus: Corpus, size: int | None) -> Any:
        """Extend the vocabulary up to `size` ids, and return the task as that leaves it."""
        tokenizer.min_count = MIN_ROWS_OF_A_WORD
        tokenizer._learn(corpus.words, self.word_counts(corpus), size)
        return self.task

    def word_counts(self, corpus: Corpus) -> np.ndarray:
        """Return the counts by which the words of `corpus` earn a place in the vocabulary."""
        return corpus.document_frequency()

    def keeps_analyzer(self) -> bool:
        """Return whether ``analyzer`` still allows the way in which the rows are read."""
        return self.settings.analyzer == self.data.documents.tokenization.analyzer

    def refused_changes(self, earlier: Any) -> list[str]:
        """Return the job's own parameters that have changed, and that `earlier` cannot follow."""
        return []

    def converted(self, earlier: Any) -> Fitted:
        """Return `earlier`, changed so that it answers the same for this task and these columns."""
        return earlier

    def first_kernel(self, spec: Spec, random: Weights) -> Weights:
        """Return those of the head's weights that start better than from their `random` values."""
        return {}

    def longest(self, spec: Spec, corpus: Corpus) -> tuple[int, int]:
        """Return the most steps that a row trains on, and the most of a title."""
        return int(corpus.lengths.max()), 0

    def training_length(self, corpus: Corpus) -> dict[str, Any]:
        """Return the `Workload`'s fields for a job that trains until it has learned."""
        return {}

    def n_trained_words(self, corpus: Corpus) -> int:
        """Return about how many running words the network will train on."""
        return len(corpus.codes)

    def windows(self, corpus: Corpus, spec: Spec, strata: np.ndarray | None) -> Windows | None:
        """Return the stretches to train on, unless a word's position means something."""
        reads_positions = spec.body.is_featurewise or spec.body.attends_before
        if self.data.documents.kind == "ids" or reads_positions:
            return None
        return Windows.of(corpus, spec.max_length, strata)

    def validated(self, model: Any, prepared: "Prepared", held: np.ndarray) -> Any:
        """Return the task of `model`, with whatever the validation rows show while unseen."""
        return model.task

    def head(self, n_words: int) -> dict[str, Any]:
        """Return the fields of the spec's head that are not parameters."""
        raise NotImplementedError

    def embedding_options(self, n_words: int) -> EmbeddingOptions:
        """Return what the task asks of the embedder."""
        raise NotImplementedError

    def examples(self, prepared: "Prepared") -> Examples:
        """Return the examples for the prepared model, and those of any validation rows."""
        raise NotImplementedError

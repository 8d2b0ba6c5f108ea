"""Everything that fixes a network's shape, as plain data.

A saved model holds its spec, so no default of an estimator reaches a network
that was already trained. A new field needs a default that builds the old network.
"""

from __future__ import annotations

from dataclasses import dataclass

from sklattn._limits import MAX_VALUES

#: Per source word: log count, first occurrence, position, log count of the bigram it ends.
N_SOURCE_STATISTICS = 4
#: Per title step and source word: see `sklattn._text.copying.links`.
N_LINKS = 6


@dataclass(frozen=True)
class Spec:
    """The architecture of one network."""

    task: str  # multiclass, multilabel, regression, topics, bag_of_words or titles
    attention: str | None
    rnn_type: str
    bidirectional: bool
    embed_size: int
    hidden_size: int
    max_length: int
    n_words: int  # rows of the embedding that belong to the vocabulary
    n_outputs: int
    attention_position: str = "after"
    subwords: str | None = None  # hashed into the buckets: "ngrams", "suffix" or "place"
    n_buckets: int = 0
    n_components: int = 0
    max_output_length: int = 0
    vectors_shape: tuple[int, int] | None = None
    vectors_scale: float = 1.0
    freeze_embeddings: bool = True
    dropout: float = 0.0
    feature_dropout: float = 0.0
    word_dropout: float = 0.0
    recurrent_dropout: float = 0.0
    l2: float = 0.0
    mixed_precision: bool = False

    @property
    def rnn_width(self) -> int:
        """Features in the output of the RNN that reads the text."""
        return self.hidden_size * (1 + self.bidirectional)

    @property
    def plain_pooling(self) -> bool:
        """Whether the pooled vector is of the RNN's outputs alone, without the embeddings."""
        return self.attends_before or self.task in ("bag_of_words", "titles")

    @property
    def attends_before(self) -> bool:
        """Whether the attention weighs the RNN's inputs."""
        return bool(self.attention) and self.attention_position == "before"

    @property
    def pooled_width(self) -> int:
        """Features in the pooled vector."""
        return self.rnn_width + self.embed_size * (not self.plain_pooling)

    @property
    def vector_width(self) -> int:
        """Columns that ``transform`` gives."""
        return self.n_components or self.pooled_width

    def check_size(self, steps_in_batch: int) -> None:
        """Refuse sizes that cannot fit in memory, before anything is allocated."""
        featurewise = (self.attention or "").startswith("featurewise")
        width = self.embed_size + self.rnn_width + self.n_components
        sizes = {
            "vocab_size or embed_size": (self.n_words + self.n_buckets) * self.embed_size,
            "hidden_size or embed_size": 12 * self.rnn_width * width,
            "hidden_size, n_components or vocab_size": self.n_outputs * width,
            "max_length, for feature-wise attention": 4 * self.max_length**2 * featurewise,
            "batch_size or max_length": 8 * steps_in_batch * width,
        }
        for parameters, size in sizes.items():
            if size > MAX_VALUES:
                raise ValueError(
                    f"This network needs {size:,} values in one place, and the limit is "
                    f"{MAX_VALUES:,}. Lower {parameters}."
                )

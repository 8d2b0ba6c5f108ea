"""Everything that fixes a network's shape, as plain data.

A saved model holds its spec, so no default of an estimator reaches a network
that was already trained. A new field needs a default that builds the old network.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, ClassVar, Self

from sklattn._limits import MAX_HEADS, MAX_OUTPUT_LENGTH, MAX_VALUES, MAX_VOCABULARY, MAX_WORDS

#: Per source word: log count, first occurrence, position, log count of the bigram it ends.
N_SOURCE_STATISTICS = 4
#: Per title step and source word: see `sklattn._nn.copying.links`.
N_LINKS = 6
#: Per source word, and per title step: see `sklattn._generation.controls`.
N_SOURCE_MARKS, N_CONTROLS = 4, 8
#: About as many rare words as a field has. One of them is no likelier than its share of them all.
N_UNKNOWN_WORDS = 10_000


@dataclass(frozen=True)
class EmbedderSpec:
    """How words become vectors. The table has a row for each id, and then the buckets."""

    kind: ClassVar[str] = "table"
    embed_size: int
    subwords: str | None = None  # hashed into the buckets: "ngrams", "suffix", "letter" or "place"
    n_buckets: int = 0
    vectors_shape: tuple[int, int] | None = None
    vectors_scale: float = 1.0
    freeze_embeddings: bool = True
    feature_dropout: float = 0.0
    word_dropout: float = 0.0

    def sizes(self, n_words: int) -> dict[str, int]:
        """Return about how many of its weights train, by the parameters that set them."""
        sizes = {"vocab_size or embed_size": (n_words + self.n_buckets) * self.embed_size}
        if self.vectors_shape and not self.freeze_embeddings:
            sizes["the size of embeddings, or freeze them"] = math.prod(self.vectors_shape)
        return sizes

    def values_per_row(self, steps: int) -> int:
        """Return the values that it holds for a row, beside the vectors that it gives."""
        return 0

    @property
    def encoder_width(self) -> int:
        """Features of the ``states`` and ``sentence_embedding`` that its layer's ``read`` adds."""
        return 0


@dataclass(frozen=True, kw_only=True)
class TransformerSpec:
    """The layers of a pretrained encoder, or of a transformer body."""

    N_DISTANCES: ClassVar[int] = 32
    state_width: int
    inner_width: int
    n_layers: int
    n_heads: int
    activation: str
    epsilon: float
    #: Whether the attention has a bias for the distance between two tokens.
    by_distance: bool = False
    #: How many of the last layers a word's state is the mean of.
    word_layers: int = 1
    #: How the last states become the text's: "mean", "cls" (the first token's) or "max".
    pooling: str = "mean"
    #: Whether that state is scaled to a fixed length.
    normalizes: bool = False


@dataclass(frozen=True)
class Body:
    """The layers that read the embedded words, and the attention."""

    attention: str | None
    rnn_type: str
    bidirectional: bool
    hidden_size: int
    attention_position: str = "after"
    recurrent_dropout: float = 0.0
    mixed_precision: bool = False
    #: The parameters ``body``, ``n_layers`` and ``n_heads``. An encoder's fields have those names.
    body_kind: str = "rnn"
    body_layers: int = 1
    body_heads: int = 1
    #: A user's Keras layer as JSON, and the classes and functions that this names.
    layer_config: str = ""
    layer_objects: tuple[Any, ...] = ()

    @property
    def layer_name(self) -> str:
        return self.layer_config and json.loads(self.layer_config)["class_name"]

    @property
    def directions(self) -> tuple[str, ...]:
        """The names of the RNNs that read the text."""
        return ("forward", "backward") if self.bidirectional else ("forward",)

    @property
    def width(self) -> int:
        """Features in the body's output."""
        return self.hidden_size * len(self.directions)

    @property
    def attends_before(self) -> bool:
        """Whether the attention weighs the RNN's inputs."""
        return bool(self.attention) and self.attention_position == "before"

    @property
    def is_featurewise(self) -> bool:
        return (self.attention or "").startswith("featurewise")

    @property
    def points(self) -> bool:
        """Whether a decoder can copy words from its source."""
        return self.attention == "pointer"


@dataclass(frozen=True)
class Head:
    """What comes out."""

    task: str  # multiclass, multilabel, regression, topics, bag_of_words or titles
    n_outputs: int
    n_components: int = 0
    max_output_length: int = 0
    n_side: int = 0  # features of the side columns, which it reads after the pooled vector
    unit_length: bool = True  # of the bottleneck of "topics"
    controlled: bool = False  # whether a decoder is told a title's detail and phrases
    tied: bool = False  # whether a decoder's output layer is the word table
    monotonic: bool = False  # whether a pointer has forward attention
    feed_forward: bool = False  # whether a decoder's output also passes through a hidden layer
    own_loss: bool = False  # whether it was trained with a loss of the user's


@dataclass(frozen=True)
class Spec:
    """The architecture of one network."""

    embedder: EmbedderSpec
    body: Body
    head: Head
    max_length: int  # MAX_WORDS if texts are read whole
    n_words: int  # the most ids that the vocabulary can grow to
    dropout: float = 0.0
    l2: float = 0.0

    @property
    def has_encoder(self) -> bool:
        """Whether the embedder holds a pretrained encoder, which needs the text as written."""
        return self.embedder.encoder_width > 0

    @property
    def max_title_steps(self) -> int:
        """The most words of a given title, its end included, that the decoder can follow."""
        return self.head.max_output_length if self.body.is_featurewise else MAX_OUTPUT_LENGTH + 1

    @property
    def plain_pooling(self) -> bool:
        """Whether the pooled vector is of the RNN's outputs alone, without the embeddings."""
        return self.body.attends_before or self.head.task in ("bag_of_words", "titles")

    @property
    def pooled_width(self) -> int:
        """Features in the pooled vector."""
        return self.attended_width + self.sentence_width

    @property
    def attended_width(self) -> int:
        """Features of each step that is pooled."""
        beside = self.embedder.embed_size + self.embedder.encoder_width
        return self.body.width + (0 if self.plain_pooling else beside)

    @property
    def sentence_width(self) -> int:
        """Features of an encoder's mean state, which joins the pooled vector."""
        return 0 if self.head.task in ("bag_of_words", "titles") else self.embedder.encoder_width

    @property
    def vector_width(self) -> int:
        """Columns that ``transform`` gives."""
        return self.head.n_components or self.pooled_width + self.head.n_side

    def sizes(self) -> dict[str, int]:
        """Return about how many weights train, by the parameters that set them."""
        width = self.embedder.embed_size + self.body.width + self.head.n_components
        sizes = self.embedder.sizes(self.n_words)
        in_body = 12 * self.body.body_layers * self.body.width * width
        sizes["hidden_size, n_layers or embed_size"] = in_body
        sizes["hidden_size, n_components or vocab_size"] = self.head.n_outputs * self.vector_width
        if self.body.is_featurewise:
            sizes["max_length, for feature-wise attention"] = self.max_length**2
        return sizes

    def check_size(self) -> None:
        """Refuse sizes that no saved model can have, before anything is allocated."""
        limits = {
            "max_length": (self.max_length, 1, MAX_WORDS),
            "max_output_length": (self.head.max_output_length, 0, MAX_OUTPUT_LENGTH),
            "n_heads": (self.body.body_heads, 1, MAX_HEADS),
            "n_words": (self.n_words, 1, MAX_VOCABULARY),
        }
        for name, (value, least, most) in limits.items():
            if not least <= value <= most:
                raise ValueError(f"{name} is {value:,}, and its limits are {least} and {most:,}.")
        for parameters, size in self.sizes().items():
            if size > MAX_VALUES:
                raise ValueError(
                    f"This network needs {size:,} values in one place, and the limit is "
                    f"{MAX_VALUES:,}. Lower {parameters}."
                )

    def flat(self) -> dict[str, Any]:
        """Return the fields of the spec and of its parts, whose names all differ."""
        values = asdict(self)
        return values.pop("embedder") | values.pop("body") | values.pop("head") | values

    def updated(self, values: Mapping[str, Any]) -> Self:
        """Return a copy with those of `values` that are fields, of whichever part."""
        old = {name: getattr(self, name) for name in ("embedder", "body", "head")}
        parts = {name: replace(part, **fields_of(part, values)) for name, part in old.items()}
        return replace(self, **fields_of(self, values) | parts)

    @classmethod
    def from_flat(cls, values: Mapping[str, Any], embedder: type[EmbedderSpec]) -> Self:
        kinds: dict[str, Any] = {"embedder": embedder, "body": Body, "head": Head}
        parts = {name: kind(**fields_of(kind, values)) for name, kind in kinds.items()}
        return cls(**fields_of(cls, values) | parts)


def fields_of(kind: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of `values` that are fields of the dataclass `kind`."""
    return {field.name: values[field.name] for field in fields(kind) if field.name in values}

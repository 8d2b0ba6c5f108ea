"""An estimator's parameters, as fitting sees them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.utils.validation import check_random_state

from sklattn._embeddings.embedder import EmbedderSettings
from sklattn._nn.spec import fields_of

Auto = Literal["auto"]


@dataclass(frozen=True, kw_only=True)
class Settings(EmbedderSettings):
    """The estimators' docstrings describe these. Each job adds its own in a subclass."""

    #: What "auto" means, by the number of rows. Each job's tables were chosen on held-out rows of
    #: its benchmark. The rate goes with the other two, and for any others it is the first value.
    automatic_epochs: ClassVar[Mapping[int, float]]
    automatic_batch_sizes: ClassVar[Mapping[int, float]]
    automatic_rates: ClassVar[Mapping[int, float]]
    #: What the automatic epochs and rate of a new network are multiplied by, if both are automatic.
    shortening: ClassVar[tuple[float, float]] = 1.0, 1.0

    attention: bool | str
    attention_position: str = "after"
    rnn_type: str
    bidirectional: bool
    embed_size: int
    hidden_size: int
    vocab_size: int
    max_length: int | None
    dropout: float
    recurrent_dropout: float
    l2: float
    mixed_precision: bool

    epochs: int | Auto
    batch_size: int | Auto
    learning_rate: float | Auto
    encoder_learning_rate: float
    optimizer: Any
    callbacks: Any
    early_stopping: bool | Auto
    scoring: Any
    refit: bool | Auto
    validation_fraction: float
    patience: int | Auto
    checkpoint_dir: Any
    warm_start: bool
    random_state: Any

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> Self:
        """Return the settings for an estimator's parameters."""
        return cls(**fields_of(cls, plain_values(parameters)))

    def draw_seed(self) -> int:
        """Return the number from which all of one fit's random choices follow."""
        if self.random_state is None and self.checkpoint_dir is not None:
            return 0  # a resumed fit must repeat the random choices of the first
        return int(check_random_state(self.random_state).randint(2**31 - 1))


def plain_values(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return `parameters` with NumPy's scalars as Python's."""
    return {k: v.item() if isinstance(v, np.generic) else v for k, v in parameters.items()}

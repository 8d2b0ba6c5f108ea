"""An estimator's parameters, as fitting sees them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.utils.validation import check_random_state

from sklattn._embeddings.embedder import EmbedderSettings
from sklattn._generation.search.decoding import Decoding
from sklattn._nn.spec import fields_of

Auto = Literal["auto"]


@dataclass(frozen=True, kw_only=True)
class Settings(EmbedderSettings):
    """The estimators' docstrings describe these. Those with a default are not on every one."""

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

    linear: bool | Auto = False
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    objective: str | None = None
    n_components: int = 0
    max_output_length: int = 0
    decoding: Decoding | None = None

    epochs: int | Auto
    batch_size: int | Auto
    learning_rate: float | Auto
    encoder_learning_rate: float
    optimizer: Any
    callbacks: Any
    early_stopping: bool | Auto
    refit: bool | Auto
    validation_fraction: float
    patience: int | Auto
    checkpoint_dir: Any
    warm_start: bool
    random_state: Any

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> Settings:
        """Return the settings for an estimator's parameters, with NumPy's scalars as Python's."""
        values = {k: v.item() if isinstance(v, np.generic) else v for k, v in parameters.items()}
        if "beam_size" in values:
            values["decoding"] = Decoding(**fields_of(Decoding, values))
        return cls(**fields_of(cls, values))

    def draw_seed(self) -> int:
        """Return the number from which all of one fit's random choices follow."""
        if self.random_state is None and self.checkpoint_dir is not None:
            return 0  # a resumed fit must repeat the random choices of the first
        return int(check_random_state(self.random_state).randint(2**31 - 1))

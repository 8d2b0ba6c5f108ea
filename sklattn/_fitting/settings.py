"""An estimator's parameters, as fitting sees them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_random_state

from sklattn._spec import fields_of


@dataclass(frozen=True)
class Settings:
    """The parameters of training. The estimators' docstrings describe them."""

    #: All parameters by name, for the spec, the word reader, the scorers and the lesson.
    parameters: Mapping[str, Any]
    vocab_size: int
    max_length: int | None
    epochs: int | str
    batch_size: int | str
    learning_rate: float
    optimizer: Any
    callbacks: Any
    early_stopping: bool | str
    refit: bool | str
    validation_fraction: float
    patience: int | str
    checkpoint_dir: Any
    warm_start: bool
    verbose: int
    random_state: Any

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> Settings:
        """Return the settings for an estimator's parameters."""
        return cls(**fields_of(cls, {**parameters, "parameters": parameters}))

    @property
    def fine_tunes(self) -> bool:
        """Whether a pretrained encoder trains."""
        return self.parameters["encoder"] is not None and not self.parameters["freeze_encoder"]

    def draw_seed(self) -> int:
        """Return the number from which all of one fit's random choices follow."""
        if self.random_state is None and self.checkpoint_dir is not None:
            return 0  # a resumed fit must repeat the random choices of the first
        return int(check_random_state(self.random_state).randint(2**31 - 1))


def by_size(value: int | str, n_rows: int, table: dict[int, int]) -> int:
    """Return `value`, or for ``"auto"`` interpolate in a table of values by number of rows."""
    if not isinstance(value, str):
        return int(value)
    return round(
        np.exp(np.interp(np.log(n_rows), np.log(list(table)), np.log(list(table.values()))))
    )

"""The shared parameters, with their defaults and their constraints."""

import os
from collections.abc import Mapping
from dataclasses import make_dataclass
from numbers import Integral, Real
from typing import Any, TypeVar, dataclass_transform, get_type_hints

from sklearn.utils._param_validation import HasMethods, Interval, StrOptions

from sklattn._estimators.docstrings import completed
from sklattn._limits import MAX_LENGTH, MAX_VOCABULARY

AUTO = StrOptions({"auto"})
COUNT = Interval(Integral, 1, None, closed="left")
_SHARE = Interval(Real, 0, 1, closed="left")

T = TypeVar("T", bound=type)


@dataclass_transform(kw_only_default=True, eq_default=False)
def estimator(kind: T) -> T:
    """Give `kind` an ``__init__`` and a docstring for those of its attributes that are parameters.

    It is no dataclass itself, as Dask would know one by its fields and drop what it has learned.
    """
    names, types = getattr(kind, "_parameter_constraints", ()), get_type_hints(kind)
    defaults = {name: getattr(kind, name) for name in types if name in names}
    fields = [(name, types[name], default) for name, default in defaults.items()]
    if fields:
        made = make_dataclass(kind.__name__, fields, kw_only=True)
        kind.__init__, kind.__doc__ = (
            vars(made)["__init__"],
            completed(kind.__doc__ or "", defaults),
        )  # type: ignore[misc]
    return kind


@estimator
class Parameters:
    attention: bool | str = True
    rnn_type: str = "lstm"
    bidirectional: bool = True
    embed_size: int = 64
    hidden_size: int = 64
    vocab_size: int = 30000
    max_length: int | None = None
    embeddings: Any = None
    freeze_embeddings: bool = True
    encoder: Any = None
    freeze_encoder: bool = True
    encoder_learning_rate: float = 0.0001
    encoder_prefix: str = ""
    encoder_cache: Any = None
    dropout: float = 0.4
    recurrent_dropout: float = 0.0
    l2: float = 0.0
    epochs: int | str = "auto"
    batch_size: int | str = "auto"
    learning_rate: float | str = "auto"
    optimizer: Any = "adam"
    callbacks: Any = None
    early_stopping: bool | str = "auto"
    scoring: Any = None
    refit: bool | str = "auto"
    validation_fraction: float = 0.1
    patience: int | str = "auto"
    mixed_precision: bool = False
    checkpoint_dir: Any = None
    warm_start: bool = False
    verbose: int = 0
    random_state: Any = None


@estimator
class SupervisedParameters:
    attention_position: str = "after"
    linear: bool | str = "auto"
    side_columns: Any = None


SHARED: dict[str, list[Any]] = {
    "rnn_type": [StrOptions({"lstm", "gru"})],
    "bidirectional": ["boolean"],
    "embed_size": [COUNT],
    "hidden_size": [COUNT],
    "vocab_size": [Interval(Integral, 3, MAX_VOCABULARY, closed="both")],
    "max_length": [None, Interval(Integral, 1, MAX_LENGTH, closed="both")],
    "embeddings": [None, str, os.PathLike, Mapping, HasMethods(["get_vector"])],
    "freeze_embeddings": ["boolean"],
    "encoder": [None, str, os.PathLike],
    "freeze_encoder": ["boolean"],
    "encoder_learning_rate": [Interval(Real, 0, None, closed="neither")],
    "encoder_prefix": [str],
    "encoder_cache": [None, str, os.PathLike],
    "dropout": [_SHARE],
    "recurrent_dropout": [_SHARE],
    "l2": [Interval(Real, 0, None, closed="left")],
    "epochs": [COUNT, AUTO],
    "batch_size": [COUNT, AUTO],
    "learning_rate": [Interval(Real, 0, None, closed="neither"), AUTO],
    "optimizer": [str, dict, HasMethods(["apply_gradients", "get_config"])],
    "callbacks": [None, list, tuple],
    "early_stopping": ["boolean", AUTO],
    "scoring": [None, str, callable],
    "refit": ["boolean", AUTO],
    "validation_fraction": [Interval(Real, 0, 1, closed="neither")],
    "patience": [COUNT, AUTO],
    "mixed_precision": ["boolean"],
    "checkpoint_dir": [None, str, os.PathLike],
    "warm_start": ["boolean"],
    "verbose": ["verbose"],
    "random_state": ["random_state"],
}

POOLING = SHARED | {
    "attention": ["boolean", StrOptions({"weighted_average", "featurewise", "featurewise_shared"})],
    "attention_position": [StrOptions({"after", "before"})],
}

SUPERVISED = POOLING | {
    "linear": ["boolean", AUTO],
    "side_columns": [None, str, Integral, "array-like"],
}

"""Constraints on the shared parameters."""

import os
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from sklearn.utils._param_validation import HasMethods, Interval, StrOptions

from sklattn._limits import MAX_LENGTH, MAX_VOCABULARY

AUTO = StrOptions({"auto"})
COUNT = Interval(Integral, 1, None, closed="left")
_SHARE = Interval(Real, 0, 1, closed="left")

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

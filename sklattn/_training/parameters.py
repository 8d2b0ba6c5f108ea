"""The parameters that all estimators have, each with its constraints and its default."""

import os
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Annotated, Any, TypeVar, dataclass_transform

from sklearn.utils._param_validation import HasMethods, Interval, StrOptions

from sklattn._limits import MAX_HEADS, MAX_LAYERS, MAX_LENGTH, MAX_VOCABULARY
from sklattn._nn.bodies import BODIES

T = TypeVar("T", bound=type)

AUTO = StrOptions({"auto"})
COUNT = Interval(Integral, 1, None, closed="left")
_POSITIVE = Interval(Real, 0, None, closed="neither")
_POOLINGS = StrOptions({"weighted_average", "featurewise", "featurewise_shared"})
_LAYER = HasMethods(["add_weight", "get_config"])
_OPTIMIZER = HasMethods(["apply_gradients", "get_config"])

Position = Annotated[str, StrOptions({"after", "before"})]
_Flag = Annotated[bool, "boolean"]
_Path = Annotated[Any, None, str, os.PathLike]
_Share = Annotated[float, Interval(Real, 0, 1, closed="left")]


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(kind: T) -> T:
    """Tell a type checker that an estimator's ``__init__`` takes the attributes of this base."""
    return kind


@parameters
class Parameters:
    attention: Annotated[bool | str, "boolean", _POOLINGS] = True
    body: Annotated[Any, StrOptions(set(BODIES) - {"custom"}), dict, _LAYER] = "rnn"
    n_layers: Annotated[int, Interval(Integral, 1, MAX_LAYERS, closed="both")] = 1
    n_heads: Annotated[int, Interval(Integral, 1, MAX_HEADS, closed="both")] = 1
    rnn_type: Annotated[str, StrOptions({"lstm", "gru"})] = "lstm"
    analyzer: Annotated[Any, StrOptions({"word", "char"})] = "word"
    bidirectional: _Flag = True
    embed_size: Annotated[int, COUNT] = 64
    hidden_size: Annotated[int, COUNT] = 64
    vocab_size: Annotated[int, Interval(Integral, 3, MAX_VOCABULARY, closed="both")] = 30000
    max_length: Annotated[int | None, None, Interval(Integral, 1, MAX_LENGTH, closed="both")] = None
    embeddings: Annotated[_Path, Mapping, HasMethods(["get_vector"])] = None
    freeze_embeddings: _Flag = True
    encoder: _Path = None
    freeze_encoder: _Flag = True
    encoder_learning_rate: Annotated[float, _POSITIVE] = 0.0001
    encoder_prefix: Annotated[str, str] = ""
    encoder_cache: _Path = None
    dropout: _Share = 0.4
    recurrent_dropout: _Share = 0.0
    l2: Annotated[float, Interval(Real, 0, None, closed="left")] = 0.0
    epochs: Annotated[int | str, COUNT, AUTO] = "auto"
    batch_size: Annotated[int | str, COUNT, AUTO] = "auto"
    learning_rate: Annotated[float | str, _POSITIVE, AUTO] = "auto"
    optimizer: Annotated[Any, str, dict, _OPTIMIZER] = "adam"
    callbacks: Annotated[Any, None, list, tuple] = None
    early_stopping: Annotated[bool | str, "boolean", AUTO] = "auto"
    scoring: Annotated[Any, None, str, callable] = None
    refit: Annotated[bool | str, "boolean", AUTO] = "auto"
    validation_fraction: Annotated[float, Interval(Real, 0, 1, closed="neither")] = 0.1
    patience: Annotated[int | str, COUNT, AUTO] = "auto"
    mixed_precision: _Flag = False
    checkpoint_dir: _Path = None
    warm_start: _Flag = False
    verbose: Annotated[int, "verbose"] = 0
    random_state: Annotated[Any, "random_state"] = None


def plain_body(body: Any) -> Any:
    """Return a Keras layer as fields of a spec. A name stays, and so do such fields."""
    if isinstance(body, str | dict):
        return body
    from sklattn._keras.custom import plain_layer  # whoever made the layer has started Keras

    return plain_layer(body)

"""An estimator's attributes as built-in types and NumPy arrays, under a format version."""

import os
import pickle
import sys
from contextlib import suppress
from typing import Any

import pandas as pd

from sklattn._clustering.task import Autoencoding
from sklattn._data.side_columns import SideColumns
from sklattn._embeddings import EMBEDDERS, spec_from_plain, spec_to_plain
from sklattn._generation.task import Titling
from sklattn._io import migrations
from sklattn._model.fitted import Fitted
from sklattn._model.runner import Runner
from sklattn._supervised.linear import Linear
from sklattn._supervised.model import Supervised
from sklattn._supervised.prototypes import PrototypeStore
from sklattn._supervised.tasks.base import Calibrated
from sklattn._supervised.tasks.classification import Classification
from sklattn._supervised.tasks.regression import Regression
from sklattn._text.tokenizer import TextTokenizer
from sklattn._training.parameters import plain_body

#: Raise this, and add a step to `migrations`, whenever an old state would get another meaning.
FORMAT = 5

_TASKS = {task.kind: task for task in (Classification, Regression, Autoencoding, Titling)}


class Dispensable:
    """A user's object that comes out of a pickle as None, rather than cost the model."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            return _restored, (pickle.dumps(self.value),)
        except Exception:  # which may be any, from the user's own classes
            return type(None), ()


def _restored(content: bytes) -> Any:
    """Loading must not start Keras. Whoever still uses callbacks has done so already."""
    with suppress(Exception):
        return pickle.loads(content) if "keras" in sys.modules or b"keras" not in content else None
    return None


def pack(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return the saved form of an estimator's attributes."""
    state: dict[str, Any] = attributes | {"format_version": FORMAT}
    if not isinstance(state["optimizer"], str | dict):  # whoever made it has started Keras
        from sklattn._keras.optimizer import plain_optimizer

        state["optimizer"] = plain_optimizer(state["optimizer"])
    state["body"] = plain_body(state["body"])
    if isinstance(state.get("side_columns"), pd.Index | pd.Series | range):
        state["side_columns"] = list(state["side_columns"])
    if hasattr(loss := state.get("loss", ""), "get_config"):  # Keras unpickles only what it knows
        state["loss"] = type(loss), loss.get_config()
    if "_fitted" not in state:
        return state
    state["_fitted"] = _pack_model(state["_fitted"])
    state["history_"] = state["history_"].to_dict("list")
    state.pop("callbacks_", None)
    for name in ("callbacks", "scoring", "loss"):
        if not isinstance(state.get(name), str | None):
            state[name] = Dispensable(state[name])
    if not isinstance(state["embeddings"], str | os.PathLike | None):
        del state["embeddings"]  # the network holds the same vectors
    return state


def unpack(state: dict[str, Any]) -> dict[str, Any]:
    """Undo `pack`, for this format and every earlier one."""
    state = {name: v.value if isinstance(v, Dispensable) else v for name, v in state.items()}
    version = state.pop("format_version")
    check_version(version)
    state = migrations.upgrade(state, version)
    if isinstance(state.get("loss"), tuple):
        state["loss"] = state["loss"][0].from_config(state["loss"][1])
    if "_fitted" not in state:
        return state
    saved = state["_fitted"]
    if "embeddings" not in state and saved["reader"].get("words"):
        table = saved["weights"]["embedding/vector_table"]
        state["embeddings"] = dict(zip(saved["reader"]["words"], table[1:], strict=True))
    state["callbacks_"] = []
    return state | {"_fitted": _unpack_model(saved), "history_": pd.DataFrame(state["history_"])}


def check_version(version: int) -> None:
    if version > FORMAT:
        raise ValueError(
            f"This model was saved in format {version} by a newer sklattn; this one reads "
            f"formats up to {FORMAT}. Upgrade sklattn."
        )


def _pack_model(model: Fitted) -> dict[str, Any]:
    linear, store = (model.linear, model.store) if isinstance(model, Supervised) else (None, None)
    return {
        "spec": spec_to_plain(model.spec),
        "weights": model.runner.weights(),
        "tokenizer": vars(model.tokenizer) | {"vocabulary_": list(model.tokenizer.vocabulary_)},
        "reader": model.embedder.state(),
        "task": {"kind": model.task.kind} | vars(model.task),
        "scorers": {"linear": linear.state()} if linear else {},
        "side": model.side and [model.side.categories, model.side.quantiles],
        "memory": store and store.state(),
        "learned": model.learned,
    }


def _unpack_model(saved: dict[str, Any]) -> Fitted:
    spec, task = spec_from_plain(saved["spec"]), dict(saved["task"])
    tokenizer, words = TextTokenizer(), saved["tokenizer"]["vocabulary_"]
    tokenizer.__dict__ = saved["tokenizer"] | {"vocabulary_": {w: i for i, w in enumerate(words)}}
    embedder = EMBEDDERS[spec.embedder.kind].from_state(saved["reader"])
    side = saved["side"] and SideColumns(*saved["side"])
    runner, job = Runner(spec, dict(saved["weights"])), _TASKS[task.pop("kind")](**task)
    model: Fitted = Fitted(tokenizer, embedder, runner, job, side, saved["learned"])
    if not isinstance(model.task, Calibrated):
        return model
    linear = Linear.from_state(saved["scorers"]["linear"]) if saved["scorers"] else None
    store = saved["memory"] and PrototypeStore.from_state(saved["memory"])
    return Supervised(**vars(model), linear=linear, store=store)

"""An estimator's attributes as built-in types and NumPy arrays, under a format version."""

from __future__ import annotations

import os
from typing import Any

import pandas as pd

from sklattn._data.side import SideColumns
from sklattn._io import migrations
from sklattn._model.autoencoding import Autoencoding
from sklattn._model.classification import Classification
from sklattn._model.fitted import Fitted
from sklattn._model.memory import Memory
from sklattn._model.regression import Regression
from sklattn._model.runner import Runner
from sklattn._model.scorers import SCORERS
from sklattn._model.titling import Titling
from sklattn._readers import reader_named, spec_from_plain, spec_to_plain
from sklattn._text.tokenizer import TextTokenizer

#: Raise this, and add a step to `migrations`, whenever an old state would get another meaning.
FORMAT = 3

_TASKS = {task.kind: task for task in (Classification, Regression, Autoencoding, Titling)}


def pack(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return the saved form of an estimator's attributes."""
    state: dict[str, Any] = attributes | {"format_version": FORMAT}
    state["optimizer"] = plain_optimizer(state["optimizer"])
    if isinstance(state.get("side_columns"), pd.Index | pd.Series | range):
        state["side_columns"] = list(state["side_columns"])
    if "_fitted" not in state:
        return state
    state["_fitted"] = _pack_model(state["_fitted"])
    state["history_"] = state["history_"].to_dict("list")
    # A callback that cannot be pickled, or loaded later, must not cost the model.
    state["callbacks"] = None
    if not isinstance(state["embeddings"], str | os.PathLike | None):
        del state["embeddings"]  # the network holds the same vectors
    return state


def unpack(state: dict[str, Any]) -> dict[str, Any]:
    """Undo `pack`, for this format and every earlier one."""
    state = dict(state)
    version = state.pop("format_version")
    check_version(version)
    state = migrations.upgrade(state, version)
    if "_fitted" not in state:
        return state
    saved = state["_fitted"]
    if "embeddings" not in state and saved["reader"].get("words"):
        table = saved["weights"]["embedding/vector_table"]
        state["embeddings"] = dict(zip(saved["reader"]["words"], table[1:], strict=True))
    return state | {"_fitted": _unpack_model(saved), "history_": pd.DataFrame(state["history_"])}


def check_version(version: int) -> None:
    """Refuse a format that is newer than this release."""
    if version > FORMAT:
        raise ValueError(
            f"This model was saved in format {version} by a newer sklattn; this one reads "
            f"formats up to {FORMAT}. Upgrade sklattn."
        )


def plain_optimizer(optimizer: Any) -> Any:
    """Return a Keras optimizer as its config, and a name or a config as it is."""
    if not hasattr(optimizer, "get_config"):
        return optimizer
    import keras

    return keras.optimizers.serialize(optimizer)


def _pack_model(model: Fitted) -> dict[str, Any]:
    return {
        "spec": spec_to_plain(model.spec),
        "weights": model.runner.weights(),
        "tokenizer": vars(model.tokenizer) | {"vocabulary_": list(model.tokenizer.vocabulary_)},
        "reader": model.reader.state(),
        "task": {"kind": model.task.kind} | vars(model.task),
        "scorers": {scorer.kind: scorer.state() for scorer in model.scorers},
        "side": model.side and [model.side.categories, model.side.quantiles],
        "memory": model.memory and model.memory.state(),
    }


def _unpack_model(saved: dict[str, Any]) -> Fitted:
    spec, task = spec_from_plain(saved["spec"]), dict(saved["task"])
    tokenizer, words = TextTokenizer(), saved["tokenizer"]["vocabulary_"]
    tokenizer.__dict__ = saved["tokenizer"] | {"vocabulary_": {w: i for i, w in enumerate(words)}}
    scorers = {scorer.kind: scorer for scorer in SCORERS}
    return Fitted(
        tokenizer,
        reader_named(spec.reader.kind).from_state(saved["reader"]),
        Runner(spec, dict(saved["weights"])),
        _TASKS[task.pop("kind")](**task),
        tuple(scorers[kind].from_state(state) for kind, state in saved["scorers"].items()),
        saved["side"] and SideColumns(*saved["side"]),
        saved["memory"] and Memory.from_state(saved["memory"]),
    )

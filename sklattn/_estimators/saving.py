"""The saved form of an estimator: built-in types and NumPy arrays, under a format version."""

from __future__ import annotations

import os
from typing import Any

import pandas as pd

from sklattn._engine.inference import Runner
from sklattn._text.vectors import VectorIndex

#: Raise this, and migrate in `unpack`, whenever `_text.words`, `_text.features`,
#: `_text.copying` or a network would give an old state another meaning.
FORMAT = 1


def pack(state: dict[str, Any]) -> dict[str, Any]:
    """Return the saved form of an estimator's attributes."""
    state = state | {"format_version": FORMAT}
    if hasattr(state["optimizer"], "get_config"):
        import keras

        state["optimizer"] = keras.optimizers.serialize(state["optimizer"])
    if "_runner" not in state:
        return state
    index = state["_vector_index"]
    state["_vector_index"] = index and {"words": index.words, "tokenizer": index.tokenizer}
    state["_runner"] = state["_runner"].save()
    state["history_"] = state["history_"].to_dict("list")
    # A callback that cannot be pickled, or loaded later, must not cost the model.
    state["callbacks"] = None
    if not isinstance(state["embeddings"], str | os.PathLike | None):
        # The network holds the same vectors, unless it was given none.
        state["embeddings"] = {} if index and index.words else None
    return state


def unpack(state: dict[str, Any]) -> dict[str, Any]:
    """Undo `pack`, for this format and every earlier one."""
    state = dict(state)
    version = state.pop("format_version")
    if version > FORMAT:
        raise ValueError(
            f"This model was saved in format {version} by a newer sklattn; this one reads "
            f"formats up to {FORMAT}. Upgrade sklattn."
        )
    if "_runner" not in state:
        return state
    index = state["_vector_index"]
    if state["embeddings"] == {}:
        table = state["_runner"]["weights"]["embedding/vector_table"]
        state["embeddings"] = dict(zip(index["words"], table[1:], strict=True))
    state["_vector_index"] = index and VectorIndex(**index)
    state["_runner"] = Runner.load(state["_runner"])
    state["history_"] = pd.DataFrame(state["history_"])
    return state

"""From each earlier saved state to the next."""

from typing import Any

import numpy as np

from sklattn._data.side_columns import with_categories
from sklattn._generation.style import JOIN_COSTS

State = dict[str, Any]

#: Format 1 named a weight by its own layer alone. These layers stand inside another.
_PARENTS = {"forward": "rnn/", "backward": "rnn/", "projection": "embedding/"}


def upgrade(state: State, version: int) -> State:
    """Return `state`, which is in format `version`, in the present format."""
    for step in [_from_format_1, _from_format_2, _from_format_3, _from_format_4][version - 1 :]:
        state = step(state)
    return state


def _from_format_1(state: State) -> State:
    """Gather what was spread over the estimator's attributes."""
    if "_runner" not in state:
        return state
    runner, tokenizer = state.pop("_runner"), state.pop("tokenizer_")
    if isinstance(state["embeddings"], dict):  # stood for the network's own vectors
        del state["embeddings"]
    state["history_"]["phase"] = ["train"] * len(state["history_"]["loss"])
    state["_fitted"] = {
        "spec": runner["spec"],
        "weights": {
            _PARENTS.get(name.partition("/")[0], "") + name: values
            for name, values in runner["weights"].items()
        },
        "tokenizer": vars(tokenizer) | {"vocabulary_": list(tokenizer.vocabulary_)},
        "reader": state.pop("_vector_index") or {},
        "task": _task_of_format_1(state, runner["spec"]["task"]),
        "scorers": {},
        "side": None,
        "memory": None,
    }
    if state["_fitted"]["task"]["kind"] in ("classification", "regression"):
        state["linear"] = False
    elif state["_fitted"]["task"]["kind"] == "titling":
        state["consensus"] = False
    return state


def _task_of_format_1(state: State, task: str) -> State:
    def take(*attributes: str) -> State:
        return {attribute.strip("_"): state.pop(attribute) for attribute in attributes}

    if task in ("multiclass", "multilabel"):
        dtype = state.pop("_indicator_dtype", None)  # could be left over from an earlier fit
        fields = take("classes_", "_temperature", "threshold_")
        fields["indicator_dtype"] = dtype if task == "multilabel" else None
        return {"kind": "classification"} | fields
    if task == "regression":
        return {"kind": "regression"} | take("_flat", "_mean", "_scale", "_slope", "_offset")
    if task == "titles":
        return {"kind": "titling"} | take("_id_shape", "_capitalise", "_spellings")
    return {"kind": "autoencoding"}


def _from_format_2(state: State) -> State:
    """Hash the side columns' categories, and write ``no_repeat_ngram_size=None`` as 0."""
    if state.get("no_repeat_ngram_size", 0) is None:
        state["no_repeat_ngram_size"] = 0
    if "_fitted" not in state or not state["_fitted"]["side"]:
        return state
    listed, quantiles = state["_fitted"]["side"]
    categories = [None if names is None else with_categories({}, names) for names in listed]
    return state | {"_fitted": state["_fitted"] | {"side": [categories, quantiles]}}


def _from_format_3(state: State) -> State:
    """A cost for joins takes the place of a generator's rules of word order and of repeats."""
    task = state.get("_fitted", {}).get("task", {})
    if not task.get("style"):
        return state
    style = {name: task["style"][name] for name in ("dangling", "closing")}
    style["seldom_last"] = (task["style"].get("word_order") or {}).get("seldom_last", [])
    task = task | {"style": style | {"join_cost": JOIN_COSTS[1]}}
    return state | {"_fitted": state["_fitted"] | {"task": task}}


def _from_format_4(state: State) -> State:
    """Any model knows the rows that it has learned, which only the prototypes did."""
    if "_fitted" not in state:
        return state
    learned = (state["_fitted"]["memory"] or {}).get("learned", np.zeros(0, np.uint32))
    return state | {"_fitted": state["_fitted"] | {"learned": learned}}

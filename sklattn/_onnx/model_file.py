"""The whole ONNX model: its inputs, its outputs and what it says of itself."""

import json
from typing import Any

import numpy as np
import onnx
import spox

from sklattn._onnx import ops
from sklattn._onnx.characters import Cells
from sklattn._onnx.exportable import METADATA, Exportable
from sklattn._onnx.graph import Graph
from sklattn._onnx.side_columns import side_features
from sklattn._onnx.storage import Storage
from sklattn._onnx.tensor import Tensor, as_tensor
from sklattn._supervised import selection

#: That of the operators' version 18, so that runtimes of 2023 open the file.
_IR_VERSION = 8
_MEANINGS = {
    "text": "uint8 (rows, bytes). Each row is a text in UTF-8 and in NFC, padded with zeros.",
    "category": "uint8 (rows, bytes). Each row is a name, written as a text is. Empty is missing.",
    "number": "float64 (rows). NaN means missing.",
    "probabilities": (
        "float32 (rows, classes), in the order of the metadata's classes. If that has thresholds, "
        "a class is predicted when it is above its own. Otherwise the likeliest is."
    ),
    "score": "float32 (rows). The share of known texts that are less familiar, from 0 to 1.",
    "accepted": "bool (rows). Whether the prediction may be used at the metadata's precision.",
    "prediction": "float64 (rows), or (rows, outputs) for a model of several outputs.",
    "vector": "float32 (rows, features). The text's embedding.",
    "cluster": "int64 (rows). The number of the nearest cluster.",
    METADATA: "string (1). This metadata as one JSON object, for a runtime that gives none.",
}


def build(model: Exportable, compress: bool) -> onnx.ModelProto:
    """Return the graph of `model`, with its metadata."""
    fitted, columns = model.estimator._model, model.columns
    types = {"number": spox.Tensor(np.float64, ("rows",))}
    as_bytes = spox.Tensor(np.uint8, ("rows", None))
    inputs = {c.input: spox.argument(types.get(c.kind, as_bytes)) for c in columns}
    texts = [Tensor(inputs[c.input]) for c in columns if c.kind == "text"]
    others = [Tensor(inputs[c.input]) for c in columns if c.kind != "text"]
    n_rows = ops.shape((texts + others)[0])[0]
    side = side_features(fitted.side, others, n_rows) if fitted.spec.head.n_side else None
    cells = Cells.decode(texts or [ops.full(n_rows, [0])])
    outputs = _outputs(model, Graph(fitted, cells, side, Storage(compress)))
    metadata = _metadata(model) | {"compressed": compress}
    metadata["inputs"] = {column.input: _MEANINGS[column.kind] for column in columns}
    metadata["outputs"] = {name: _MEANINGS[name] for name in [*outputs, METADATA]}
    outputs[METADATA] = as_tensor([json.dumps(metadata, default=str)])
    built = spox.build(inputs, {name: own.var for name, own in outputs.items()})
    built.producer_name, built.ir_version = "sklattn", _IR_VERSION
    built.doc_string = "Takes raw text. The metadata's inputs and outputs say how to call it."
    onnx.helper.set_model_props(built, {k: json.dumps(v, default=str) for k, v in metadata.items()})
    return built


def _outputs(model: Exportable, graph: Graph) -> dict[str, Tensor]:
    task, selective = model.estimator._model.task, model.selective
    if task.kind == "autoencoding":
        vector = graph.vectors if task.centre is None else graph.vectors * task.spread + task.centre
        if model.clusterer is None:
            return {"vector": vector}
        centres = model.clusterer.cluster_centers_
        nearness = vector @ (2 * centres.T) - np.sum(centres**2, axis=1)
        return {"vector": vector, "cluster": ops.argmax(nearness)}
    if task.kind == "regression":
        numbers = task.values(graph.outputs.astype(np.float64))
        return {"prediction": numbers[:, 0] if task.flat else numbers}
    logits = graph.outputs / task.temperature
    if task.shift is not None:
        logits = logits + task.shift.astype(np.float32)
    own = ops.softmax(logits) if task.indicator_dtype is None else ops.sigmoid(logits)
    score = graph.familiarity() if graph.has_score else None
    outputs = {"probabilities": own} | ({"score": score.astype(np.float32)} if score else {})
    if selective is None:
        return outputs
    logits = ops.log(ops.maximum(own, 1e-12))
    calibrated = ops.softmax(logits / selective.temperature_)
    ordered = ops.softmax(logits / (selective._order_temperature or selective.temperature_))
    is_binary = len(task.classes) == 2
    chosen = (own[:, 1] > task.threshold).astype(np.int64) if is_binary else ops.argmax(own)
    chances = ops.pick_each(ordered, chosen[:, None])[:, 0].astype(np.float64)
    if score:
        chances *= selection.chance_of_known(score, selective._unknown_share)
    return outputs | {"probabilities": calibrated, "accepted": chances >= selective.threshold_}


def _metadata(model: Exportable) -> dict[str, Any]:
    task, selective = model.estimator._model.task, model.selective
    if task.kind == "regression":
        return {k: v for k, v in [("targets", task.names), ("time_unit", task.time_unit)] if v}
    if task.kind != "classification":
        return {}
    metadata = {"classes": task.names or task.classes.tolist()}
    if task.indicator_dtype is not None:
        metadata["has_tags"] = True
        metadata["thresholds"] = np.broadcast_to(task.threshold, len(task.classes)).tolist()
    elif task.threshold != 0.5:
        temperature = selective.temperature_ if selective else 1
        sides = np.array([1 - task.threshold, task.threshold]) ** (1 / temperature)
        metadata["thresholds"] = (sides / sides.sum()).tolist()
    terms = ("precision", "confidence") if selective else ()
    return metadata | {name: getattr(selective, name) for name in terms}

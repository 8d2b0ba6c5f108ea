"""Write a model's ONNX file, once that has answered some probe texts as the model does."""

import copy
import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sklattn._files import write_atomically
from sklattn._model.fitted import Fitted
from sklattn._onnx.exportable import METADATA, Exportable

_PROBES = [
    "",
    "Hi there, it's 3.14 -- C++ & C#! What's l'école's best-known rule?",
    "Größe, İstanbul, ΟΔΌΣ, naïve ﬁle… ½ № 5™",
    "我的卡丢了，怎么办？カードをなくした。",  # noqa: RUF001
    "มีปัญหา हिन्दी 한국어 العربية",
    "👍🏽 👨\u200d👩\u200d👧 🇩🇪🇫🇷 ❤️",
]
_N_ROWS = 32
#: Users' sessions have several threads, which share out only the work on a long text.
_N_THREADS, _LONG_TEXT = 4, 400
#: Protocol buffers hold no more.
_MAX_BYTES = 2**31 - 1
#: Rounding stays far under this, and a mistake in the graph far over it.
_TOLERANCE = 2e-3


def to_onnx(model: Any, path: str | os.PathLike[str], compress: bool = False) -> None:
    """Write one ONNX file that takes raw text and answers as `model` does.

    It uses only standard operators, so any ONNX Runtime runs it without Python. Its metadata
    describes its inputs and outputs. It needs the extra ``onnx``.

    Parameters
    ----------
    model : fitted estimator
        A classifier, a ``SelectiveClassifier`` around one, a regressor, an autoencoder, or a
        pipeline of an autoencoder and KMeans. For a model with an encoder, export its student.
    path : path
        The file. It is written whole or not at all.
    compress : bool, default=False
        Store the weights in 8 bits, without those that matter least.
    """
    parts = Exportable.of(model)
    try:
        import onnxruntime
        from google.protobuf.message import EncodeError

        from sklattn._onnx.compression import compressed
        from sklattn._onnx.model_file import build
    except ImportError as error:
        raise ImportError("to_onnx needs sklattn's extra 'onnx'.") from error
    if compress:
        estimator, selective = copy.copy(parts.estimator), copy.copy(parts.selective)
        estimator._fitted = compressed(estimator._model)
        if selective:
            selective.estimator_ = estimator
        parts = replace(parts, estimator=estimator, selective=selective)
    _require_room(_least_bytes(parts.estimator._model, bool(compress)))
    try:
        content = build(parts, bool(compress)).SerializeToString()
    except EncodeError:  # which is how protobuf meets its limit
        raise _too_large() from None
    _require_room(len(content))
    X = _probe_rows(parts)
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, _N_THREADS
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    names = [own.name for own in session.get_outputs() if own.name != METADATA]
    found = dict(zip(names, session.run(names, parts.feeds(X)), strict=True))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of unknown words
        _require_the_same(parts, X, found)
    write_atomically(Path(path).expanduser(), content)


def _least_bytes(model: Fitted, compress: bool) -> int:
    """Return the size of the network's weights in the file, so that a refusal need not wait."""
    matrices = (own for own in model.runner.weights().values() if own.ndim == 2)
    n_values = sum(int(own.any(axis=1).sum()) * own.shape[1] for own in matrices)
    return n_values if compress else 4 * n_values


def _require_room(n_bytes: int) -> None:
    if n_bytes > _MAX_BYTES:
        raise _too_large()


def _too_large() -> ValueError:
    return ValueError(
        "This model would take more than the 2 GB that one ONNX file holds. Export it with "
        "compress=True, or fit it with fewer pretrained vectors or a lower vocab_size."
    )


def _probe_rows(model: Exportable) -> pd.DataFrame:
    """Return rows of many scripts, and rows of the model's own words."""
    fitted, random = model.estimator._model, np.random.default_rng(0)
    words = [*list(fitted.tokenizer.vocabulary_)[2:2000], ".", ","]
    quantiles = iter(fitted.side.quantiles.T if fitted.side else ())
    columns: dict[Any, Any] = {}
    for column in model.columns:
        if column.kind == "number":
            usual = random.choice(next(quantiles), _N_ROWS)
            values = usual * random.choice([1, 1, 1.1, -3], _N_ROWS)
            columns[column.name] = np.append(values[1:], np.nan)
        else:
            sizes = random.integers(1, 30 if column.kind == "text" else 2, _N_ROWS - len(_PROBES))
            sizes[-1] = _LONG_TEXT if column.kind == "text" else 1
            columns[column.name] = _PROBES + [" ".join(random.choice(words, n)) for n in sizes]
    return pd.DataFrame(columns)


def _require_the_same(model: Exportable, X: pd.DataFrame, found: dict[str, np.ndarray]) -> None:
    """``cluster`` and ``accepted`` may differ in one row, which rounding has moved."""
    estimator, task = model.estimator, model.estimator._model.task
    answers = {
        "probabilities": lambda: (model.selective or estimator).predict_proba(X),
        "score": lambda: estimator.score_samples(X),
        "accepted": lambda: model.selective and model.selective.route(X)["accepted"],
        "prediction": lambda: estimator.predict(X),
        "vector": lambda: estimator.transform(X),
        "cluster": lambda: model.clusterer.predict(estimator.transform(X)),
    }
    for name, values in found.items():
        unit = task.scale if name == "prediction" else task.spread if name == "vector" else 1.0
        expected = np.asarray(answers[name](), np.float64)
        is_close = np.abs(values - expected) <= _TOLERANCE * unit + 1e-12 * np.abs(expected)
        if np.sum(~is_close) > (name in ("cluster", "accepted")):
            row = X.iloc[np.argwhere(~is_close)[0, 0]].tolist()
            raise RuntimeError(
                f"The graph's {name} differs from the model's for the row {row}, so no file was "
                "written. A subclass that changes the answers cannot be exported."
            )

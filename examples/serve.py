"""Serve a saved model. It needs sklattn-lite, fastapi, gunicorn and uvicorn-worker.

    MODEL=router OMP_NUM_THREADS=1 gunicorn examples.serve:app \\
        --preload --workers 2 --worker-class uvicorn_worker.UvicornWorker
    curl localhost:8000/predict --json '{"texts": ["I am still waiting on my card"]}'
"""

import json
import os
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field

import sklattn

model = sklattn.load(os.environ["MODEL"])  # with --preload, the workers share its memory
app = FastAPI(title="sklattn")
try:  # contributions need a classifier or a regressor whose answer is a sum over the words
    model.explain([""], target="predicted")
    EXPLAINED = {"target": "predicted"}
except (TypeError, ValueError):
    EXPLAINED = {}


class Request(BaseModel):
    texts: list[Annotated[str, Field(max_length=100_000)]] = Field(min_length=1, max_length=1000)


def answer(content: Any, status: int = 200) -> Response:
    """Escape what is not ASCII, and write labels such as dates and bytes as they print."""
    return Response(json.dumps(content, default=str), status, media_type="application/json")


@app.exception_handler(RequestValidationError)
def refuse_request(_: Any, error: RequestValidationError) -> Response:
    """Say what is wrong without repeating the input, which may be no valid JSON itself."""
    return answer({"detail": [{"loc": e["loc"], "msg": e["msg"]} for e in error.errors()]}, 422)


@app.exception_handler(ValueError)
def refuse_input(_: Any, error: ValueError) -> Response:
    """The model says what it cannot read or do, such as a text where it needs a table."""
    return answer({"detail": str(error)}, 422)


@app.post("/predict")
def predict(request: Request) -> Response:
    """Return each text's label or labels and if they are accepted, or another answer."""
    if isinstance(model, sklattn.AttentionAutoencoder):
        return answer(
            [{"vector": row} for row in np.array(model.transform(request.texts)).tolist()]
        )
    if isinstance(model, sklattn.SelectiveClassifier):
        return answer(model.route(request.texts).to_dict("records"))
    predictions = model.predict(request.texts)
    if not isinstance(model, sklattn.AttentionClassifier):
        return answer([{"prediction": value} for value in predictions.tolist()])
    rows, classes = model.predict_proba(request.texts), model.classes_.tolist()
    if predictions.ndim == 2:
        names = np.array(model.target_names_ or classes)
        return answer(
            [
                {"labels": names[chosen].tolist(), "probabilities": row[chosen].tolist()}
                for chosen, row in zip(predictions.astype(bool), rows, strict=True)
            ]
        )
    return answer(
        [
            {"label": label, "probability": float(row[classes.index(label)])}
            for label, row in zip(predictions.tolist(), rows, strict=True)
        ]
    )


@app.post("/explain")
def explain(request: Request) -> Response:
    """Return each text's words, their attention and what each adds to the answer."""
    by_text: list[list[dict[str, Any]]] = [[] for _ in request.texts]
    for word in model.explain(request.texts, **EXPLAINED).to_dict("records"):
        by_text[word.pop("row")].append(word)
    return answer(by_text)

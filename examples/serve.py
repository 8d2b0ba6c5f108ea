"""Serve a saved classifier. It needs sklattn-lite, fastapi, gunicorn and uvicorn-worker.

    MODEL=router OMP_NUM_THREADS=1 gunicorn examples.serve:app \\
        --preload --workers 2 --worker-class uvicorn_worker.UvicornWorker
    curl localhost:8000/predict --json '{"texts": ["I am still waiting on my card"]}'
"""

import os
from typing import Annotated, Any

from fastapi import FastAPI
from pydantic import BaseModel, Field

import sklattn

model = sklattn.load(os.environ["MODEL"])  # with --preload, the workers share its memory
app = FastAPI(title="sklattn")


class Request(BaseModel):
    texts: list[Annotated[str, Field(max_length=100_000)]] = Field(min_length=1, max_length=1000)


@app.post("/predict")
def predict(request: Request) -> list[dict[str, Any]]:
    """Return each text's label, and its probability."""
    labels, classes = model.predict(request.texts).tolist(), model.classes_.tolist()
    return [
        {"label": label, "probability": float(row[classes.index(label)])}
        for label, row in zip(labels, model.predict_proba(request.texts), strict=True)
    ]


@app.post("/explain")
def explain(request: Request) -> list[list[dict[str, Any]]]:
    """Return each text's words, with their places and their share of the attention."""
    by_text = model.explain(request.texts).groupby("row")
    return [words.drop(columns="row").to_dict("records") for _, words in by_text]

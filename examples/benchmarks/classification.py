"""Classification and regression beside TF-IDF and fastText (pip install fasttext)."""

from __future__ import annotations

import copy
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from _common import MINILM, arguments, read, read_split, report, seconds
from sklearn.metrics import f1_score, log_loss
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from sklattn import AttentionClassifier, AttentionRegressor
from sklattn._text.words import split_words
from sklattn.baselines import tfidf_classifier, tfidf_regressor
from sklattn.datasets import load_docstrings

SINGLE_LABEL = ["trec6", "banking77", "mr", "stackoverflow", "thucnews_zh"]
TUNED_ON = [*SINGLE_LABEL, "sst5", "goemotions", *(f"{name}-300" for name in SINGLE_LABEL), "imdb"]
#: With an encoder, these have a probe and enough validation rows.
MIDDLE = ["trec6-1500", "mr-1500"]
DOCSTRINGS = ["summaries-1500", "docstrings-4000"]
OTHERS = ["gutenberg", "patents", "seattle-300", "searchsnippets-300", "imdb-300"]
OURS: dict[str, dict[str, Any]] = {
    "sklattn": {},
    "network": {"linear": False},
    "no-attention": {"attention": False, "linear": False},
    "encoder": {"encoder": f"hf://{MINILM}"},
    "minilm-table": {"embeddings": f"hf://{MINILM}", "linear": False},
}


class FastText:
    """fastText with 25 epochs, a rate of 0.5 and bigrams, on sklattn's words."""

    def fit(self, X: pd.Series, y: pd.Series) -> None:
        import fasttext

        rows = pd.Series(
            [f"__label__{label} {line}" for label, line in zip(y, self._lines(X), strict=True)]
        )
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            path.write_text("\n".join(rows.sample(frac=1, random_state=0)), encoding="utf-8")
            self.model = fasttext.train_supervised(
                str(path), epoch=25, lr=0.5, wordNgrams=2, thread=1, verbose=0
            )

    def score(self, X: pd.Series, y: pd.Series) -> float:
        predicted = [labels[0] for labels in self.model.predict(self._lines(X))[0]]
        return float(np.mean(np.array(predicted) == [f"__label__{label}" for label in y]))

    def _lines(self, X: pd.Series) -> list[str]:
        return [" ".join(split_words(text)) for text in X]


def make(name: str, data_set: str, seed: int, cache: str | None) -> Any:
    """Return the model, or None where it does not apply or has no seed to vary."""
    if name in OURS:
        if name in ("encoder", "minilm-table") and data_set.startswith("thucnews_zh"):
            return None
        kind = AttentionRegressor if data_set == "sst5" else AttentionClassifier
        return kind(random_state=seed, encoder_cache=cache, **OURS[name])
    if seed > 0:
        return None
    if name == "fasttext":
        return FastText() if data_set in SINGLE_LABEL else None
    if data_set == "goemotions":
        return tfidf_classifier(OneVsRestClassifier(LinearSVC(C=0.3, class_weight="balanced")))
    return tfidf_regressor() if data_set == "sst5" else tfidf_classifier()


def calibration(model: AttentionClassifier, X: pd.Series, y: pd.Series) -> dict[str, float]:
    """Return the log loss, and the expected calibration error over 15 bins of confidence."""
    probabilities = model.predict_proba(X)
    confidence = probabilities.max(axis=1)
    gaps = (model.classes_[probabilities.argmax(axis=1)] == y) - confidence
    error = np.abs(np.bincount((confidence * 15).astype(int), gaps)).sum() / len(y)
    is_known = y.isin(model.classes_)  # a sample may lack a class
    loss = log_loss(y[is_known], probabilities[is_known], labels=model.classes_)
    return {"log loss": loss, "ECE": 100 * error}


def faithfulness(model: AttentionClassifier, X: pd.Series, y: pd.Series) -> dict[str, float]:
    """Return the accuracy and the predicted class's logit lost by deleting a word of each text."""

    def state(texts: list[str]) -> tuple[float, float]:
        logits = np.log(model.predict_proba(texts))
        logits -= logits.mean(axis=1, keepdims=True)
        return 100 * model.score(texts, y), logits[np.arange(len(texts)), predicted].mean()

    read, predicted = model.explain(X, target="predicted"), model.predict_proba(X).argmax(axis=1)
    words = read[read["token"].map(lambda token: any(map(str.isalnum, token)))]
    choices = {
        "strongest": words.loc[words.groupby("row")["contribution"].idxmax()],
        "attended": words.loc[words.groupby("row")["weight"].idxmax()],
        "random": words.groupby("row").sample(random_state=0),
    }
    lost, whole = {}, state(X.tolist())
    for name, chosen in choices.items():
        texts = X.tolist()
        for row, start, end in chosen[["row", "start", "end"]].to_numpy():
            texts[row] = f"{texts[row][:start]} {texts[row][end:]}"
        lost[f"{name}: accuracy"], lost[f"{name}: logit"] = np.subtract(whole, state(texts))
    return lost


def linear_part(model: Any) -> Any:
    """Return a copy of `model` in which the linear part has the whole share."""
    alone = copy.copy(model)
    alone._fitted = replace(model._fitted, linear=replace(model._fitted.linear, share=1.0))
    return alone


def load(data: Path, source: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the training and the test rows."""
    if source in ("summaries", "docstrings"):  # as the examples read them
        table = load_docstrings()
        start = table["text"].str.split().str[:30].str.join(" ")
        table = table.assign(text=table["title"] if source == "summaries" else start)
        table = table.sample(frac=1, random_state=0)
        return table[:4000], table[4000:]
    if source == "patents":  # is it among the oldest, middle or newest third?
        table = read(data, "titles/patent_abstracts").sample(8000, random_state=0)
        order = table["patent_number"].astype(str).str.zfill(12).rank(method="first")
        table["label"] = pd.qcut(order, 3, labels=False)
    elif source in ("gutenberg", "seattle", "searchsnippets"):
        table = read(data, f"cluster/{source}").sample(frac=1, random_state=0)
    else:
        return read_split(data, f"classify/{source}")
    return table[: len(table) // 2], table[len(table) // 2 :]


def score(model: Any, X: pd.Series, y: Any) -> float:
    if y.ndim == 2:
        return 100 * f1_score(y, model.predict(X), average="micro")
    return 100 * model.score(X, y)


def results(args: Any) -> Iterator[dict[str, Any]]:
    for data_set in args.sets:
        source, _, n_rows = data_set.partition("-")
        try:
            train, test = load(args.data, source)
        except FileNotFoundError:
            print(f"Skipping {data_set}, which is not in the data folder.", file=sys.stderr)
            continue
        if n_rows:
            train = train.sample(int(n_rows), random_state=0)
        if data_set == "goemotions":
            binarizer = MultiLabelBinarizer()
            y = binarizer.fit_transform(train["labels"].str.split("|"))
            y_test = binarizer.transform(test["labels"].str.split("|"))
        else:
            y, y_test = train["label"], test["label"]
        for name, seed in ((name, seed) for name in args.models for seed in args.seeds):
            if (model := make(name, data_set, seed, args.cache)) is None:
                continue
            row = {"set": data_set, "model": name, "seed": seed}
            row["seconds"] = seconds(model.fit, train["text"], y)
            row["score"] = score(model, test["text"], y_test)
            if name == "sklattn" and model.linear_share_:
                row["share"] = model.linear_share_
                row["linear part"] = score(linear_part(model), test["text"], y_test)
            if name in OURS and source in SINGLE_LABEL:
                row |= calibration(model, test["text"], y_test)
            if name == "sklattn" and data_set in SINGLE_LABEL and seed == 0:
                row |= faithfulness(model, test["text"], y_test)
            yield row


if __name__ == "__main__":
    sets, models = [*TUNED_ON, *MIDDLE, *DOCSTRINGS, *OTHERS], [*OURS, "tfidf", "fasttext"]
    chosen = arguments(__doc__, True, sets=sets, models=models, seeds=[0, 1, 2])
    report(results(chosen), ["set", "model"])

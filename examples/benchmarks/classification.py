"""Classification and regression beside TF-IDF and fastText (pip install fasttext)."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from _common import MINILM, arguments, read_split, report, seconds
from sklearn.metrics import f1_score, log_loss
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from sklattn import AttentionClassifier, AttentionRegressor
from sklattn._text.words import split_words
from sklattn.baselines import tfidf_classifier, tfidf_regressor

SINGLE_LABEL = ["trec6", "banking77", "mr", "stackoverflow", "thucnews_zh"]
OURS: dict[str, dict[str, Any]] = {
    "sklattn": {},
    "no-attention": {"attention": False},
    "minilm-table": {"embeddings": f"hf://{MINILM}"},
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


def make(name: str, data_set: str, seed: int) -> Any:
    """Return the model, or None where it does not apply or has no seed to vary."""
    if name in OURS:
        if name == "minilm-table" and data_set == "thucnews_zh":
            return None
        kind = AttentionRegressor if data_set == "sst5" else AttentionClassifier
        return kind(random_state=seed, **OURS[name])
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
    return {"log loss": log_loss(y, probabilities, labels=model.classes_), "ECE": 100 * error}


def faithfulness(model: AttentionClassifier, X: pd.Series, y: pd.Series) -> dict[str, float]:
    """Return the accuracy lost by deleting each text's most attended word, or a random one."""
    read, whole = model.explain(X), model.score(X, y)
    words = read[read["token"].map(lambda token: any(map(str.isalnum, token)))]
    choices = {
        "top word": words.loc[words.groupby("row")["weight"].idxmax()],
        "random word": words.groupby("row").sample(random_state=0),
    }
    lost = {}
    for name, chosen in choices.items():
        texts = X.tolist()
        for row, start, end in chosen[["row", "start", "end"]].to_numpy():
            texts[row] = f"{texts[row][:start]} {texts[row][end:]}"
        lost[name] = 100 * (whole - model.score(texts, y))
    return lost


def results(args: Any) -> Iterator[dict[str, Any]]:
    for data_set in args.sets:
        source, _, n_rows = data_set.partition("-")
        if not (args.data / f"classify/{source}.csv.gz").exists():
            print(f"Skipping {data_set}, which is not in the data folder.", file=sys.stderr)
            continue
        train, test = read_split(args.data, f"classify/{source}")
        if n_rows:
            train = train.sample(int(n_rows), random_state=0)
        if data_set == "goemotions":
            binarizer = MultiLabelBinarizer()
            y = binarizer.fit_transform(train["labels"].str.split("|"))
            y_test = binarizer.transform(test["labels"].str.split("|"))
        else:
            y, y_test = train["label"], test["label"]
        for name, seed in ((name, seed) for name in args.models for seed in args.seeds):
            if (model := make(name, data_set, seed)) is None:
                continue
            row = {"set": data_set, "model": name, "seed": seed}
            row["seconds"] = seconds(model.fit, train["text"], y)
            if data_set == "goemotions":
                row["score"] = 100 * f1_score(y_test, model.predict(test["text"]), average="micro")
            else:
                row["score"] = 100 * model.score(test["text"], y_test)
            if name == "sklattn" and data_set in SINGLE_LABEL:
                row |= calibration(model, test["text"], y_test) | faithfulness(
                    model, test["text"], y_test
                )
            yield row


if __name__ == "__main__":
    sets = [*SINGLE_LABEL, "sst5", "goemotions", "trec6-300", "mr-300", "imdb"]
    chosen = arguments(__doc__, sets=sets, models=[*OURS, "tfidf", "fasttext"], seeds=[0, 1, 2])
    report(results(chosen), ["set", "model"])

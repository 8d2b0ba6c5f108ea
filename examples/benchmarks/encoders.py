"""Classifying with a pretrained encoder, beside TF-IDF and the encoder's mean state.

The model "setfit" needs: pip install setfit
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from _common import E5, MINILM, MULTILINGUAL, arguments, mean_states, report, seconds
from _translated import QUESTIONS
from classification import load
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklattn import AttentionClassifier
from sklattn.baselines import tfidf_classifier

#: After the dash stands the number of training rows, or the number for each class.
WHOLE = ["trec6", "mr", "banking77"]
FEW = ["trec6-300", "mr-300", "banking77-10each"]
OTHERS = ["gutenberg-300", "searchsnippets-300", "gutenberg-6000", "searchsnippets-6000"]
MINILM_ONLY = {"encoder": f"hf://{MINILM}"}
#: Parameters, and the sets that they run on.
OURS: dict[str, tuple[dict[str, Any], list[str]]] = {
    "frozen": (MINILM_ONLY, WHOLE + FEW + OTHERS),
    "e5": ({"encoder": f"hf://{E5}", "encoder_prefix": "query: "}, ["mr"]),
    "fine-tuned": (MINILM_ONLY | {"freeze_encoder": False}, ["trec6", *FEW[:2]]),
    "multilingual": ({"encoder": f"hf://{MULTILINGUAL}"}, ["trec6"]),
}


class SetFit:
    """SetFit on MiniLM, with 20 pairs of each kind for each row, and at most 300 steps."""

    def fit(self, X: pd.Series, y: pd.Series) -> None:
        from datasets import Dataset
        from setfit import SetFitModel, Trainer, TrainingArguments

        self.classes, codes = np.unique(y, return_inverse=True)
        self.model = SetFitModel.from_pretrained(MINILM)
        rows = Dataset.from_dict({"text": list(X), "label": codes})
        with tempfile.TemporaryDirectory() as folder:
            settings = TrainingArguments(
                folder, num_iterations=20, max_steps=300, save_strategy="no", report_to="none"
            )
            Trainer(self.model, settings, rows).train()

    def score(self, X: pd.Series, y: pd.Series) -> float:
        return float(np.mean(self.classes[self.model.predict(list(X), as_numpy=True)] == y))


def make(name: str, data_set: str, seed: int, cache: str | None) -> Any:
    """Return the model, or None where it does not apply."""
    if name in OURS:
        parameters, sets = OURS[name]
        model = AttentionClassifier(random_state=seed, encoder_cache=cache, **parameters)
        return model if data_set in sets else None
    if name == "setfit":
        return SetFit() if data_set in FEW and seed == 0 else None
    if name == "tfidf":
        return tfidf_classifier()
    logistic = GridSearchCV(LogisticRegression(max_iter=1000), {"C": [1, 10, 100]}, cv=3)
    return make_pipeline(FunctionTransformer(mean_states, kw_args={"cache": cache}), logistic)


def draw(args: Any, data_set: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the training rows, which each seed draws anew if they are few, and the test rows."""
    source, _, size = data_set.partition("-")
    train, test = load(args.data, source)
    if data_set in OTHERS:
        both = pd.concat([train, test])
        train, test = both[:6000], both[6000:8400]
    if size.endswith("each"):
        return train.groupby("label").sample(int(size[:-4]), random_state=seed), test
    return train.sample(int(size), random_state=seed) if size else train, test


def results(args: Any) -> Iterator[dict[str, Any]]:
    for data_set in args.sets:
        for seed in args.seeds:
            train, test = draw(args, data_set, seed)
            for name in args.models:
                if (model := make(name, data_set, seed, args.cache)) is None:
                    continue
                if name in ("frozen", "logistic"):  # the times leave out the encoding
                    mean_states(train["text"], args.cache)
                row = {"set": data_set, "model": name, "seed": seed}
                row["seconds"] = seconds(model.fit, train["text"], train["label"])
                row["score"] = 100 * model.score(test["text"], test["label"])
                if name == "multilingual":
                    row |= translated(model, train)
                yield row | {"share": getattr(model, "linear_share_", np.nan)}


def translated(model: AttentionClassifier, train: pd.DataFrame) -> dict[str, float]:
    """Return the accuracy on the same questions in each language."""
    if unknown := set(QUESTIONS["label"]) - set(train["label"]):
        sys.exit(f"The data set lacks the labels {unknown}.")
    languages = QUESTIONS.columns.drop("label")
    return {name: 100 * model.score(QUESTIONS[name], QUESTIONS["label"]) for name in languages}


if __name__ == "__main__":
    models = ["logistic", "tfidf", *OURS, "setfit"]
    chosen = arguments(__doc__, True, sets=WHOLE + FEW + OTHERS, models=models, seeds=[0, 1, 2])
    report(results(chosen), ["set", "model"])

"""Compare an encoder of each family with transformers (pip install torch transformers).

It prints the greatest difference in the last states of a padded batch, for NumPy, for Keras
and, as a measure of rounding, for the other attention kernel of transformers. Then comes the
share of words that get the tokens that the tokenizer's own offsets give them.
"""

from __future__ import annotations

import argparse
import sys

import numpy as np
import torch
from _common import E5, MINILM, MULTILINGUAL
from transformers import AutoModel, AutoTokenizer

from sklattn import AttentionClassifier
from sklattn._keras.engine import block_engine
from sklattn._nn.transformer import Transformer
from sklattn.datasets import load_docstrings

TOLERANCE = 1e-4
MODELS = [
    MINILM,
    E5,
    MULTILINGUAL,
    "google-bert/bert-base-cased",
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "sentence-transformers/all-mpnet-base-v2",
]
TEXTS = [
    "Where is my NEW card? It hasn't arrived -- it's been 2.5 weeks!",
    "Yes",
    "Übermorgen fährt Zoë nach İstanbul, naïve café ﬁle.",
    "我的银行卡丢了 😀 カードをなくしました 카드를 잃어버렸어요",
    " ".join(f"Shelf {n} holds unabridged dictionaries." for n in range(25)),
]


def compare(name: str) -> dict[str, float]:
    model = AttentionClassifier(encoder=f"hf://{name}", epochs=1, early_stopping=False)
    model.fit(TEXTS[:2], [0, 1])
    tokenizer, theirs = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    with torch.no_grad():
        expected = theirs.float().eval()(**batch).last_hidden_state.numpy()
        eager = AutoModel.from_pretrained(name, attn_implementation="eager").float().eval()
        other = eager(**batch).last_hidden_state.numpy()
    text, fitted = model._read(TEXTS), model._fitted
    windows = [text.encoder_pass.pieces(row).windows[0] for row in range(len(TEXTS))]
    inputs = text.encoder_pass.inputs(windows, expected.shape[1])
    real = inputs["window_mask"]
    if np.concatenate(windows).tolist() != batch["input_ids"].numpy()[real].tolist():
        raise SystemExit(f"{name}: the tokens differ.")
    in_keras = block_engine(Transformer, fitted.spec, fitted.embedder.encoder.weights)
    found = {"their other kernel": np.abs(other - expected)[real].max()}
    for runtime, engine in {"NumPy": text._engine, "Keras": in_keras}.items():
        found[runtime] = np.abs(np.asarray(engine.function("states")(inputs)["last"]) - expected)[
            real
        ].max()
    return found | {"words": same_tokens(model, tokenizer)}


def same_tokens(model: AttentionClassifier, tokenizer: AutoTokenizer) -> float:
    texts = TEXTS + [text[:400] for text in load_docstrings(["sklearn"])["text"][:300]]
    encoder_pass, same = model._read(texts).encoder_pass, []
    for row in range(len(texts)):
        text, spans = encoder_pass._text(row)
        offsets, pieces = tokenizer(text, return_offsets_mapping=True), encoder_pass.pieces(row)
        ranges = offsets["offset_mapping"]
        # A token that is only the mark of a space belongs to no word.
        tokens = [token.strip("▁Ġ") for token in offsets.tokens()]
        for (start, end), first, last in zip(spans, pieces.starts, pieces.ends, strict=True):
            theirs = [i for i, (a, b) in enumerate(ranges) if a < end and b > start and tokens[i]]
            same.append(theirs == [i for i in range(first, last) if tokens[i]])
    return float(np.mean(same))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    agree = True
    for name in parser.parse_args().models:
        found = compare(name)
        print(name, *(f"{key}: {value:.4g}" for key, value in found.items()), sep="; ", flush=True)
        agree &= max(found["NumPy"], found["Keras"]) <= max(TOLERANCE, found["their other kernel"])
    sys.exit(int(not agree))

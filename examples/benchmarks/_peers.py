"""The plain recipes that the speed benchmark compares against."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from sklattn.layers import FeaturewiseAttention, WeightedAverageAttention

VOCABULARY, SOURCE, TITLE = 2500, 300, 22


def original_generator() -> keras.Model:
    """Return the original title model, which predicts one word from a source and a prefix."""
    source, prefix = keras.Input((SOURCE,), dtype="int32"), keras.Input((TITLE,), dtype="int32")
    embedding = layers.Embedding(VOCABULARY, 100)
    summaries = [
        FeaturewiseAttention(use_bias=bias)(layers.LSTM(128, return_sequences=True)(embedding(ids)))
        for ids, bias in [(source, False), (prefix, True)]
    ]
    words = layers.Dense(VOCABULARY, activation="softmax")(layers.concatenate(summaries))
    model = keras.Model([source, prefix], words)
    model.compile("adam", "categorical_crossentropy")
    return model


def original_epoch(model: keras.Model, sources: np.ndarray, titles: np.ndarray) -> None:
    """Train on every prefix of every title as a row of its own, with a one-hot target."""
    row, step = np.nonzero(np.pad(titles, ((0, 0), (1, 0)), constant_values=1)[:, :-1])
    prefixes = titles[row] * (np.arange(TITLE) < step[:, None])
    targets = keras.utils.to_categorical(titles[row, step], VOCABULARY)
    model.fit([sources[row], prefixes], targets, batch_size=32, verbose=0)


def original_titles(model: keras.Model, sources: np.ndarray, n_words: list[int]) -> None:
    """Write greedily, with one ``predict`` per word, titles as long as the true ones."""
    for source, length in zip(sources, n_words, strict=True):
        prefix = np.zeros((1, TITLE), dtype="int32")
        for step in range(min(length + 1, TITLE)):
            prefix[0, step] = model.predict([source[None], prefix], verbose=0).argmax()


def stock_classifier(spec: Any, shape: tuple[int, int], cell: str = "LSTM") -> keras.Model:
    """Return sklattn's classifier from stock layers, padded and masked."""
    words = keras.Input(shape, dtype="int32")
    used = ops.cast(words > 0, "float32")
    rows = layers.Embedding(spec.n_words + spec.embedder.n_buckets, spec.embedder.embed_size)(words)
    embedded = ops.sum(
        rows * layers.Dropout(spec.embedder.feature_dropout)(used)[..., None], axis=2
    )
    embedded, mask = layers.Dropout(spec.dropout)(embedded), words[..., 0] > 0
    rnn = layers.Bidirectional(getattr(layers, cell)(spec.body.hidden_size, return_sequences=True))
    steps = layers.concatenate([rnn(embedded, mask=mask), embedded])
    pooled = layers.RMSNormalization()(WeightedAverageAttention()(steps, mask=mask))
    output = layers.Dense(spec.head.n_outputs, activation="softmax")(
        layers.Dropout(spec.dropout)(pooled)
    )
    return keras.Model(words, output)


def torch_trainer(spec: Any) -> Any:
    """Return a function that trains the same classifier in PyTorch on one batch."""
    import torch
    from torch import nn
    from torch.nn import functional

    table = nn.EmbeddingBag(
        spec.n_words + spec.embedder.n_buckets, spec.embedder.embed_size, mode="sum", sparse=True
    )
    rnn = nn.LSTM(
        spec.embedder.embed_size, spec.body.hidden_size, batch_first=True, bidirectional=True
    )
    score, head = nn.Linear(spec.pooled_width, 1), nn.Linear(spec.pooled_width, spec.head.n_outputs)
    dense = torch.optim.Adam(nn.ModuleList([rnn, score, head]).parameters(), fused=True)
    sparse = torch.optim.SparseAdam(list(table.parameters()))

    def train(words: np.ndarray, labels: np.ndarray) -> None:
        ids = torch.from_numpy(words).long()
        weights = functional.dropout((ids > 0).float(), spec.embedder.feature_dropout)
        used = weights > 0
        counts = used.sum(-1).flatten()
        embedded = table(ids[used], counts.cumsum(0) - counts, weights[used]).view(
            *ids.shape[:2], -1
        )
        embedded = functional.dropout(embedded, spec.dropout)
        steps = torch.cat([rnn(embedded)[0], embedded], dim=-1)
        attention = score(steps).masked_fill(ids[..., :1] == 0, -1e9).softmax(1)
        pooled = functional.rms_norm((attention * steps).sum(1), [spec.pooled_width])
        logits = head(functional.dropout(pooled, spec.dropout))
        functional.cross_entropy(logits, torch.from_numpy(labels).long()).backward()
        for optimizer in (dense, sparse):
            optimizer.step()
            optimizer.zero_grad()

    return train

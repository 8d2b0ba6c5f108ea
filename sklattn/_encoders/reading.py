"""From a corpus to an encoder's inputs, and to one state for each word."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sklattn._data.batches import ladder_batches
from sklattn._encoders.cache import Key
from sklattn._encoders.loading import Encoder
from sklattn._encoders.pieces import Pieces, cutter_for
from sklattn._runtime.engine import Engine
from sklattn._text.corpus import Corpus

#: Raise this when the same text and encoder would give other states, so that caches start anew.
_VERSION = 1


@dataclass(frozen=True)
class Reading:
    """An `encoder` at work on the rows of a `corpus`."""

    encoder: Encoder
    prefix: str
    corpus: Corpus
    max_length: int

    def _text(self, row: int) -> tuple[str, list[tuple[int, int]]]:
        assert self.corpus.source is not None
        return self.corpus.source.as_written(row, self.max_length)

    def key(self, row: int) -> Key:
        """Return what a row's states are cached under."""
        text, spans = self._text(row)
        described = ascii([_VERSION, self.encoder.digest, self.prefix, text, spans])
        width = self.encoder.token_table.shape[1]
        return hashlib.sha256(described.encode()).digest()[:16], 1 + max(len(spans), 1), width

    def pieces(self, row: int) -> Pieces:
        """Return a row's tokens."""
        size = len(self.encoder.position_table)
        return cutter_for(self.encoder.tokenizer).cut(*self._text(row), self.prefix, size)

    def inputs(self, windows: Sequence[np.ndarray], steps: int) -> dict[str, np.ndarray]:
        """Return the stack's inputs for `windows` of token ids, padded to `steps`."""
        real = np.arange(steps) < np.array([len(window) for window in windows])[:, None]
        ids = np.zeros(real.shape, dtype=np.int32)
        ids[real] = np.concatenate(windows)
        tokens = self.encoder.token_table[ids] + self.encoder.position_table[:steps]
        return {"window_tokens": np.asarray(tokens), "window_real": real}

    def token_states(self, texts: Sequence[Pieces], engine: Engine) -> list[np.ndarray]:
        """Return the last states of each text's tokens, the special ones included."""
        windows = [window for text in texts for window in text.windows]
        lengths = np.array([len(window) for window in windows])
        found: dict[int, np.ndarray] = {}
        # A window's padding follows from its own length, so other texts do not change its states.
        for batch, steps in ladder_batches(
            lengths,
            len(self.encoder.position_table),
            lambda steps: max(1, engine.max_tokens // steps),
            engine.token_rungs,
        ):
            states = engine.function("states")(self.inputs([windows[i] for i in batch], steps))
            found |= dict(zip(batch.tolist(), np.asarray(states), strict=False))
        ends = np.cumsum([len(text.windows) for text in texts])
        return [
            np.stack([found[i] for i in range(end - len(text.windows), end)])[
                text.window, text.step
            ]
            for text, end in zip(texts, ends, strict=True)
        ]

    def word_states(self, rows: Sequence[int], engine: Engine) -> list[np.ndarray]:
        """Return for each row the mean state of all its tokens, then of each word's, as float16."""
        texts = [self.pieces(row) for row in rows]
        return list(map(_by_word, texts, self.token_states(texts, engine)))


def _by_word(text: Pieces, states: np.ndarray) -> np.ndarray:
    starts, sizes = np.append(0, text.starts), np.append(len(states), text.ends - text.starts)
    offsets = np.append(0, np.cumsum(sizes))
    tokens = np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(sizes)
    shares = (1 / sizes).astype(np.float32).repeat(sizes)
    means = sparse.csr_array((shares, tokens, offsets), shape=(len(sizes), len(states)))
    return (means @ states).astype(np.float16)

"""From a corpus to an encoder's inputs, and to one state for each word.

A text's sentence embedding is its tokens' last states, pooled as the encoder's makers specify.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sklattn._data.batches import bucketed_batches
from sklattn._embeddings.encoder.cache import Key
from sklattn._embeddings.encoder.loading import Encoder
from sklattn._embeddings.encoder.subwords import Subwords, subword_tokenizer
from sklattn._nn.engine import Engine
from sklattn._nn.spec import Spec, TransformerSpec
from sklattn._text.corpus import Corpus

#: Raise this when the same text and encoder would give other states, so that caches start anew.
_VERSION = 1


@dataclass(frozen=True)
class EncoderPass:
    """An `encoder` at work on the rows of a `corpus`."""

    encoder: Encoder
    prefix: str
    corpus: Corpus
    spec: Spec

    def _text(self, row: int) -> tuple[str, list[tuple[int, int]]]:
        assert self.corpus.source is not None
        return self.corpus.source.as_written(row, self.spec.max_length)

    def key(self, row: int) -> Key:
        """Return what a row's states are cached under."""
        text, spans = self._text(row)
        transformer = self.spec.embedder
        assert isinstance(transformer, TransformerSpec)
        causes = [_VERSION, self.encoder.digest, transformer.word_layers, self.prefix, text, spans]
        digest = hashlib.sha256(ascii(causes).encode()).digest()[:16]
        return digest, 1 + max(len(spans), 1), transformer.state_width

    def pieces(self, row: int) -> Subwords:
        (text, spans), prefix = self._text(row), self.prefix or self.encoder.prompt
        if self.encoder.lowercases:  # İ alone would become two characters, and move the words
            text, prefix = (part.replace("İ", "i").lower() for part in (text, prefix))
        size = len(self.encoder.position_table)
        return subword_tokenizer(self.encoder.tokenizer).cut(text, spans, prefix, size)

    def inputs(self, windows: Sequence[np.ndarray], steps: int) -> dict[str, np.ndarray]:
        """Return the transformer's inputs for `windows` of token ids, padded to `steps`."""
        mask = np.arange(steps) < np.array([len(window) for window in windows])[:, None]
        ids = np.zeros(mask.shape, dtype=np.int32)
        ids[mask] = np.concatenate(windows)
        tokens = self.encoder.token_table[ids] + self.encoder.position_table[:steps]
        return {"window_tokens": np.asarray(tokens), "window_mask": mask}

    def word_states(self, rows: Sequence[int], engine: Engine) -> list[np.ndarray]:
        """Return for each row its sentence embedding, then each word's state, as float16."""
        texts = [self.pieces(row) for row in rows]
        found = iter(self._run([window for text in texts for window in text.windows], engine))
        transformer = self.spec.embedder
        assert isinstance(transformer, TransformerSpec)
        return [_by_word(t, np.array([next(found) for _ in t.windows]), transformer) for t in texts]

    def _run(self, windows: Sequence[np.ndarray], engine: Engine) -> list[np.ndarray]:
        """Return each window's last and upper states, of shape (steps, 2, features)."""
        found: dict[int, np.ndarray] = {}
        # A window's padding follows from its own length, so other texts do not change its states.
        for batch, steps in bucketed_batches(
            np.array([len(window) for window in windows]),
            len(self.encoder.position_table),
            lambda steps: max(1, engine.max_tokens // steps),
            engine.token_buckets,
        ):
            states = engine.function("states")(self.inputs([windows[i] for i in batch], steps))
            both = np.stack([states["last"], states["upper"]], axis=2)
            found |= dict(zip(batch.tolist(), both, strict=False))
        return [found[i] for i in range(len(windows))]


def _by_word(text: Subwords, windows: np.ndarray, transformer: TransformerSpec) -> np.ndarray:
    last, upper = windows[text.window, text.step].swapaxes(0, 1)
    sizes = text.ends - text.starts
    offsets = np.append(0, np.cumsum(sizes))
    tokens = np.arange(offsets[-1]) + (text.starts - offsets[:-1]).repeat(sizes)
    shares = (1 / sizes).astype(np.float32).repeat(sizes)
    means = sparse.csr_array((shares, tokens, offsets), shape=(len(sizes), len(upper)))
    pooled = windows[:, 0, 0] if transformer.pooling == "cls" else last  # each window's first token
    sentence_embedding = pooled.max(axis=0) if transformer.pooling == "max" else pooled.mean(axis=0)
    if transformer.normalizes:  # to a mean square of 1, which suits float16
        sentence_embedding = sentence_embedding / np.sqrt(np.mean(sentence_embedding**2) + 1e-12)
    # Rounded even when not cached, so that a loaded model answers as the fitted one did.
    return np.vstack([sentence_embedding, means @ upper]).astype(np.float16)

"""Rows as the inputs of a network that reads an encoder."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sklattn import _limits
from sklattn._embeddings.encoder import cache
from sklattn._embeddings.encoder.states import EncoderPass
from sklattn._embeddings.table import TableRows
from sklattn._embeddings.vectors import VectorIndex
from sklattn._nn.block import Inputs
from sklattn._nn.engine import Engine
from sklattn._nn.spec import Spec
from sklattn._process import shows_bars

#: Rows whose sentence embeddings are fetched at once.
_SENTENCE_ROWS = 2048


class _EncoderRows(TableRows):
    reads_any_word = True

    def __init__(
        self,
        encoder_pass: EncoderPass,
        ids: np.ndarray,
        spec: Spec,
        index: VectorIndex | None,
        make_engine: Callable[[], Engine],
    ) -> None:
        super().__init__(encoder_pass.corpus, ids, spec, index)
        self.encoder_pass, self._make_engine = encoder_pass, make_engine

    @cached_property
    def _engine(self) -> Engine:
        return self._make_engine()

    def states(self, rows: Sequence[int]) -> list[np.ndarray]:
        """Return for each row the state of its whole text, and then of each word."""
        return self.encoder_pass.word_states(rows, self._engine)

    @cached_property
    def _summaries(self) -> np.ndarray:
        rows = range(len(self.corpus))
        parts = (self.states(rows[i : i + _SENTENCE_ROWS]) for i in rows[::_SENTENCE_ROWS])
        return np.array([[own[0], own[1:3].mean(axis=0)] for part in parts for own in part])

    def sentence_embeddings(self) -> np.ndarray:
        return self._summaries[:, 0].astype(np.float32)

    def opening_states(self) -> np.ndarray:
        return self._summaries[:, 1].astype(np.float32)


class TokenRows(_EncoderRows):
    """For an encoder that is a part of the network: the tokens, and which make up each word."""

    def inputs(self, rows: np.ndarray, width: int, starts: np.ndarray | None = None) -> Inputs:
        texts = [self.encoder_pass.pieces(row) for row in rows]
        windows = [window for text in texts for window in text.windows]
        firsts = np.cumsum([0] + [len(text.windows) for text in texts])
        counts = np.array([[len(text.step)] for text in texts], dtype=np.int32)
        n_tokens = int(counts.max())
        own = {
            "span_starts": _padded([text.starts for text in texts], width, starts),
            "span_ends": _padded([text.ends for text in texts], width, starts),
            "span_whole": counts,
            "span_windows": np.c_[firsts[:-1], firsts[1:]].astype(np.int32),
            "token_window": _padded([text.window for text in texts], n_tokens),
            "token_step": _padded([text.step for text in texts], n_tokens),
        }
        own["token_window"] += firsts[:-1, None].astype(np.int32)
        of_encoder = self.encoder_pass.inputs(windows, max(map(len, windows)))
        return super().inputs(rows, width, starts) | own | of_encoder


class StateRows(_EncoderRows):
    """For a frozen encoder: the states of the words, each text's computed once."""

    def __init__(self, *arguments: Any, keeps: bool, folder: Path | None) -> None:
        super().__init__(*arguments)
        self._keeps, self._folder = keeps, folder
        self._advance: Callable[[int], Any] = lambda n_rows: None

    @cached_property
    def _keys(self) -> list[cache.Key]:
        return [self.encoder_pass.key(row) for row in range(len(self.corpus))]

    @cached_property
    def _row_of(self) -> dict[cache.Key, int]:
        return {key: row for row, key in enumerate(self._keys)}

    @cached_property
    def _all(self) -> list[np.ndarray] | None:
        """The states of all rows, if memory may hold them."""
        fits = cache.n_bytes(self._keys) <= _limits.MAX_CACHED_BYTES
        return self._fetch(self._keys) if fits else None

    def _fetch(self, keys: list[cache.Key]) -> list[np.ndarray]:
        if self._keeps:
            return cache.cached(keys, self._compute, self._folder)
        return cache.uncached(keys, self._compute)

    def _compute(self, keys: list[cache.Key]) -> list[np.ndarray]:
        states = super().states([self._row_of[key] for key in keys])
        self._advance(len(keys))
        return states

    def prepare(self, verbose: bool) -> None:
        needed = cache.n_bytes(self._keys)
        if needed > _limits.MAX_CACHED_BYTES and not self._folder:
            raise ValueError(
                f"The encoder's states of these texts take {needed / 1e9:.1f} GB, and memory holds "
                f"at most {_limits.MAX_CACHED_BYTES / 1e9:.1f}. Name a folder for them with "
                "encoder_cache, or set a lower max_length."
            )
        from tqdm.auto import tqdm  # a server has no need of it

        hidden = not (verbose and shows_bars())
        with tqdm(total=len(self._row_of), desc="encoding", unit=" texts", disable=hidden) as bar:
            self._advance = bar.update
            if self._folder:
                cache.spill(self._keys, self._compute, self._folder)
            self.states([])
            bar.update(bar.total - bar.n)  # the rest were cached

    def states(self, rows: Sequence[int]) -> list[np.ndarray]:
        if self._all is None:
            return self._fetch([self._keys[row] for row in rows])
        return [self._all[row] for row in rows]

    def inputs(self, rows: np.ndarray, width: int, starts: np.ndarray | None = None) -> Inputs:
        states = self.states(rows.tolist())
        return super().inputs(rows, width, starts) | {
            "sentence_embedding": np.array([own[:1] for own in states]),
            "states": _padded([own[1:] for own in states], width, starts, np.float16),
        }


def _padded(
    rows: Sequence[np.ndarray], size: int, starts: np.ndarray | None = None, dtype: Any = np.int32
) -> np.ndarray:
    """Return up to `size` values of each of `rows`, from its start on, and then zeros."""
    padded = np.zeros((len(rows), size, *rows[0].shape[1:]), dtype)
    for number, row in enumerate(rows):
        shown = row[0 if starts is None else starts[number] :][:size]
        padded[number, : len(shown)] = shown
    return padded

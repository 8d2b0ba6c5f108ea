"""What a word reader must provide."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from sklattn._data.encoded import Encoded
from sklattn._passes.parts import WordLayer
from sklattn._runtime.engine import Engine
from sklattn._spec import ReaderSpec, Spec
from sklattn._text.corpus import Corpus

Weights = dict[str, np.ndarray]
#: See `Runner.block_engine`.
BlockEngine = Callable[[type, str, Weights, int], Engine]


@dataclass(frozen=True)
class Wishes:
    """What a task asks of its word reader."""

    subwords: str | None = "ngrams"  # the parts of a word to read: "ngrams", "suffix" or none
    n_buckets: int | None = None  # rows for those parts; by default, as many as the text needs
    feature_dropout: float = 0.0
    word_dropout: float = 0.0


class WordReader:
    """An instance holds what a fitted reader needs beside its spec and its weights."""

    spec_type: ClassVar[type[ReaderSpec]]
    layer: ClassVar[type[WordLayer]]
    #: Whether it needs the text as it was written, in the corpus's ``source``.
    reads_spelling: ClassVar[bool] = False

    @classmethod
    def suits(cls, parameters: Mapping[str, Any]) -> bool:
        """Return whether an estimator's parameters ask for this reader."""
        raise NotImplementedError

    @classmethod
    def start(
        cls, parameters: Mapping[str, Any], wishes: Wishes, kind: str, n_tokens: int | None
    ) -> tuple[Self, dict[str, Any], Weights]:
        """Return a new reader, the fields of its spec and the pretrained weights of its layer.

        `kind` is "text" or "ids". `n_tokens` counts the training text's running words,
        and is None if more text may follow.
        """
        raise NotImplementedError

    def changed(self, parameters: Mapping[str, Any]) -> list[str]:
        """Return those of the parameters that ask for another reader than this one."""
        return []

    def in_training(self, parameters: Mapping[str, Any]) -> Self:
        """Return the reader for a fit with these parameters."""
        return self

    def encode(self, corpus: Corpus, ids: np.ndarray, spec: Spec, engine: BlockEngine) -> Encoded:
        """Return `corpus`, whose codes have those `ids`, ready for the layer."""
        return Encoded(corpus, ids, spec)

    def first_weights(self, text: Encoded, weights: Weights, seed: int) -> Weights:
        """Return those of a new layer's `weights` that the training text can improve."""
        return {}

    def with_new_words(self, weights: Weights, ids: slice) -> Weights:
        """Return the weights that must change for new `ids` to read as unknown words did."""
        return {}

    def state(self) -> dict[str, Any]:
        """Return plain data from which `from_state` makes an equal reader."""
        return {}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Undo `state`."""
        return cls()

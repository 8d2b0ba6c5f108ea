"""What a runtime gives a forward pass to build itself from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from sklattn._spec import Spec

Tensor = Any
Inputs = dict[str, Tensor]


class Block:
    """A layer with layers or weights of its own. Each runtime adds `ops`, and calls `call`."""

    ops: Any

    def add_layers(self, parts: Parts) -> None:
        """Make the layers and the weights."""
        raise NotImplementedError


class WordLayer(Block):
    """The layer of a word reader."""

    def read(self, inputs: Inputs, training: bool = False) -> Inputs:
        """Return a source's inputs, with what `call` and the pooling both need added."""
        return inputs

    def call(self, inputs: Inputs, prefix: str = "", training: bool = False) -> Tensor:
        """Return vectors of shape (rows, steps, embed_size) for the inputs named with `prefix`."""
        raise NotImplementedError


class Parts:
    """Makes layers. A weight's saved name is the path of the names given here."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._scopes: list[str] = []

    @contextmanager
    def _scope(self, name: str) -> Iterator[None]:
        self._scopes.append(name)
        yield
        self._scopes.pop()

    def _path(self, *names: str) -> str:
        return "/".join([*self._scopes, *names])

    def block(self, kind: type[Block], name: str) -> Any:
        """Return a layer of that `kind`."""
        raise NotImplementedError

    def weight(
        self,
        owner: Block,
        name: str,
        shape: tuple[int, ...],
        first_values: Callable[[np.random.Generator], np.ndarray] | None = None,
        trainable: bool = True,
    ) -> Tensor:
        """Return a weight of `owner`. A new one is zero, unless it has `first_values`."""
        raise NotImplementedError

    def random(self) -> Any:
        """Return a source of randomness for ``ops.dropout``."""
        raise NotImplementedError

    def dense(
        self, name: str, n_in: int, n_out: int, penalised: bool = False, mixed: bool = False
    ) -> Any:
        """Return a linear layer. If `mixed`, it gives bfloat16 under ``mixed_precision``."""
        raise NotImplementedError

    def rnn(self, name: str, n_in: int, units: int) -> Any:
        """Return an RNN that is called as Keras's are, and gives its output at every step."""
        raise NotImplementedError

    def text_rnn(self, name: str) -> Any:
        """Return the RNN that reads the embedded text, in one or two directions.

        From ``(embedded, real)`` it gives the outputs at each step, and each
        direction's last real output.
        """
        raise NotImplementedError

    def attention(self, formula: type, name: str, *widths: int, **options: Any) -> Any:
        """Return an attention layer that gives its result and its weights."""
        raise NotImplementedError

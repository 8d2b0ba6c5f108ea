"""The base of every part of a network, and the builder from which each gets its layers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from sklattn._nn.ops import Shape, Tensor, TrainingOps
from sklattn._nn.spec import Spec

Inputs = dict[str, Tensor]
Init = Callable[[np.random.Generator], np.ndarray] | None


class Block:
    """A layer with layers or weights of its own. Each runtime adds `ops`, and calls `call`."""

    ops: TrainingOps

    def add_layers(self, builder: "Builder") -> None:
        """Make the layers and the weights."""
        raise NotImplementedError


class Builder:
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

    def block(self, kind: type[Block], name: str, **options: Any) -> Any:
        """Return a layer of that `kind`, with the `options` as its attributes."""
        raise NotImplementedError

    def weight(
        self, owner: Any, name: str, shape: Shape, initializer: Init = None, trainable: bool = True
    ) -> Tensor:
        """Return a weight of `owner`. A new one is zero, unless it has `initializer`."""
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

    def text_rnn(self, name: str, n_in: int) -> Any:
        """Return the RNN that reads the embedded text, in one or two directions.

        From ``(embedded, mask)`` it gives the outputs at each step, and each
        direction's last real output.
        """
        raise NotImplementedError

    def keras_layer(self, name: str, n_in: int) -> tuple[Any, int, bool]:
        """Return the user's layer, its width and whether it takes a mask. Only Keras has one."""
        return None, 0, False

    def attention(self, formula: type, name: str, *widths: int, **options: Any) -> Any:
        """Return an attention layer that gives its result and its weights."""
        raise NotImplementedError

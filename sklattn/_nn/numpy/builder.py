"""NumPy layers for a forward pass, on saved weights that they never change."""

from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from sklattn._nn import choose_architecture
from sklattn._nn.block import Block, Builder
from sklattn._nn.numpy.rnn import RNN, TextRNN
from sklattn._nn.ops import Tensor
from sklattn._nn.spec import Spec


@cache
def _runnable(kind: Any, ops: ModuleType) -> type:
    return type(kind.__name__, (kind,), {"ops": ops, "__call__": kind.call})


class NumpyBuilder(Builder):
    """Finds each weight by its name, and checks its shape."""

    def __init__(self, spec: Spec, weights: Mapping[str, np.ndarray], ops: ModuleType) -> None:
        super().__init__(spec)
        self._weights, self._ops = weights, ops

    def network(self, embedding_layer: type[Block]) -> Any:
        kind: type = choose_architecture(self.spec)
        network = _runnable(kind, self._ops)()
        network.assemble(self, embedding_layer)
        return network

    def _find(self, shape: tuple[int, ...], *names: str) -> np.ndarray:
        path = self._path(*names)
        if path not in self._weights:
            raise ValueError(f"The weight {path!r} is missing.")
        found = np.asarray(self._weights[path])  # a plain view of a memory map is faster
        if (found.shape, found.dtype) != (tuple(shape), np.float32):
            raise ValueError(
                f"The weight {path!r} is {found.dtype} of shape {found.shape}, but the network "
                f"needs float32 of shape {tuple(shape)}."
            )
        return found

    def block(self, kind: type, name: str, **options: Any) -> Any:
        layer = _runnable(kind, self._ops)()
        vars(layer).update(options)
        with self._scope(name):
            layer.add_layers(self)
        return layer

    def weight(self, owner: Block, name: str, shape: tuple[int, ...], *_: Any, **__: Any) -> Tensor:
        return self._find(shape, name)

    def random(self) -> None:
        return None  # nothing trains here

    def dense(self, name: str, n_in: int, n_out: int, *_: Any, **__: Any) -> Any:
        kernel, bias = self._find((n_in, n_out), name, "kernel"), self._find((n_out,), name, "bias")
        matmul = self._ops.matmul

        def layer(inputs: np.ndarray) -> np.ndarray:
            outputs = matmul(inputs, kernel)
            outputs += bias
            return outputs

        return layer

    def _rnn_weights(self, name: str, n_in: int, units: int) -> list[np.ndarray]:
        is_lstm = self.spec.body.rnn_type == "lstm"
        width = units * (4 if is_lstm else 3)
        bias = (width,) if is_lstm else (2, width)
        shapes = {"kernel": (n_in, width), "recurrent_kernel": (units, width), "bias": bias}
        return [self._find(shape, name, weight) for weight, shape in shapes.items()]

    def rnn(self, name: str, n_in: int, units: int) -> Any:
        return RNN(self._ops, self.spec.body.rnn_type, [self._rnn_weights(name, n_in, units)])

    def text_rnn(self, name: str, n_in: int) -> Any:
        body = self.spec.body
        with self._scope(name):
            weights = [self._rnn_weights(way, n_in, body.hidden_size) for way in body.directions]
        return TextRNN(self._ops, body.rnn_type, weights)

    def attention(self, formula: type, name: str, *widths: int, **options: Any) -> Any:
        layer = _runnable(formula, self._ops)()
        vars(layer).update(options)
        for weight, shape in layer.weight_shapes(*widths).items():
            setattr(layer, weight, self._find(shape, name, weight))
        return layer

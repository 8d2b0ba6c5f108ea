"""ONNX layers for a forward pass."""

from typing import Any

import numpy as np
from spox.opset.ai.onnx import v18 as op

from sklattn._nn.block import Block
from sklattn._nn.numpy.builder import NumpyBuilder
from sklattn._nn.spec import Spec
from sklattn._onnx import ops
from sklattn._onnx.storage import Storage
from sklattn._onnx.tensor import Tensor, as_tensor

#: Where ONNX's gates stand among Keras's.
_GATES = {"lstm": [0, 3, 1, 2], "gru": [0, 1, 2]}


class OnnxBuilder(NumpyBuilder):
    """Finds and checks the weights as NumPy's builder does, and makes constants of them."""

    def __init__(self, spec: Spec, weights: dict[str, np.ndarray], storage: Storage) -> None:
        super().__init__(spec, weights, ops)
        self._storage = storage

    def weight(self, owner: Block, name: str, shape: tuple[int, ...], *_: Any, **__: Any) -> Tensor:
        return (self._storage.table if len(shape) == 2 else as_tensor)(self._find(shape, name))

    def dense(self, name: str, n_in: int, n_out: int, *_: Any, **__: Any) -> Any:
        kernel = as_tensor(self._find((n_in, n_out), name, "kernel"))
        bias = as_tensor(self._find((n_out,), name, "bias"))
        return lambda inputs: inputs @ kernel + bias

    def rnn(self, name: str, n_in: int, units: int) -> None:
        return None  # only decoders have one, and none is exported

    def text_rnn(self, name: str, n_in: int) -> Any:
        body = self.spec.body
        with self._scope(name):
            ways = [self._rnn_weights(way, n_in, body.hidden_size) for way in body.directions]
        order = _GATES[body.rnn_type]
        kernel, recurrent, bias = (
            np.concatenate([np.split(np.stack(own), len(order), -1)[gate] for gate in order], -1)
            for own in zip(*ways, strict=True)
        )
        bias = bias if body.rnn_type == "gru" else np.hstack([bias, np.zeros_like(bias)])
        weights = kernel.swapaxes(1, 2), recurrent.swapaxes(1, 2), bias.reshape(len(ways), -1)
        constants = [op.const(np.ascontiguousarray(own)) for own in weights]
        options: dict[str, Any] = {"hidden_size": body.hidden_size}
        options["direction"] = "bidirectional" if body.bidirectional else "forward"
        if body.rnn_type == "gru":
            options["linear_before_reset"] = 1

        def layer(embedded: Tensor, mask: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
            steps, lengths = ops.transpose(embedded, (1, 0, 2)), ops.sum(mask.astype(np.int32), 1)
            found = getattr(op, body.rnn_type)(steps.var, *constants, lengths.var, **options)
            outputs = ops.reshape(ops.transpose(Tensor(found[0]), (2, 0, 1, 3)), (0, 0, body.width))
            return outputs, ops.reshape(ops.transpose(Tensor(found[1]), (1, 0, 2)), (0, body.width))

        return layer

    def attention(self, formula: type, name: str, *widths: int, **options: Any) -> Any:
        layer = super().attention(formula, name, *widths, **options)
        for weight in layer.weight_shapes(*widths):
            setattr(layer, weight, as_tensor(getattr(layer, weight)))
        return layer

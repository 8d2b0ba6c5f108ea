"""The operations that a forward pass may use. `_nn.numpy.ops` and `_keras.ops` implement them."""

from collections.abc import Callable
from typing import Any, Protocol

Tensor = Any
Shape = tuple[Any, ...]
Op = Callable[..., Tensor]
#: These mean what they do in keras.ops.
AS_IN_KERAS = """arange cast clip concatenate cumsum dtype log logical_and matmul max maximum mean
one_hot ones_like pad relu reshape roll rsqrt shape sigmoid sin softmax sqrt stack stop_gradient sum
take tanh tile transpose unstack where zeros zeros_like""".split()


class Ops(Protocol):
    """All that prediction needs. A new runtime implements these, and a `Builder`."""

    def __getattr__(self, name: str) -> Op:
        """Return one of `AS_IN_KERAS`."""

    def accumulate(self, function: Op, items: Tensor, first: Tensor) -> Tensor:
        """Stack what ``function(last, item)`` gives for each item, starting from `first`."""

    def embedding_bag(self, table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
        """Sum ``weights * table[rows]`` over the last axis of (batch, steps, slots) inputs."""

    def gelu(self, values: Tensor) -> Tensor:
        """Return each value times the normal distribution's mass below it."""

    def inner_pairs(self, queries: Tensor, values: Tensor) -> Tensor:
        """Return the inner product of each query with each step of its row."""

    def inner_with(self, values: Tensor, vector: Tensor) -> Tensor:
        """Return the inner product of the last axis of `values` with `vector`."""

    def layer_norm(self, values: Tensor, kernel: Tensor, bias: Tensor, epsilon: float) -> Tensor:
        """Standardise the last axis, then scale and shift it."""

    def mix_steps(self, values: Tensor, kernel: Tensor) -> Tensor:
        """Map each feature's values over time through a steps-by-steps `kernel`."""

    def pick(self, values: Tensor, indices: Tensor) -> Tensor:
        """Return one value of (batch, queries, choices) for each of `indices` (batch, queries)."""

    def weighted_sum(self, values: Tensor, weights: Tensor) -> Tensor:
        """Sum ``values * weights`` of shape (batch, steps, features) over the steps."""


class TrainingOps(Ops, Protocol):
    """What a pass may use besides while it is training, which only Keras does."""

    dropout: Op
    sparse_bag: Op
    uniform: Op
    used_rows: Op

"""Run a network's methods over many rows."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from sklattn._data.batches import bucket_width, bucketed_batches, round_up, sorted_batches
from sklattn._nn.cost import BATCH_VALUES, refuse_past_limit, values_per_row
from sklattn._nn.spec import Spec

_FIRST_ROW = np.arange(1)

#: Makes the inputs of some rows, padded to a width.
MakeInputs = Callable[[np.ndarray, int], Any]


class Engine:
    """Cuts rows into batches for the methods of `network`.

    If `batch_invariant`, a row's padding does not depend on the other rows.
    """

    few_shapes = False
    #: More rows, or rows times steps, would spill from the processor's cache.
    max_rows, max_steps = 72, 8192
    max_values = BATCH_VALUES
    #: Widths between one power of two and the next.
    n_buckets = 8
    #: The same two for an encoder, which counts tokens.
    max_tokens, token_buckets = 1024, 16

    def __init__(self, network: Any, batch_invariant: bool = True) -> None:
        self.network, self.batch_invariant = network, batch_invariant
        self.spec: Spec = network.spec

    def function(self, method: str) -> Callable[..., Any]:
        """Return a method of the network, which takes one batch."""
        return getattr(self.network, method)

    def as_tensors(self, arrays: Any) -> Any:
        """Return nested `arrays` in the form that is quickest to pass many times."""
        return arrays

    def fill(self, rows: np.ndarray) -> np.ndarray:
        """Return `rows`, repeated up to a number that the network can run on."""
        return rows

    def batches(
        self, lengths: np.ndarray, max_rows: int, cost: Callable[[int], int]
    ) -> Iterator[tuple[np.ndarray, int]]:
        """Yield the rows and the width of each batch. A row takes ``cost(width)`` values."""

        def most_rows(width: int) -> int:
            by_steps = round_up(max(self.max_steps // width, 8))
            return max(1, min(max_rows, by_steps, self.max_values // cost(width)))

        if self.batch_invariant:
            return bucketed_batches(lengths, self.spec.max_length, most_rows, self.n_buckets)
        return sorted_batches(lengths, most_rows)

    def run(
        self, method: str, inputs: MakeInputs, lengths: np.ndarray, title_steps: int = 0
    ) -> Iterator[tuple[np.ndarray, Any]]:
        """Yield the rows of each batch and the method's result: an array or a dict of them."""
        function = self.function(method)
        cost = partial(values_per_row, self.spec, title_steps=title_steps)
        if title_steps:
            refuse_past_limit(cost(int(lengths.max())), "the titles' length or max_length")
        for rows, width in self.batches(lengths, self.max_rows, cost):
            result = function(inputs(self.fill(rows), width))
            if isinstance(result, dict):
                yield rows, {key: np.asarray(result[key])[: len(rows)] for key in result}
            else:
                yield rows, np.asarray(result)[: len(rows)]

    def collect(self, method: str, inputs: MakeInputs, lengths: np.ndarray) -> np.ndarray:
        """Return the method's result for all rows, in their own order."""
        if len(lengths) == 1 and self.batch_invariant and not self.few_shapes:  # as in a server
            width = bucket_width(int(lengths[0]), self.spec.max_length, self.n_buckets)
            return np.asarray(self.function(method)(inputs(_FIRST_ROW, width)))
        collected = np.empty((0, 0), dtype=np.float32)
        for rows, result in self.run(method, inputs, lengths):
            if not collected.size:
                collected = np.empty((len(lengths), result.shape[1]), dtype=np.float32)
            collected[rows] = result
        return collected

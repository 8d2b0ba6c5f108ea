"""Run a network's methods over many rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from sklattn import _memory
from sklattn._data.batches import ladder_batches, ladder_width, round_up, sorted_batches
from sklattn._spec import Spec

_STEPS_PER_BATCH = 8192
_FIRST_ROW = np.arange(1)

#: Makes the inputs of some rows, padded to a width.
MakeInputs = Callable[[np.ndarray, int], Any]


class Engine:
    """Cuts rows into batches for the methods of `network`.

    If `steady`, a row's padding does not depend on the other rows.
    """

    few_shapes = False
    #: More rows at a time would spill from the processor's cache.
    max_rows = 72
    #: Widths between one power of two and the next.
    rungs = 8
    #: The same two for an encoder, which counts tokens.
    max_tokens, token_rungs = 1024, 16

    def __init__(self, network: Any, steady: bool = True) -> None:
        self.network, self.steady = network, steady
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
            by_steps = round_up(max(_STEPS_PER_BATCH // width, 8))
            return max(1, min(max_rows, by_steps, _memory.BATCH_VALUES // cost(width)))

        if self.steady:
            return ladder_batches(lengths, self.spec.max_length, most_rows, self.rungs)
        return sorted_batches(lengths, most_rows)

    def run(
        self, method: str, inputs: MakeInputs, lengths: np.ndarray, title_steps: int = 0
    ) -> Iterator[tuple[np.ndarray, Any]]:
        """Yield the rows of each batch and the method's result: an array or a dict of them."""
        function = self.function(method)
        cost = partial(_memory.values_per_row, self.spec, title_steps=title_steps)
        if title_steps:
            _memory.refuse_past_limit(cost(int(lengths.max())), "the titles' length or max_length")
        for rows, width in self.batches(lengths, self.max_rows, cost):
            result = function(inputs(self.fill(rows), width))
            if isinstance(result, dict):
                yield rows, {key: np.asarray(result[key])[: len(rows)] for key in result}
            else:
                yield rows, np.asarray(result)[: len(rows)]

    def collect(self, method: str, inputs: MakeInputs, lengths: np.ndarray) -> np.ndarray:
        """Return the method's result for all rows, in their own order."""
        if len(lengths) == 1 and self.steady and not self.few_shapes:  # a server's usual call
            width = ladder_width(int(lengths[0]), self.spec.max_length, self.rungs)
            return np.asarray(self.function(method)(inputs(_FIRST_ROW, width)))
        collected = np.empty((0, 0), dtype=np.float32)
        for rows, result in self.run(method, inputs, lengths):
            if not collected.size:
                collected = np.empty((len(lengths), result.shape[1]), dtype=np.float32)
            collected[rows] = result
        return collected

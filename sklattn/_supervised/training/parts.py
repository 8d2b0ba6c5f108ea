"""The parts that are mixed: the network, a probe and the linear part."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sklattn._supervised.labelled import Labelled
from sklattn._supervised.linear import Linear
from sklattn._supervised.model import Supervised
from sklattn._threads import in_background


class Part(Protocol):
    def scores(self, rows: Labelled) -> np.ndarray:
        """Return the logits or standardised numbers."""

    def added_to(self, model: Supervised, share: float) -> Supervised:
        """Return `model` with outputs of which that `share` is this part's."""


@dataclass(frozen=True)
class NetworkPart:
    """It is the first part of a model, so it always has the whole share."""

    model: Supervised

    def scores(self, rows: Labelled) -> np.ndarray:
        return self.model.network_outputs(self.model.encode(rows.corpus)).astype(np.float64)

    def added_to(self, model: Supervised, share: float) -> Supervised:
        return replace(model, runner=self.model.runner, linear=None)


@dataclass(frozen=True)
class LinearPart:
    """It is the last part of a model, as its share is of all the outputs."""

    linear: Linear

    def scores(self, rows: Labelled) -> np.ndarray:
        return self.linear.scores(rows.corpus)

    def added_to(self, model: Supervised, share: float) -> Supervised:
        return replace(model, linear=replace(self.linear, share=share))


@contextmanager
def linear_parts(
    model: Supervised, seen: Sequence[Labelled], seed: int
) -> Iterator[list[Callable[[], LinearPart]]]:
    """Yield what waits for the fit of each of the `seen` sets of rows, in a second thread.

    It is one thread, as liblinear has one random stream, and two at once would not be repeatable.
    """

    def fit(rows: Labelled) -> LinearPart:
        if model.linear:
            return LinearPart(model.linear.updated(rows, model.spec.head))
        return LinearPart(Linear.fit(rows, model.spec.head, seed))

    # Warning filters are global, so the solver's own could outlive it if threads overlap.
    quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
    with quiet, in_background(*(partial(fit, rows) for rows in seen)) as results:
        yield results

"""The parts that the stacker mixes: the network, a probe and the linear part."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Protocol

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sklattn._supervised.labelled import Labelled
from sklattn._supervised.linear import Linear
from sklattn._supervised.model import Supervised
from sklattn._supervised.training.probe import Probe
from sklattn._supervised.training.skill import r_squared
from sklattn._threads import in_background
from sklattn._training.objective import Examples

if TYPE_CHECKING:
    from sklattn._training.phases import TrainingRun

#: The running words on which a part's fit is judged, in a twentieth of a second.
_JUDGED_WORDS = 5_000


@dataclass(frozen=True)
class Split:
    """Rows to learn from, and rows to be scored on. The first split's are the validation rows."""

    number: int
    seen: Labelled
    unseen: Labelled | None

    def fit_of(self, part: "FittedPart", model: Supervised) -> float:
        """Return the share of the seen rows' targets that a `part` of `model` explains."""
        rows = self.seen.at_most(_JUDGED_WORDS, seed=0)
        return r_squared(part.scores(rows), rows.wanted, rows.weights, model.spec.head.task)


class FittedPart(Protocol):
    def scores(self, rows: Labelled) -> np.ndarray:
        """Return the logits or standardised numbers."""

    def added_to(self, model: Supervised, share: float) -> Supervised:
        """Return `model` with outputs of which that `share` is this part's."""


class Part(Protocol):
    def fit(self, split: Split) -> FittedPart:
        """Learn the seen rows of `split`."""

    def fit_all(self) -> FittedPart | None:
        """Learn every row. Return None if that is not planned, or is cut short."""


@dataclass(frozen=True)
class FittedNetwork:
    """It is the first part of a model, so it always has the whole share."""

    model: Supervised

    def scores(self, rows: Labelled) -> np.ndarray:
        return self.model.network_outputs(self.model.encode(rows.corpus)).astype(np.float64)

    def added_to(self, model: Supervised, share: float) -> Supervised:
        return replace(model, runner=self.model.runner, linear=None)


@dataclass(frozen=True)
class NetworkPart:
    """Its first phase learns the first split, from those `examples`, and its second every row.

    It tries again if it explains less than `least_fit` of its own training rows.
    """

    run: "TrainingRun[Supervised]"
    examples: Examples
    epochs_done: int
    has_pseudo_labels: bool
    least_fit: float

    def fit(self, split: Split) -> FittedNetwork:
        if split.number:
            return FittedNetwork(self.run.fold(split.seen.positions))
        first = FittedNetwork(self.run.first_phase(self.epochs_done, self.examples))
        if self.run.may_retry() and split.fit_of(first, first.model) < self.least_fit:
            return FittedNetwork(self.run.retry() or first.model)
        return first

    def fit_all(self) -> FittedNetwork | None:
        model = self.run.second_phase(has_new_targets=self.has_pseudo_labels)
        return FittedNetwork(model) if model else None


@dataclass(frozen=True)
class ProbePart:
    """`embeddings` are the encoder's, for all rows of the fit."""

    model: Supervised
    embeddings: np.ndarray
    rows: Labelled

    def fit(self, split: Split) -> Probe:
        return Probe.fit(self.embeddings, split.seen, self.model.spec.head)

    def fit_all(self) -> Probe:
        return Probe.fit(self.embeddings, self.rows, self.model.spec.head)


@dataclass(frozen=True)
class FittedLinear:
    """It is the last part of a model, as its share is of all the outputs."""

    linear: Linear

    def scores(self, rows: Labelled) -> np.ndarray:
        return self.linear.scores(rows.corpus)

    def added_to(self, model: Supervised, share: float) -> Supervised:
        return replace(model, linear=replace(self.linear, share=share))


@dataclass(frozen=True)
class LinearPart:
    """Each of `results` waits for one fit: that of each split, and then that of all rows."""

    results: Sequence[Callable[[], Linear]]

    @classmethod
    @contextmanager
    def in_background(
        cls, model: Supervised, splits: Sequence[Split], all_rows: Labelled | None, seed: int
    ) -> Iterator["LinearPart"]:
        """Fit on the `splits`, and on `all_rows` if given, while the block trains the network."""

        def fit(rows: Labelled, start: Linear | None = None) -> Linear:
            if model.linear:
                return model.linear.updated(rows, model.spec.head)
            return Linear.fit(rows, model.spec.head, seed, start)

        jobs: list[Callable[[], Linear]] = [cache(partial(fit, split.seen)) for split in splits]
        if all_rows:
            jobs.append(lambda: fit(all_rows, start=jobs[0]()))
        # Warning filters are global, so the solver's own could outlive it if threads overlap.
        quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
        with quiet, in_background(*jobs) as results:
            yield cls(results)

    def fit(self, split: Split) -> FittedLinear:
        return FittedLinear(self.results[split.number]())

    def fit_all(self) -> FittedLinear:
        return FittedLinear(self.results[-1]())

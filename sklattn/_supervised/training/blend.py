"""Complete a trained classifier or regressor with its other parts, calibration and prototypes."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sklattn._supervised.labelled import Labelled
from sklattn._supervised.linear import Linear
from sklattn._supervised.model import Supervised
from sklattn._supervised.tasks import calibration
from sklattn._supervised.training.objectives import LabelledExamples
from sklattn._supervised.training.plan import BlendPlan
from sklattn._supervised.training.probe import Probe
from sklattn._supervised.training.settings import SupervisedSettings
from sklattn._supervised.training.summary import with_prototypes
from sklattn._threads import in_background

#: What a share that is 1 off the prior one costs, in the held-out rows' log likelihood. At this
#: value a few dozen rows move the share by a tenth or two, and a thousand decide it.
_PRIOR_STRENGTH = 40.0
#: To save time, validation rows are sampled down to this many words, and compared rows to a tenth.
_ENOUGH_WORDS = 300_000
#: Beside a probe, the folds and the prototypes get only this many pseudo-labelled rows.
_SAMPLED_UNLABELLED = 1_500


@dataclass(frozen=True)
class _Split:
    """Rows to learn from, whose pseudo-labels owe nothing to the `unseen` ones, and those."""

    seen: Labelled
    unseen: Labelled | None


class Blender:
    """Each method takes a model whose network has changed, while the rest is as before the fit.

    If the `examples` have no labels, such a model is whole already.
    """

    def __init__(
        self, plan: BlendPlan, settings: SupervisedSettings, examples: LabelledExamples, seed: int
    ) -> None:
        self._plan, self._asked, self._examples, self._seed = plan, settings.linear, examples, seed
        self._is_chunk, self.has_blended = plan.mode == "partial_fit", False
        held_out = (plan.validation_rows, *plan.folds) if examples.labelled else ()
        self._splits = [self._split(held) for held in held_out]
        #: Each gives a linear part: that of each split, and then that of all rows.
        self._linear_parts: list[Callable[[], Linear | None]] = []
        self._probes: dict[int, Probe] = {}  # by the id of their rows
        self._linear_share, self._probe_share = plan.linear_share, plan.probe_share

    def _split(self, held: np.ndarray) -> _Split:
        rows = self._examples.holding_out(held).labelled
        assert rows is not None
        unseen = rows[held].distinct().at_most(_ENOUGH_WORDS, self._seed) if len(held) else None
        seen = np.setdiff1d(np.arange(len(rows)), held)
        return _Split(self._sampled(rows[seen]) if self._plan.folds else rows[seen], unseen)

    def _sampled(self, rows: Labelled) -> Labelled:
        if not self._plan.probe_share or self._examples.strata is None:
            return rows
        return rows[np.arange(min(len(rows), len(self._examples.strata) + _SAMPLED_UNLABELLED))]

    @contextmanager
    def fitting_linear_part(self, model: Supervised) -> Iterator[None]:
        """Fit all the linear parts while the block trains the network of `model`."""
        jobs = [cache(partial(self._linear, model, split.seen)) for split in self._splits]
        late = self._examples.labelled if self._plan.second_phase else None
        # Warning filters are global, so the solver's own could outlive it if threads overlap.
        quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
        last = [lambda: self._linear(model, late, start=jobs[0]())] if jobs else []
        with quiet, in_background(*jobs, *last) as self._linear_parts:
            yield

    def first(self, model: Supervised, of_folds: Sequence[Supervised] = ()) -> Supervised:
        """Complete the model of the first phase, and tune it on the held-out rows.

        `of_folds` are the networks of the plan's further folds, if it trains any.
        """
        if self._splits:
            split, linear = self._splits[0], self._linear_parts[0]()
            if split.unseen:
                model = self._tuned([model, *of_folds])
            elif linear and model.store and model.store.has_had_fit:
                self._linear_share = linear.share
            probe = self._probe(model, split.seen) if self._probe_share else None
            model = self._summarised(self._mixed(model, linear, probe), split.seen, split.unseen)
        self.has_blended = True
        return model

    def calibrated(self, model: Supervised) -> Supervised:
        """Only calibrate it."""
        if not (self._splits and (unseen := self._splits[0].unseen)):
            return model
        outputs = model.outputs(model.encode(unseen.corpus))
        return replace(model, task=model.task.calibrated(outputs, unseen.wanted, unseen.weights))

    def final(self, model: Supervised, first: Supervised) -> Supervised:
        """Complete the model of the second phase, which has seen every row, as `first` was."""
        if not (rows := self._examples.labelled):
            return model
        linear = self._linear_parts[-1]() if first.linear else None
        model = self._mixed(model, linear, self._probe(model, rows) if self._probe_share else None)
        compared = rows[self._plan.training_rows].at_most(_ENOUGH_WORDS / 10, self._seed)
        text = first.encode(compared.corpus)
        task = first.task.recalibrated(first.outputs(text), model.outputs(text))
        return self._summarised(replace(model, task=task), rows, None, like=first)

    def _linear(
        self, model: Supervised, rows: Labelled | None, start: Linear | None = None
    ) -> Linear | None:
        if not (rows and self._asked):
            return None
        if model.store is None:  # no fit has been completed yet
            return Linear.fit(rows, model.spec.head, self._seed, start)
        return model.linear and model.linear.updated(rows, model.spec.head)

    def _probe(self, model: Supervised, rows: Labelled) -> Probe:
        if id(rows) not in self._probes:
            self._probes[id(rows)] = Probe.fit(rows, model.spec.head)
        return self._probes[id(rows)]

    def _mixed(self, model: Supervised, linear: Linear | None, probe: Probe | None) -> Supervised:
        share = self._linear_share if linear else 0.0
        model = replace(model, linear=replace(linear, share=share) if linear and share else None)
        return probe.added_to(model, self._probe_share / (1 - share)) if probe else model

    def _summarised(
        self,
        model: Supervised,
        seen: Labelled,
        unseen: Labelled | None,
        like: Supervised | None = None,
    ) -> Supervised:
        store = like.store if like else None
        return with_prototypes(
            model, self._sampled(seen), unseen, self._is_chunk, self._seed, store
        )

    def _tuned(self, networks: list[Supervised]) -> Supervised:
        """Choose the shares, and return the first of `networks` with the mix's calibration."""
        model, held = networks[0], [split.unseen for split in self._splits if split.unseen]
        wanted, weights = (
            np.concatenate([getattr(rows, name) for rows in held]) for name in ("wanted", "weights")
        )
        parts = np.concatenate(list(map(self._part_outputs, networks, range(len(held)))), axis=1)
        n_rows, prior = parts.shape[1], np.array([self._linear_share, self._probe_share])

        def mix(shares: tuple[float, float]) -> np.ndarray:
            return np.tensordot([1 - sum(shares), *shares], parts, 1)

        def cost(shares: tuple[float, float]) -> float:
            rows = mix(shares), wanted[:n_rows], weights[:n_rows]
            loss = model.task.neg_log_likelihood(model.task.calibrated(*rows).loss(*rows))
            return n_rows * loss + _PRIOR_STRENGTH * np.sum((shares - prior) ** 2)

        candidates = self._candidate_shares(model)
        shares = min(candidates, key=cost) if len(candidates) > 1 else candidates[0]
        self._linear_share, self._probe_share = shares
        outputs = [mix(shares)]
        # In folds that no network has trained for, the linear part stands for the whole mix.
        for number in range(len(networks), len(held)):
            if linear := self._linear_parts[number]():
                outputs.append(linear.scores(held[number].corpus) * _growth(parts[1], outputs[0]))
        return replace(model, task=model.task.calibrated(np.vstack(outputs), wanted, weights))

    def _part_outputs(self, network: Supervised, number: int) -> np.ndarray:
        """Return the outputs of a split's network, linear part and probe for its unseen rows."""
        split, linear = self._splits[number], self._linear_parts[number]()
        assert split.unseen is not None
        own = network.network_outputs(network.encode(split.unseen.corpus)).astype(np.float64)
        probe = self._probe(network, split.seen) if self._probe_share else None
        by_linear = linear.scores(split.unseen.corpus) if linear else 0 * own
        return np.array([own, by_linear, probe.scores(split.unseen) if probe else 0 * own])

    def _candidate_shares(self, model: Supervised) -> list[tuple[float, float]]:
        """Return the shares of the linear part and the probe that leave the network a tenth."""
        may_be_dropped = model.store is None and self._asked == "auto"
        linear = range(0 if may_be_dropped else 1, 10) if self._linear_parts[0]() else [0]
        probe = range(10) if self._probe_share else [0]
        return [(a / 10, b / 10) for a in linear for b in probe if a + b < 10]


def _growth(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return by what factor outputs differ more between rows."""
    return calibration.growth(before - before.mean(axis=0), after - after.mean(axis=0))

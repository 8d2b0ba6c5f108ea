"""Complete a trained classifier or regressor with its linear part, calibration and prototypes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sklattn._data.dataset import Labelled
from sklattn._model.fitted import Fitted
from sklattn._model.linear import Linear
from sklattn._threads import in_background
from sklattn._training.plan import Plan
from sklattn._training.settings import Settings
from sklattn._training.summary import with_prototypes

#: What a share that is 1 off the prior one costs, in the validation rows' log likelihood. At this
#: value a few dozen rows move the share by a tenth or two, and a thousand decide it.
_PRIOR_STRENGTH = 40.0
#: To save time, validation rows are sampled down to this many words, and compared rows to a tenth.
_ENOUGH_WORDS = 300_000


class Blender:
    """Each method takes a model whose network has changed, while the rest is as before the fit.

    `early` and `late` are the labelled rows of the two phases. Without any, a model is whole.
    """

    def __init__(
        self,
        plan: Plan,
        settings: Settings,
        early: Labelled | None,
        late: Labelled | None,
        seed: int,
    ) -> None:
        self._plan, self._asked, self._late, self._seed = plan, settings.linear, late, seed
        self._is_chunk, self.has_blended = plan.mode == "partial_fit", False
        self._seen = self._unseen = None
        if early:
            self._seen = early[plan.training_rows]
        if early and len(plan.validation_rows):
            self._unseen = early[plan.validation_rows].distinct().at_most(_ENOUGH_WORDS, seed)

    @contextmanager
    def fitting_linear_part(self, model: Fitted) -> Iterator[None]:
        """Fit the linear part of both phases while the block trains the network of `model`."""
        late = self._late if self._plan.second_phase else None
        first = cache(partial(self._linear, model, self._seen))
        jobs = first, lambda: self._linear(model, late, start=first())
        # Warning filters are global, so the solver's own could outlive it if threads overlap.
        quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
        with quiet, in_background(*jobs) as results:
            self._first_linear, self._final_linear = results
            yield

    def first(self, model: Fitted) -> Fitted:
        """Complete the model of the first phase, and tune it on the validation rows."""
        if self._seen:
            linear = self._first_linear()
            keeps_share = model.store and model.store.has_had_fit and not self._unseen
            if linear and not keeps_share:
                share = self._share(replace(model, linear=None), linear)
                linear = replace(linear, share=share) if share else None
            model = self.calibrated(replace(model, linear=linear))
            model = with_prototypes(model, self._seen, self._unseen, self._is_chunk, self._seed)
        self.has_blended = True
        return model

    def calibrated(self, model: Fitted) -> Fitted:
        """Only calibrate it."""
        if not (unseen := self._unseen):
            return model
        outputs = model.outputs(model.encode(unseen.corpus))
        return replace(model, task=model.task.calibrated(outputs, unseen.wanted, unseen.weights))

    def final(self, model: Fitted, first: Fitted) -> Fitted:
        """Complete the model of the second phase, which has seen every row, as `first` was."""
        if not (rows := self._late):
            return model
        if first.linear and (linear := self._final_linear()):
            model = replace(model, linear=replace(linear, share=first.linear.share))
        compared = rows[self._plan.training_rows].at_most(_ENOUGH_WORDS / 10, self._seed)
        text = first.encode(compared.corpus)
        model = replace(
            model, task=first.task.recalibrated(first.outputs(text), model.outputs(text))
        )
        return with_prototypes(model, rows, None, self._is_chunk, self._seed, like=first.store)

    def _linear(
        self, model: Fitted, rows: Labelled | None, start: Linear | None = None
    ) -> Linear | None:
        if not (rows and self._asked):
            return None
        if model.store is None:  # no fit has been completed yet
            return Linear.fit(rows, model.spec.head, self._seed, start)
        return model.linear and model.linear.updated(rows, model.spec.head)

    def _share(self, network: Fitted, linear: Linear) -> float:
        """Return the likeliest share of `linear`. The `network` keeps at least a tenth."""
        if not (held := self._unseen):
            return self._plan.linear_share
        may_be_dropped = network.store is None and self._asked == "auto"
        alone = network.outputs(network.encode(held.corpus))
        step = linear.scores(held.corpus) - alone

        def cost(share: float) -> float:
            rows = alone + share * step, held.wanted, held.weights
            loss = network.task.calibrated(*rows).loss(*rows)
            penalty = _PRIOR_STRENGTH * (share - self._plan.linear_share) ** 2
            return len(held) * network.task.neg_log_likelihood(loss) + penalty

        return float(min(np.arange(0 if may_be_dropped else 1, 10) / 10, key=cost))

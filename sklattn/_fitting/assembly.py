"""From a trained network to a whole classifier or regressor: scorers, calibration and memory."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklattn._data.dataset import Labelled
from sklattn._fitting.remembering import remembered
from sklattn._fitting.settings import by_size
from sklattn._model.fitted import Fitted
from sklattn._model.scorer import Scorer
from sklattn._model.scorers import SCORERS

#: A scorer's usual share in %, by the number of rows: a network needs many to earn its own.
_USUAL_SHARE = {300: 90, 1_500: 75, 8_000: 55}
#: The same beside a network that reads an encoder, and so knows much from the start.
_SHARE_BESIDE_ENCODER = 30
#: What a share that is 1 off the usual one costs, in the held-out rows' log likelihood.
_DOUBT = 40.0
#: Held-out rows are sampled down to this many running words, and compared rows to a tenth.
_ENOUGH_WORDS = 300_000


@dataclass(frozen=True)
class Assembly:
    """Each method takes a model whose network has changed, while the rest is as before the fit."""

    data: Labelled
    parameters: Mapping[str, Any]
    seed: int
    incremental: bool

    def first(self, model: Fitted, rows: np.ndarray, held: np.ndarray) -> Fitted:
        """Complete a model that has trained on `rows`, and tune it on the `held` ones."""
        seen, unseen = self.data[rows], self._sample(held)
        memory, scorers = model.memory, self._scorers(model, seen)
        if memory and memory.settled and not unseen:
            model = replace(model, scorers=tuple(scorers))
        else:
            n_rows = len(self.data.distinct()) + (memory.n_rows if memory else 0)
            usual = by_size("auto", n_rows, _USUAL_SHARE)
            usual = _SHARE_BESIDE_ENCODER if model.spec.gist_width else usual
            model = replace(model, scorers=())
            for scorer in scorers:
                if share := self._share(model, scorer, unseen, usual / 100):
                    model = replace(model, scorers=(*model.scorers, replace(scorer, share=share)))
        return remembered(self.calibrated(model, held), seen, unseen, self.incremental, self.seed)

    def calibrated(self, model: Fitted, held: np.ndarray) -> Fitted:
        """Only calibrate it."""
        if not (unseen := self._sample(held)):
            return model
        outputs = model.outputs(model.encode(unseen.corpus))
        return replace(model, task=model.task.calibrated(outputs, unseen.wanted, unseen.weights))

    def final(self, model: Fitted, first: Fitted, rows: np.ndarray) -> Fitted:
        """Complete a model that has seen every row, as `first` was, which saw `rows`."""
        shares = {scorer.kind: scorer.share for scorer in first.scorers}
        scorers = self._scorers(model, self.data, among=shares)
        model = replace(model, scorers=tuple(replace(s, share=shares[s.kind]) for s in scorers))
        shown = first.encode(self.data[rows].at_most(_ENOUGH_WORDS / 10, self.seed).corpus)
        task = first.task.recalibrated(first.outputs(shown), model.outputs(shown))
        model = replace(model, task=task)
        return remembered(model, self.data, None, self.incremental, self.seed, like=first.memory)

    def _sample(self, rows: np.ndarray) -> Labelled | None:
        if not len(rows):
            return None
        return self.data[rows].distinct().at_most(_ENOUGH_WORDS, self.seed)

    def _scorers(self, model: Fitted, rows: Labelled, among: Any = None) -> list[Scorer]:
        if model.memory is not None:
            return [scorer.updated(rows, model.spec.head) for scorer in model.scorers]
        asked = [kind for kind in SCORERS if self.parameters.get(kind.kind, "auto")]
        kinds = [kind for kind in asked if among is None or kind.kind in among]
        return [kind.fit(rows, model.spec.head, self.seed) for kind in kinds]

    def _share(self, model: Fitted, scorer: Scorer, held: Labelled | None, usual: float) -> float:
        """Return the likeliest share. The network keeps at least a tenth."""
        if held is None:
            return usual * model.network_share
        may_go = model.memory is None and self.parameters.get(scorer.kind, "auto") == "auto"
        shares = np.arange(0 if may_go else 1, 10) / 10
        text = model.encode(held.corpus)
        start = model.outputs(text)
        step = (scorer.scores(held.corpus) - model.network_outputs(text)) * model.network_share

        def cost(share: float) -> float:
            rows = start + share * step, held.wanted, held.weights
            loss = model.task.calibrated(*rows).loss(*rows)
            return len(held) * model.task.surprise(loss) + _DOUBT * (share - usual) ** 2

        return float(min(shares, key=cost)) * model.network_share

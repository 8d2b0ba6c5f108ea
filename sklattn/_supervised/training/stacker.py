"""Score each part on rows that it has not seen, mix and calibrate them, and fit on all rows."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from sklattn._supervised.labelled import Labelled
from sklattn._supervised.model import Supervised
from sklattn._supervised.tasks.base import Calibrated
from sklattn._supervised.training.parts import FittedPart, Part, Split
from sklattn._supervised.training.plan import MOST_OF_THE_MIX, PartPlan
from sklattn._supervised.training.skill import beats_guessing

#: What a share that is 1 off the prior one costs, in the held-out rows' log likelihood. At this
#: value a few dozen rows move the share by a tenth or two, and a thousand decide it.
_PRIOR_STRENGTH = 40.0
#: No share costs more, as one task in twenty may be quite unlike those that the prior is from.
_MAX_PRIOR_COST = 3.0
#: A part that should memorise loses its prior share if it fits the seen rows this much worse.
_FAR_WORSE = 2 / 3
#: Fewer unseen rows could not show even a good model to be better than guessing.
_ROWS_TO_JUDGE = 50

Shares = Mapping[str, float]


@dataclass(frozen=True)
class _Scores:
    """What some parts, by name, gave for rows that they had not seen."""

    by_part: dict[str, np.ndarray]
    wanted: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, parts: Mapping[str, FittedPart], rows: Labelled) -> "_Scores":
        by_part = {name: part.scores(rows) for name, part in parts.items()}
        return cls(by_part, rows.wanted, rows.weights)

    @classmethod
    def joined(cls, several: Sequence["_Scores"]) -> "_Scores":
        """Return all their rows, with the parts of the last."""
        return cls(
            {n: np.vstack([own.by_part[n] for own in several]) for n in several[-1].by_part},
            np.concatenate([own.wanted for own in several]),
            np.concatenate([own.weights for own in several]),
        )

    def mixed(self, shares: Shares) -> np.ndarray:
        """Return the mix of these parts alone. If none has a share, they count alike."""
        weights = [shares[name] + 1e-9 for name in self.by_part]
        return np.average(list(self.by_part.values()), axis=0, weights=weights)

    def calibrated(self, task: Calibrated, shares: Shares) -> Calibrated:
        return task.calibrated(self.mixed(shares), self.wanted, self.weights)

    def cost(self, task: Calibrated, shares: Shares) -> float:
        """Return the rows' negative log likelihood under the calibrated mix."""
        rows = self.mixed(shares), self.wanted, self.weights
        return len(self.wanted) * task.neg_log_likelihood(task.calibrated(*rows).loss(*rows))


class Stacker:
    """Makes models from `parts`. What those leave alone is as in `model`."""

    def __init__(
        self, model: Supervised, parts: Mapping[str, Part], plans: Mapping[str, PartPlan]
    ) -> None:
        self._model, self._parts, self._plans = model, parts, plans
        self.shares: Shares = {name: plan.prior_share for name, plan in plans.items()}

    def fit(self, first: Split, folds: Sequence[Split]) -> Supervised:
        """Return the model of the `first` split, with the shares and the calibration of all."""
        fitted = {name: part.fit(first) for name, part in self._parts.items()}
        self.shares = self._prior_shares(fitted, first)
        if not first.unseen:
            return self._mixed(fitted)
        scores = [_Scores.of(fitted, first.unseen)]
        if folds:
            scores.append(_Scores.joined([self._scores_in(fold) for fold in folds]))
        if scores[-1].by_part.keys() == fitted.keys():  # one calibration serves all their rows
            scores = [_Scores.joined(scores)]
        self.shares = self._best_shares(scores)
        self._warn_if_guessing(scores)
        return replace(self._mixed(fitted), task=self._calibration(scores))

    def fit_all(self, first: Supervised, compared: Labelled) -> Supervised | None:
        """Return the model of all rows, or None if a part has none.

        No row is left to calibrate it on. So it takes the calibration of the `first`, corrected by
        how their outputs differ on `compared` rows, which both have seen.
        """
        fitted = {}
        for name, part in self._parts.items():
            if self.shares[name]:
                if (own := part.fit_all()) is None:
                    return None
                fitted[name] = own
        model, text = self._mixed(fitted), first.encode(compared.corpus)
        task = first.task.recalibrated(first.outputs(text), model.outputs(text))
        return replace(model, task=task)

    def _scores_in(self, fold: Split) -> _Scores:
        assert fold.unseen
        names = [name for name, plan in self._plans.items() if plan.in_every_fold]
        return _Scores.of({name: self._parts[name].fit(fold) for name in names}, fold.unseen)

    def _prior_shares(self, fitted: Mapping[str, FittedPart], split: Split) -> Shares:
        """Give the first part the share of any that the task is beyond."""
        shares, (first, *others) = dict(self.shares), fitted
        for name in (name for name in others if self._plans[name].memorises):
            own = split.fit_of(fitted[name], self._model)
            if own < _FAR_WORSE and own < _FAR_WORSE * split.fit_of(fitted[first], self._model):
                least = self._plans[name].least_tenths / 10
                shares[first], shares[name] = shares[first] + shares[name] - least, least
        return shares

    def _warn_if_guessing(self, scores: Sequence[_Scores]) -> None:
        n_rows, task = sum(len(own.wanted) for own in scores), self._model.spec.head.task
        if n_rows >= _ROWS_TO_JUDGE and not any(
            beats_guessing(own.mixed(self.shares), own.wanted, own.weights, task) for own in scores
        ):
            warnings.warn(
                f"The model is no better than guessing on its {n_rows:,} held-out rows, as far as "
                "they can show. Check that X and y are in the same order, and that the texts tell "
                "the answer. If they do, it needs more rows, more epochs or an encoder.",
                stacklevel=2,
            )

    def _best_shares(self, scores: Sequence[_Scores]) -> Shares:
        """Choose among tenths, by the likelihood of the unseen rows and by the prior."""
        prior, (_, *others) = self.shares, self._plans

        def cost(shares: Shares) -> float:
            likelihood = sum(own.cost(self._model.task, shares) for own in scores)
            distance = sum((shares[name] - prior[name]) ** 2 for name in others)
            return likelihood + min(_PRIOR_STRENGTH * distance, _MAX_PRIOR_COST)

        tenths = product(*(range(plan.least_tenths, 11) for plan in self._plans.values()))
        candidates = [
            {name: share / 10 for name, share in zip(prior, own, strict=True)}
            for own in tenths
            if sum(own) == 10
        ]
        return min(candidates, key=cost) if len(candidates) > 1 else candidates[0]

    def _calibration(self, scores: Sequence[_Scores]) -> Calibrated:
        """Calibrate on every split, if the parts that were fitted in each make most of the mix."""
        first, everywhere = scores[0], _Scores.joined(scores)
        share = sum(self.shares[name] for name in everywhere.by_part)
        if len(scores) == 1 or share < MOST_OF_THE_MIX:
            return first.calibrated(self._model.task, self.shares)
        theirs, whole = everywhere.mixed(self.shares)[: len(first.wanted)], first.mixed(self.shares)
        # The whole mix holds their outputs at this scale. What else it holds makes it no surer.
        theirs, whole = theirs - theirs.mean(axis=0), whole - whole.mean(axis=0)
        scale = np.sum(theirs * whole) / (np.sum(theirs**2) + 1e-12)
        task = everywhere.calibrated(self._model.task, self.shares)
        return task.recalibrated(theirs, scale * theirs)

    def _mixed(self, fitted: Mapping[str, FittedPart]) -> Supervised:
        model, total = self._model, 0.0
        for name, part in fitted.items():
            if share := self.shares[name]:
                total += share
                model = part.added_to(model, round(share / total, 6))
        return model

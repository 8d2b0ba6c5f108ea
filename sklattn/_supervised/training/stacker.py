"""Mix and calibrate the parts, by their scores on rows that they have not seen."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from sklattn._supervised.labelled import Labelled
from sklattn._supervised.model import Supervised
from sklattn._supervised.tasks.base import Calibrated
from sklattn._supervised.training.parts import Part
from sklattn._supervised.training.skill import beats_guessing, r_squared

#: What a share that is 1 off the prior one costs, in the held-out rows' log likelihood. At this
#: value a few dozen rows move the share by a tenth or two, and a thousand decide it.
_PRIOR_STRENGTH = 40.0
#: No share costs more, as one task in twenty may be quite unlike those that the prior is from.
_MAX_PRIOR_COST = 3.0
#: Fewer unseen rows could not show even a good model to be better than guessing.
_ROWS_TO_JUDGE = 50

Shares = Mapping[str, float]


@dataclass(frozen=True)
class Scores:
    """What some parts, by name, gave for rows that they had not seen."""

    by_part: dict[str, np.ndarray]
    wanted: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, splits: Sequence[tuple[Mapping[str, Part], Labelled]]) -> "Scores":
        """Join the scores of each split's parts on its rows."""
        return cls(
            {n: np.vstack([own[n].scores(rows) for own, rows in splits]) for n in splits[0][0]},
            np.concatenate([rows.wanted for _, rows in splits]),
            np.concatenate([rows.weights for _, rows in splits]),
        )

    def rows(self, shares: Shares) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the mix of these parts alone, with the rows' answers and weights."""
        weights = [shares[name] + 1e-9 for name in self.by_part]
        return np.average(list(self.by_part.values()), 0, weights), self.wanted, self.weights


def best_shares(
    task: Calibrated, scores: Sequence[Scores], prior: Shares, kept: set[str]
) -> Shares:
    """Choose among tenths, by the rows' likelihood and the `prior`. The `kept` parts get some."""

    def cost(shares: Shares) -> float:
        total = _PRIOR_STRENGTH * sum((shares[name] - prior[name]) ** 2 for name in list(prior)[1:])
        total = min(total, _MAX_PRIOR_COST)
        for rows in (own.rows(shares) for own in scores):
            total += len(rows[0]) * task.neg_log_likelihood(task.calibrated(*rows).loss(*rows))
        return total

    tenths = (own for own in product(*(range(n in kept, 11) for n in prior)) if sum(own) == 10)
    candidates = [dict(zip(prior, (n / 10 for n in own), strict=True)) for own in tenths]
    return min(candidates, key=cost) if len(candidates) > 1 else candidates[0]


def is_beyond_linear(seen: Scores, task: str) -> bool:
    """Return whether the linear part cannot even fit its own rows, although the network does."""
    fit = {n: r_squared(own, seen.wanted, seen.weights, task) for n, own in seen.by_part.items()}
    return fit["linear"] < 0.5 * fit["network"]


def unseen_mix(task: str, scores: Sequence[Scores], shares: Shares, warns: bool) -> list[Any]:
    """Return outputs, answers and weights to calibrate on. It `warns` if they show only guesses.

    Folds count if their parts make most of the mix, at the scale that those have in the whole.
    """
    first, *folds = scores
    used = [first.rows(shares)]
    for fold in (own for own in folds if sum(shares[name] for name in own.by_part) >= 0.5):
        theirs = replace(first, by_part={n: first.by_part[n] for n in fold.by_part}).rows(shares)[0]
        theirs, whole = (own - own.mean(axis=0) for own in (theirs, used[0][0]))
        outputs, wanted, weights = fold.rows(shares)
        scale = (np.sum(theirs * whole) + 0.1) / (np.sum(theirs**2) + 0.1)  # 1 if no row tells
        used.append((outputs * scale.clip(0.5, 2), wanted, weights))
    outputs, wanted, weights = map(np.concatenate, zip(*used, strict=True))
    warns &= len(wanted) >= _ROWS_TO_JUDGE
    if warns and not any(beats_guessing(*rows, task) for rows in used):
        warnings.warn(
            f"The model is no better than guessing on its {len(wanted):,} held-out rows, as far as "
            "they can show. Check that X and y are in the same order, and that the texts tell "
            "the answer. If they do, it needs more rows, more epochs or an encoder.",
            stacklevel=2,
        )
    return [outputs, wanted, weights]


def mixed(model: Supervised, parts: Mapping[str, Part], shares: Shares) -> Supervised:
    """Return `model` with outputs that are those `shares` of the parts' scores."""
    total = 0.0
    for name, part in parts.items():
        if share := shares[name]:
            total += share
            model = part.added_to(model, round(share / total, 6))
    return model

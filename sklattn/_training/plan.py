"""How one network trains. `make_plan` decides all of it, and changes nothing."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from sklattn._data.batches import LONG_ROW
from sklattn._data.near_copies import are_common
from sklattn._data.split import split_rows
from sklattn._limits import ENOUGH_HELD_OUT
from sklattn._nn.bodies import BODIES
from sklattn._nn.cost import rows_in_training
from sklattn._nn.spec import Spec
from sklattn._training.settings import Settings

#: What the user has called. "update" trains no network.
Mode = Literal["fit", "warm_start", "partial_fit", "update"]

#: The last part of a run, in which the held-out rows are learned too.
JOINED_SHARE = 0.4
#: A GPU takes as long for a large batch as for a small one. So its batches are larger by this
#: factor, by the number of rows, and the epochs and the rate grow by these powers of that factor.
_GPU_BATCH_FACTOR, _GPU_EPOCH_POWER, _GPU_RATE_POWER = {1_000: 1, 5_000: 4}, 0.35, 0.6
#: A job that overfits soon waits for about this many steps without a better validation.
_PATIENT_STEPS = 50
#: Any other trains for long, and would then jump about at the full rate.
_LONG_RUN_RATE = 0.4
#: No automatic rate is above the highest that was tried.
_MAX_RATE = 0.012
#: An encoder trains for few epochs, by the number of rows, so it needs small batches to take
#: enough steps.
_FINE_TUNING_EPOCHS, _FINE_TUNING_BATCH_SIZE = {200: 12, 5_000: 4, 200_000: 1}, 32


@dataclass(frozen=True)
class Workload:
    """What a plan needs to know of the call, the network and its rows."""

    call: Mode
    spec: Spec
    n_rows: int
    #: The most steps of any row, and of any title.
    longest: tuple[int, int] = (1, 0)
    is_new: bool = True
    on_gpu: bool = False
    #: Whether the user has given validation rows of her own.
    has_validation_rows: bool = False
    #: The cap on the automatic epochs of a job that trains until it has learned, and whether its
    #: answers then soon get worse.
    most_epochs: int = 0
    overfits: bool = False


@dataclass(frozen=True)
class Validation:
    """The rows that are held out, and the number of their groups of near copies."""

    rows: np.ndarray
    n_groups: int

    @classmethod
    def draw(
        cls, groups: np.ndarray, strata: np.ndarray, fraction: float, random: np.random.Generator
    ) -> "Validation":
        """Hold out that `fraction` of each of the `strata`, but no common text."""
        rows = split_rows(groups, strata, fraction, random)[1] if fraction else np.arange(0)
        rows = rows[~are_common(groups)[rows]]
        return cls(rows, len(np.unique(groups[rows])))

    @property
    def is_few(self) -> bool:
        """Whether there are some, but too few to choose an epoch or a threshold on."""
        return 0 < self.n_groups < ENOUGH_HELD_OUT


@dataclass(frozen=True)
class Plan:
    """One network's training."""

    mode: Mode
    epochs: int
    batch_size: int
    learning_rate: float
    training_rows: np.ndarray
    validation_rows: np.ndarray
    on_gpu: bool = False
    #: Epochs without a better validation before stopping. None trains for all epochs.
    patience: int | None = None
    #: Whether the best epoch's weights are kept even if the training does not stop early.
    keeps_best: bool = False
    #: Whether the validation rows join the last epochs, or all rows are trained on again.
    joins: bool = False
    refits: bool = False
    #: The most further epochs, without dropout, if the job finds that the network has not fitted.
    extra_epochs: int = 0
    #: Whether `epochs` is only a cap, and the rate begins its fall once the network has learned.
    until_learned: bool = False

    @property
    def first_epochs(self) -> int:
        """The epochs before the held-out rows would join."""
        return max(1, round((1 - JOINED_SHARE) * self.epochs))

    def __str__(self) -> str:
        parts: dict[str, Any] = {
            "device": "GPU" if self.on_gpu else "CPU",
            "rows": f"{len(self.training_rows):,}",
            "validation rows": f"{len(self.validation_rows):,}",
            "epochs": self.epochs,
            "batch size": self.batch_size,
            "learning rate": float(f"{self.learning_rate:.2g}"),
            "patience": self.patience,
            "all rows after epoch": self.first_epochs * self.joins,
            "then": "refit" * self.refits,
        }
        return f"{self.mode}: " + ", ".join(f"{k} {v}" for k, v in parts.items() if v)


def make_plan(settings: Settings, work: Workload, held: Validation) -> Plan:
    rows = np.setdiff1d(np.arange(work.n_rows), held.rows)
    size = batch_size(settings, work.spec, work.n_rows, work.longest, work.on_gpu)
    if work.call == "partial_fit":
        return Plan(work.call, 1, size, base_learning_rate(settings), rows, held.rows, work.on_gpu)
    validates = settings.early_stopping and (held.n_groups or work.has_validation_rows)
    if settings.epochs != "auto" or settings.fine_tunes or (work.overfits and not validates):
        work = replace(work, most_epochs=0)
    epochs, rate = _epochs_and_rate(settings, work, len(rows))
    rate *= BODIES[work.spec.body.body_kind].rate if settings.learning_rate == "auto" else 1
    plan = Plan(work.call, epochs, size, rate, rows, held.rows, work.on_gpu)
    if not validates:
        return plan
    is_automatic = settings.refit == settings.early_stopping == "auto"
    # Numbers are shifted to suit a user's loss, by rows that the final network must not have seen.
    is_automatic &= not (work.spec.head.own_loss and work.spec.head.task == "regression")
    # A callback that puts its best weights back would undo what the last epochs have learned.
    restores = any(getattr(own, "restore_best_weights", False) for own in settings.callbacks or ())
    if held.n_groups:
        plan = replace(plan, joins=is_automatic and not restores, refits=settings.refit is True)
    if not isinstance(settings.patience, str):
        return replace(plan, patience=settings.patience, keeps_best=True)
    if work.most_epochs and settings.scoring is None:
        patience = math.ceil(_PATIENT_STEPS * size / len(rows)) if work.overfits else epochs
        return replace(plan, patience=patience, keeps_best=not plan.joins, until_learned=True)
    # So few rows would often choose a barely trained network, which the rest then inherits.
    if held.is_few and (plan.joins or plan.refits) and settings.scoring is None:
        return plan
    keeps_best = not plan.joins or settings.scoring is not None
    return replace(plan, patience=max(2, epochs // 2), keeps_best=keeps_best)


def batch_size(
    settings: Settings, spec: Spec, n_rows: int, longest: tuple[int, int], on_gpu: bool = False
) -> int:
    """Return the rows of a batch. A fit also checks the CPU's before it encodes any text."""
    if not isinstance(settings.batch_size, str):
        return settings.batch_size
    size = round(by_size(n_rows, settings.automatic_batch_sizes))
    most = rows_in_training(spec, *longest)
    if settings.fine_tunes:
        return min(size, _FINE_TUNING_BATCH_SIZE, most)
    if on_gpu:
        size = max(size, min(round(size * by_size(n_rows, _GPU_BATCH_FACTOR)), most))
    return min(size, most * max(longest[0], LONG_ROW) // LONG_ROW)  # as long rows go in fewer


def base_learning_rate(settings: Settings) -> float:
    """Return ``learning_rate``, where "auto" is the rate that suits any number of epochs."""
    if not isinstance(settings.learning_rate, str):
        return settings.learning_rate
    return next(iter(settings.automatic_rates.values()))


def by_size(n_rows: float, table: Mapping[int, float]) -> float:
    """Interpolate in a table of values by number of rows."""
    sizes, values = np.log(list(table)), np.log(list(table.values()))
    return float(np.exp(np.interp(np.log(n_rows), sizes, values)))


def _epochs_and_rate(settings: Settings, work: Workload, n_rows: int) -> tuple[int, float]:
    rate = base_learning_rate(settings)
    if not isinstance(settings.epochs, str):
        return settings.epochs, rate
    if settings.fine_tunes:
        return round(by_size(n_rows, _FINE_TUNING_EPOCHS)), rate
    epochs = work.most_epochs or by_size(n_rows, settings.automatic_epochs)
    # A model that has learned before would lose much of that at a higher rate.
    if not work.is_new or settings.learning_rate != "auto":
        return round(epochs), rate
    if settings.batch_size == "auto":
        on_cpu = batch_size(settings, work.spec, work.n_rows, work.longest)
        here = batch_size(settings, work.spec, work.n_rows, work.longest, work.on_gpu)
        epochs *= (here / on_cpu) ** _GPU_EPOCH_POWER
        rate = by_size(n_rows, settings.automatic_rates) * (here / on_cpu) ** _GPU_RATE_POWER
    if work.most_epochs:
        return round(epochs), min(rate * (1 if work.overfits else _LONG_RUN_RATE), _MAX_RATE)
    epoch_share, rate_factor = settings.shortening(n_rows)
    return max(2, round(epochs * epoch_share)), min(rate * rate_factor, _MAX_RATE)

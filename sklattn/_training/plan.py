"""What a fit will do. `make_plan` decides all of it, and changes nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from sklattn._data.dataset import Labelled
from sklattn._data.split import split_folds, split_rows
from sklattn._limits import ENOUGH_HELD_OUT
from sklattn._nn.cost import rows_in_training
from sklattn._nn.spec import Spec
from sklattn._supervised.prototypes import PrototypeStore
from sklattn._training.settings import Settings

#: "update" changes only the output layer and the linear part. The others train the network.
Mode = Literal["fit", "warm_start", "partial_fit", "update"]
#: "refit" trains again on all rows. "top-up" adds two short passes over the held-out ones.
SecondPhase = Literal["refit", "top-up"]

#: What "auto" means, by the number of rows. These were chosen on held-out rows of the sets of
#: the classification, clustering and title benchmarks.
_EPOCHS = {
    "supervised": {200: 25, 2_000: 14, 12_000: 10, 200_000: 2},
    "autoencoder": {200: 25, 2_000: 10, 10_000: 4, 200_000: 2},
    "generator": {200: 25, 1_000: 5, 30_000: 5, 200_000: 2},
    "fine-tuning": {200: 12, 5_000: 4, 200_000: 1},
}
_BATCH_SIZES = {
    "supervised": {200: 16, 8_000: 64, 200_000: 128},
    "autoencoder": {200: 16, 10_000: 128, 200_000: 256},
    "generator": {200: 8, 1_500: 32, 30_000: 64, 200_000: 64},
}
#: The rate goes with the epochs and batch sizes above. For any others it is the first value.
_LEARNING_RATES = {
    "supervised": {200: 0.002},
    "autoencoder": {200: 0.004, 10_000: 0.01},
    "generator": {200: 0.004, 1_500: 0.009, 30_000: 0.006},
}
#: A GPU takes as long for a large batch as for a small one. So its batches are larger by this
#: factor, by the number of rows, and the epochs and the rate grow by these powers of that factor.
_GPU_BATCH_FACTOR, _GPU_EPOCH_POWER, _GPU_RATE_POWER = {1_000: 1, 5_000: 4}, 0.35, 0.6
#: No automatic rate is above the highest that was tried.
_MAX_RATE = 0.012
#: An encoder trains for few epochs, so it needs small batches to take enough steps.
_FINE_TUNING_BATCH_SIZE = 32
#: Up to this many running words, a classifier or a regressor is quick enough to train twice.
_QUICK_WORDS = 300_000
#: Beside a linear part, a network trains for this share of its epochs, at this multiple of its
#: rate. That network is worse alone, but the mix is as good.
_EPOCH_SHARE_BESIDE_LINEAR, _RATE_FACTOR_BESIDE_LINEAR = 0.5, 2.5
#: The linear part's prior share, by the number of rows: a network needs many to earn its own.
_LINEAR_SHARE = {300: 0.9, 1_500: 0.75, 8_000: 0.55}
#: The same beside a network that reads an encoder, and so knows much from the start.
_LINEAR_SHARE_BESIDE_ENCODER = 0.3
#: Beside a probe: the network's prior share by the labelled rows for each output, and the linear
#: part's unless it also learns from unlabelled rows. The probe has the rest.
_NETWORK_SHARE_BESIDE_PROBE, _LINEAR_SHARE_BESIDE_PROBE = {1: 0.1, 10: 0.2, 50: 0.45}, 0.1


@dataclass(frozen=True)
class Workload:
    """What a plan needs to know of the call, the model and the rows that train."""

    call: Mode
    spec: Spec
    #: Each row's number of words.
    lengths: np.ndarray
    #: For each row that has no pseudo-label, a number that its near copies share.
    groups: np.ndarray
    #: The most steps of any row, and of any title.
    longest: tuple[int, int] = (1, 0)
    #: Rows of each stratum are held out in proportion. Rows past the last never are.
    strata: np.ndarray | None = None
    #: For a classifier or a regressor: these rows, and the summary of those of earlier calls.
    labelled: Labelled | None = None
    store: PrototypeStore | None = None
    is_new: bool = True
    on_gpu: bool = False

    @property
    def n_true(self) -> int:
        """The rows that have no pseudo-label. They come first."""
        return len(self.lengths if self.strata is None else self.strata)


@dataclass(frozen=True)
class Plan:
    """What one fit does."""

    mode: Mode
    epochs: int
    batch_size: int
    learning_rate: float
    training_rows: np.ndarray
    validation_rows: np.ndarray
    #: Epochs without a lower validation loss before stopping. None trains for all epochs.
    patience: int | None = None
    second_phase: SecondPhase | None = None
    #: Whether the second phase runs even after a callback has stopped the first.
    insists: bool = False
    #: The linear part's share of the outputs before the validation rows have had their say.
    linear_share: float = 0.0
    #: The same for a probe on a frozen encoder. Beside one, the network learns only true labels.
    probe_share: float = 0.0
    #: If the validation rows are few: further rows to hold out in turn. Beside a probe every part
    #: is fitted again without each fold, and otherwise only the linear part.
    folds: Sequence[np.ndarray] = ()

    def refit_epochs(self, best_epoch: int) -> int:
        """Return the length of a refit, given the first phase's best epoch, counted from 1."""
        # A run whose rate falls to 0 needs twice the epochs to get as far.
        return self.epochs if self.patience is None else min(self.epochs, 2 * best_epoch)

    def __str__(self) -> str:
        if self.mode == "update":
            return f"update: {len(self.training_rows):,} rows, no epoch"
        parts = {
            "rows": f"{len(self.training_rows):,}",
            "validation rows": f"{len(self.validation_rows):,}",
            "epochs": self.epochs,
            "batch size": self.batch_size,
            "learning rate": float(f"{self.learning_rate:.2g}"),
            "patience": self.patience,
            "second phase": self.second_phase,
            "prior linear share": round(self.linear_share, 2),
            "prior probe share": round(self.probe_share, 2),
            "further folds": len(self.folds),
        }
        return f"{self.mode}: " + ", ".join(f"{k} {v}" for k, v in parts.items() if v)


def make_plan(settings: Settings, work: Workload, seed: int) -> Plan:
    """Return the plan for `work`. The `seed` draws the validation rows."""
    if _is_small_update(work):
        rows = np.arange(len(work.lengths))
        return Plan("update", 0, len(rows), 0.0, rows, rows[:0])
    share, probe_share = _prior_shares(settings, work)
    if probe_share:
        work = replace(work, lengths=work.lengths[: work.n_true])
    rows = np.arange(len(work.lengths))
    size = batch_size(settings, work.spec, len(rows), work.longest, work.on_gpu)
    if work.call == "partial_fit":
        rate = base_learning_rate(settings)
        return Plan("partial_fit", 1, size, rate, rows, rows[:0], linear_share=share)
    held, *folds = _held_out(settings, work, bool(probe_share), seed)
    rows, n_held = np.setdiff1d(rows, held), len(np.unique(work.groups[held]))
    is_quick = _family(settings) == "supervised" and work.lengths.sum() <= _QUICK_WORDS
    is_quick = is_quick and not settings.fine_tunes
    # Beside an encoder the linear part adds little, so it cannot make up for few rows held out.
    is_weak = settings.has_encoder and is_quick and n_held < ENOUGH_HELD_OUT
    leans_on_linear = bool(settings.linear) and not is_weak
    epochs, rate = _epochs_and_rate(settings, work, len(rows))
    plan = Plan(work.call, epochs, size, rate, rows, held)
    plan = replace(plan, linear_share=share, probe_share=probe_share, folds=folds)
    if probe_share and folds:  # the first phase has seen too few rows to be the last
        return replace(plan, second_phase="refit", insists=True)
    second_phase = _second_phase(settings, n_held, is_quick, leans_on_linear)
    patience = max(2, epochs // 2) if settings.patience == "auto" else settings.patience
    # So few rows would often choose a barely trained network, which a second phase then inherits.
    is_noisy = second_phase and settings.patience == "auto" and n_held < ENOUGH_HELD_OUT
    stops_after = None if is_noisy or not n_held else patience
    insists = settings.refit is True
    return replace(plan, patience=stops_after, second_phase=second_phase, insists=insists)


def batch_size(
    settings: Settings, spec: Spec, n_rows: int, longest: tuple[int, int], on_gpu: bool = False
) -> int:
    """Return the rows of a batch. A fit also checks the CPU's before it encodes any text."""
    if not isinstance(settings.batch_size, str):
        return settings.batch_size
    size = round(by_size(n_rows, _BATCH_SIZES[_family(settings)]))
    if settings.fine_tunes:
        return min(size, _FINE_TUNING_BATCH_SIZE, rows_in_training(spec, *longest))
    if not on_gpu:
        return size
    larger = round(size * by_size(n_rows, _GPU_BATCH_FACTOR))
    return max(size, min(larger, rows_in_training(spec, *longest)))


def base_learning_rate(settings: Settings) -> float:
    """Return ``learning_rate``, where "auto" is the rate that suits any number of epochs."""
    if not isinstance(settings.learning_rate, str):
        return settings.learning_rate
    return next(iter(_LEARNING_RATES[_family(settings)].values()))


def shortened(settings: Settings, n_rows: int, share: float) -> Settings:
    """Return `settings` with that `share` of the automatic epochs, if they are automatic."""
    if settings.epochs != "auto":
        return settings
    epochs = by_size(n_rows, _EPOCHS["fine-tuning" if settings.fine_tunes else _family(settings)])
    return replace(settings, epochs=max(1, round(share * epochs)))


def by_size(n_rows: float, table: Mapping[int, float]) -> float:
    """Interpolate in a table of values by number of rows."""
    sizes, values = np.log(list(table)), np.log(list(table.values()))
    return float(np.exp(np.interp(np.log(n_rows), sizes, values)))


def _family(settings: Settings) -> str:
    if settings.decoding:
        return "generator"
    return "autoencoder" if settings.objective else "supervised"


def _epochs_and_rate(settings: Settings, work: Workload, n_rows: int) -> tuple[int, float]:
    family, rate = _family(settings), base_learning_rate(settings)
    if not isinstance(settings.epochs, str):
        return settings.epochs, rate
    if settings.fine_tunes:
        return round(by_size(n_rows, _EPOCHS["fine-tuning"])), rate
    epochs = by_size(n_rows, _EPOCHS[family])
    # A model that has learned before would lose much of that at a higher rate.
    if not work.is_new or settings.learning_rate != "auto":
        return round(epochs), rate
    if settings.batch_size == "auto":
        on_cpu, here = (
            batch_size(settings, work.spec, len(work.lengths), work.longest, on_gpu)
            for on_gpu in (False, work.on_gpu)
        )
        epochs *= (here / on_cpu) ** _GPU_EPOCH_POWER
        rate = by_size(n_rows, _LEARNING_RATES[family]) * (here / on_cpu) ** _GPU_RATE_POWER
    if settings.linear:
        epochs, rate = epochs * _EPOCH_SHARE_BESIDE_LINEAR, rate * _RATE_FACTOR_BESIDE_LINEAR
    return max(2, round(epochs)), min(rate, _MAX_RATE)


def _is_small_update(work: Workload) -> bool:
    """Return whether an update is asked for, or training on a chunk would undo the others."""
    if work.is_new or work.labelled is None or work.call != "partial_fit":
        return work.call == "update"
    store, n_rows, head = work.store, len(work.labelled.distinct()), work.spec.head
    if store and store.has_had_fit and 2 * n_rows <= store.n_rows:
        return True
    if head.task != "multiclass":
        return False
    shares: np.ndarray = np.ones(head.n_outputs)
    if store:
        shares = np.bincount(store.prototypes.strata, store.prototypes.sizes, head.n_outputs)
    shares /= shares.sum()
    # Do they lack more of the known classes than random rows would, by four standard deviations?
    is_absent = np.bincount(work.labelled.targets, minlength=head.n_outputs) == 0
    chance = (1 - shares) ** n_rows
    return bool(shares @ (is_absent - chance) > 4 * np.sqrt(shares**2 @ (chance * (1 - chance))))


def _held_out(settings: Settings, work: Workload, has_probe: bool, seed: int) -> list[np.ndarray]:
    """Return the validation rows, and then any further folds."""
    if not settings.early_stopping:
        return [np.arange(0)]
    strata = np.zeros(work.n_true, int) if work.strata is None else work.strata
    groups, random = work.groups[: work.n_true], np.random.default_rng(seed)
    rest, held = split_rows(groups, strata, settings.validation_fraction, random)
    if not (work.labelled and work.is_new and 0 < len(np.unique(groups[held])) < ENOUGH_HELD_OUT):
        return [held]
    is_automatic = settings.early_stopping == settings.patience == "auto" and settings.refit
    if has_probe and is_automatic and work.lengths.sum() <= _QUICK_WORDS:
        return split_folds(groups, strata, random) or [held]
    if settings.linear and not settings.has_encoder and work.lengths.sum() <= _QUICK_WORDS:
        return [held, *(rest[fold] for fold in split_folds(groups[rest], strata[rest], random))]
    return [held]


def _second_phase(
    settings: Settings, n_held: int, is_quick: bool, leans_on_linear: bool
) -> SecondPhase | None:
    if not (n_held and settings.refit):
        return None
    if settings.refit is True:
        return "refit"
    if settings.early_stopping is True:
        return None
    if leans_on_linear:  # which learns the held-out rows in full
        return "top-up"
    if is_quick:
        return "refit"
    return "top-up" if n_held >= ENOUGH_HELD_OUT else None


def _prior_shares(settings: Settings, work: Workload) -> tuple[float, float]:
    """Return the shares of the linear part and of the probe."""
    if not work.labelled:
        return 0.0, 0.0
    if not settings.has_encoder:
        n_rows = len(work.labelled.distinct()) + (work.store.n_rows if work.store else 0)
        return round(by_size(n_rows, _LINEAR_SHARE), 2) if settings.linear else 0.0, 0.0
    linear = _LINEAR_SHARE_BESIDE_ENCODER if settings.linear else 0.0
    if work.labelled.embeddings is None or work.call != "fit":
        return linear, 0.0
    if work.n_true == len(work.labelled):
        linear = min(linear, _LINEAR_SHARE_BESIDE_PROBE)
    network = by_size(work.n_true / work.spec.head.n_outputs, _NETWORK_SHARE_BESIDE_PROBE)
    return linear, round(1 - linear - network, 2)

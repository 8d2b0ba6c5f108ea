"""What the fit of a classifier or a regressor will do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sklattn._data.near_copies import near_copies
from sklattn._data.split import split_folds
from sklattn._nn.spec import Head
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.prototypes import PrototypeStore
from sklattn._supervised.training.settings import SupervisedSettings
from sklattn._training.plan import Mode, Plan, SecondPhase, Validation, Workload, by_size, make_plan

#: Up to this many running words, a classifier or a regressor is quick enough to train twice.
_QUICK_WORDS = 300_000
#: The linear part's prior share, by the number of rows: a network needs many to earn its own.
_LINEAR_SHARE = {300: 0.9, 1_500: 0.75, 8_000: 0.55}
#: The same beside a network that reads an encoder, and so knows much from the start.
_LINEAR_SHARE_BESIDE_ENCODER = 0.3
#: Beside a probe: the network's prior share by the labelled rows for each output, and the linear
#: part's unless it also learns from unlabelled rows. The probe has the rest.
_NETWORK_SHARE_BESIDE_PROBE, _LINEAR_SHARE_BESIDE_PROBE = {1: 0.1, 10: 0.2, 50: 0.45}, 0.1


@dataclass(frozen=True)
class BlendPlan(Plan):
    #: The linear part's share of the outputs before the validation rows have had their say.
    linear_share: float = 0.0
    #: The same for a probe on a frozen encoder. Beside one, the network learns only true labels.
    probe_share: float = 0.0
    #: If the validation rows are few: further rows to hold out in turn. Beside a probe every part
    #: is fitted again without each fold, and otherwise only the linear part.
    folds: Sequence[np.ndarray] = ()

    def __str__(self) -> str:
        parts = {
            "prior linear share": round(self.linear_share, 2),
            "prior probe share": round(self.probe_share, 2),
            "further folds": len(self.folds),
        }
        return ", ".join([super().__str__(), *(f"{k} {v}" for k, v in parts.items() if v)])


def make_blend_plan(
    settings: SupervisedSettings,
    work: Workload,
    rows: Labelled,
    strata: np.ndarray,
    store: PrototypeStore | None,
    seed: int,
) -> BlendPlan:
    """The `strata` are those of the `rows` that have true labels, which come first."""
    share, probe_share = _prior_shares(settings, work, rows, len(strata), store)
    work = replace(work, n_rows=len(strata) if probe_share else len(rows))
    is_quick = rows.corpus.offsets[work.n_rows] <= _QUICK_WORDS
    held, folds = Validation(np.arange(0), 0), []
    if work.call != "partial_fit":
        groups, random = (
            near_copies(rows.corpus.take(np.arange(len(strata)))),
            np.random.default_rng(seed),
        )
        held = Validation.draw(settings, groups, strata, random)
    if work.is_new and held.n_groups and not held.is_enough and is_quick:
        if (
            probe_share
            and settings.early_stopping == settings.patience == "auto"
            and settings.refit
        ):
            first, *folds = split_folds(groups, strata, random) or [held.rows]
            held = Validation(first, len(np.unique(groups[first])))
        elif settings.linear and not settings.has_encoder:
            rest = np.setdiff1d(np.arange(len(strata)), held.rows)
            folds = [rest[fold] for fold in split_folds(groups[rest], strata[rest], random)]
    is_quick = is_quick and not settings.fine_tunes
    # Beside an encoder the linear part adds little, so it cannot make up for few rows held out.
    is_weak = settings.has_encoder and is_quick and not held.is_enough
    phase: SecondPhase | None = "top-up"
    if is_weak or not settings.linear:
        phase = "refit" if is_quick else "top-up" if held.is_enough else None
    plan = make_plan(settings, work, held, phase)
    if probe_share and folds:  # the first phase has seen too few rows to be the last
        plan = replace(plan, second_phase="refit", insists=True, patience=None)
    return BlendPlan(**vars(plan), linear_share=share, probe_share=probe_share, folds=folds)


def is_small_update(call: Mode, rows: Labelled, head: Head, store: PrototypeStore | None) -> bool:
    """Return whether an update is asked for, or training on a chunk would undo the others."""
    if call != "partial_fit":
        return call == "update"
    n_rows = len(rows.distinct())
    if store and store.has_had_fit and 2 * n_rows <= store.n_rows:
        return True
    if head.task != "multiclass":
        return False
    shares: np.ndarray = np.ones(head.n_outputs)
    if store:
        shares = np.bincount(store.prototypes.strata, store.prototypes.sizes, head.n_outputs)
    shares /= shares.sum()
    # Do they lack more of the known classes than random rows would, by four standard deviations?
    is_absent = np.bincount(rows.targets, minlength=head.n_outputs) == 0
    chance = (1 - shares) ** n_rows
    return bool(shares @ (is_absent - chance) > 4 * np.sqrt(shares**2 @ (chance * (1 - chance))))


def _prior_shares(
    settings: SupervisedSettings,
    work: Workload,
    rows: Labelled,
    n_true: int,
    store: PrototypeStore | None,
) -> tuple[float, float]:
    """Return the shares of the linear part and of the probe."""
    if not settings.has_encoder:
        n_rows = len(rows.distinct()) + (store.n_rows if store else 0)
        return round(by_size(n_rows, _LINEAR_SHARE), 2) if settings.linear else 0.0, 0.0
    linear = _LINEAR_SHARE_BESIDE_ENCODER if settings.linear else 0.0
    if rows.embeddings is None or work.call != "fit":
        return linear, 0.0
    if n_true == len(rows):
        linear = min(linear, _LINEAR_SHARE_BESIDE_PROBE)
    network = by_size(n_true / work.spec.head.n_outputs, _NETWORK_SHARE_BESIDE_PROBE)
    return linear, round(1 - linear - network, 2)

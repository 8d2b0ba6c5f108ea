"""What the fit of a classifier or a regressor will do. Nothing here changes anything."""

from dataclasses import dataclass, replace

import numpy as np

from sklattn._limits import MAX_LABELS_FOR_PROBE
from sklattn._nn.spec import Head
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.model import Supervised
from sklattn._supervised.prototypes import PrototypeStore
from sklattn._supervised.training.settings import SupervisedSettings
from sklattn._supervised.training.splits import Splits
from sklattn._supervised.training.stacker import Shares
from sklattn._training.plan import Mode, Plan, Workload, by_size, make_plan

#: Up to this many running words, a part is quick enough to be fitted several times.
_QUICK_WORDS = 300_000
#: The linear part's prior share, by the number of rows: a network needs many to earn its own.
_LINEAR_SHARE = {300: 0.9, 1_500: 0.75, 8_000: 0.55}
#: The same beside a network that reads an encoder, and so knows much from the start.
_LINEAR_SHARE_BESIDE_ENCODER = 0.3
#: Beside a probe: the network's prior share by the labelled rows for each output, and the linear
#: part's unless it also learns from unlabelled rows. The probe has the rest.
_NETWORK_SHARE_BESIDE_PROBE, _LINEAR_SHARE_BESIDE_PROBE = {1: 0.1, 10: 0.2, 50: 0.45}, 0.1
#: A network that has not fitted its rows gets this many times the planned epochs more. With fewer
#: rows than these, too few are held out to tell whether that has helped.
_EXTRA_EPOCHS, _LEAST_ROWS_TO_EXTEND = 4, 100


@dataclass(frozen=True)
class StackingPlan:
    """The network's plan, and each part's share of the outputs before any row has had a say."""

    network: Plan
    shares: Shares
    #: Rows that the other parts hold out in turn, if the validation rows are too few.
    folds: list[np.ndarray]

    def __str__(self) -> str:
        found = [f"prior {name} share {share}" for name, share in self.shares.items()][1:]
        found += [f"further folds {len(self.folds)}"] if self.folds else []
        return ", ".join([str(self.network), *found])


def make_stacking_plan(
    settings: SupervisedSettings,
    work: Workload,
    model: Supervised,
    rows: Labelled,
    n_true: int,
    splits: Splits,
) -> StackingPlan:
    """Plan for `rows`, of which the first `n_true` have true labels."""
    validates = bool(splits.validation.n_groups or work.has_validation_rows)
    linear, probe = _linear_share(settings, model, rows, validates), 0.0
    # A probe learns any pseudo-labels in the network's place.
    if _has_probe(settings, work.call, n_true):
        work = replace(work, n_rows=n_true)
        linear = min(linear, _LINEAR_SHARE_BESIDE_PROBE) if n_true == len(rows) else linear
        own = by_size(n_true / model.spec.head.n_outputs, _NETWORK_SHARE_BESIDE_PROBE)
        probe = round(1 - linear - own, 2)
    shares = {"network": 1 - linear - probe, "probe": probe, "linear": linear}
    network = make_plan(settings, work, splits.validation)
    is_automatic = settings.epochs == "auto" and not settings.fine_tunes
    if is_automatic and work.call == "fit" and work.n_rows >= _LEAST_ROWS_TO_EXTEND:
        network = replace(network, extra_epochs=_EXTRA_EPOCHS * network.epochs)
    is_quick = rows.corpus.offsets[work.n_rows] <= _QUICK_WORDS
    needs_folds = splits.validation.is_few and work.is_new and is_quick and linear + probe
    shares = {name: share for name, share in shares.items() if share}
    return StackingPlan(network, shares, splits.folds if needs_folds else [])


def _has_probe(settings: SupervisedSettings, call: Mode, n_true: int) -> bool:
    is_frozen = settings.has_encoder and not settings.fine_tunes
    return is_frozen and settings.loss is None and call == "fit" and n_true <= MAX_LABELS_FOR_PROBE


def _linear_share(
    settings: SupervisedSettings, model: Supervised, rows: Labelled, validates: bool
) -> float:
    store = model.store
    if not settings.mixes or (store and not model.linear):
        return 0.0
    if store and model.linear and store.has_had_fit and not validates:
        return model.linear.share
    if settings.has_encoder:
        return _LINEAR_SHARE_BESIDE_ENCODER
    return round(by_size(len(rows.distinct()) + (store.n_rows if store else 0), _LINEAR_SHARE), 2)


def is_small_update(call: Mode, rows: Labelled, head: Head, store: PrototypeStore | None) -> bool:
    """Return whether an update is asked for, or training on a chunk would undo the others."""
    if head.own_loss and head.task == "regression" and call == "update":
        raise ValueError("update fits means, which would undo this model's loss. Use partial_fit.")
    if call != "partial_fit" or (head.own_loss and head.task == "regression"):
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

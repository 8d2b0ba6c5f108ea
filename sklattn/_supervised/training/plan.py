"""What the fit of a classifier or a regressor will do. Nothing here changes anything."""

from dataclasses import dataclass, replace

import numpy as np

from sklattn._limits import MAX_LABELS_FOR_PROBE, MAX_LABELS_FOR_SELF_TRAINING, MAX_PSEUDO_LABELS
from sklattn._nn.spec import Head
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.model import Supervised
from sklattn._supervised.prototypes import PrototypeStore
from sklattn._supervised.training.settings import SupervisedSettings
from sklattn._supervised.training.splits import Splits
from sklattn._text.corpus import Corpus
from sklattn._training.plan import Mode, Plan, Workload, by_size, held_out_fraction, make_plan

#: Up to this many running words, a part is quick enough to be fitted several times.
_QUICK_WORDS = 300_000
#: Parts with this share in all can calibrate the mix without the others.
MOST_OF_THE_MIX = 0.5
#: The linear part's prior share, by the number of rows: a network needs many to earn its own.
_LINEAR_SHARE = {300: 0.9, 1_500: 0.75, 8_000: 0.55}
#: The same beside a network that reads an encoder, and so knows much from the start.
_LINEAR_SHARE_BESIDE_ENCODER = 0.3
#: Beside a probe: the network's prior share by the labelled rows for each output, and the linear
#: part's unless it also learns from unlabelled rows. The probe has the rest.
_NETWORK_SHARE_BESIDE_PROBE, _LINEAR_SHARE_BESIDE_PROBE = {1: 0.1, 10: 0.2, 50: 0.45}, 0.1
#: A network that explains less of its own training rows is tried again. With many rows it has had
#: many steps and cannot memorise, so there only one that has not begun to fit is.
_LEAST_FIT = {1_000: 0.6, 10_000: 0.05}
#: A retry has this many times the epochs of a network that trains alone. With fewer rows than
#: these, too few are held out to tell whether it has helped.
_RETRY_FACTOR, _LEAST_ROWS_TO_RETRY = 2, 100


@dataclass(frozen=True)
class PartPlan:
    #: Its share of the outputs before the unseen rows have had their say, and the least after.
    prior_share: float
    least_tenths: int
    #: Whether it is also fitted without each further fold, if the plan has those.
    in_every_fold: bool
    #: Whether it learns nearly any rows by heart. If it fails to, the task is beyond it.
    memorises: bool = False


@dataclass(frozen=True)
class StackingPlan:
    """The network's phases, and the parts by name in the order in which they are added."""

    network: Plan
    parts: dict[str, PartPlan]
    #: Rows to hold out in turn, if the validation rows are too few to calibrate on.
    folds: list[np.ndarray]

    @property
    def least_fit(self) -> float:
        """The share of its training rows' targets under which the network is tried again."""
        return by_size(len(self.network.training_rows), _LEAST_FIT)

    def __str__(self) -> str:
        _, *others = self.parts.items()
        found = [f"prior {name} share {part.prior_share}" for name, part in others]
        found += [f"further folds {len(self.folds)}"] if self.folds else []
        return ", ".join([str(self.network), *found])


def tries_pseudo_labels(n_true: int, n_rows: int) -> bool:
    """Return whether the rows without a label may get one, if the folds show that to help."""
    return n_true < n_rows and n_true <= MAX_LABELS_FOR_SELF_TRAINING


def make_splits(
    settings: SupervisedSettings, call: Mode, corpus: Corpus, strata: np.ndarray, seed: int
) -> Splits:
    """Split the rows that may get a label. The `strata` are those of the true labels."""
    n_true, fraction = len(strata), held_out_fraction(settings, call)
    n_rows = n_true + MAX_PSEUDO_LABELS if tries_pseudo_labels(n_true, len(corpus)) else n_true
    # Beside a probe the network has a large share, so few validation rows cannot judge the mix.
    is_automatic = settings.early_stopping == settings.patience == "auto" and bool(settings.refit)
    is_quick = corpus.offsets[n_true] <= _QUICK_WORDS
    evens_few = _has_probe(settings, call, n_true) and is_automatic and bool(is_quick)
    corpus = corpus.take(np.arange(n_rows)) if n_rows < len(corpus) else corpus
    return Splits.draw(corpus, strata, fraction, evens_few, seed)


def make_stacking_plan(
    settings: SupervisedSettings,
    work: Workload,
    model: Supervised,
    rows: Labelled,
    n_true: int,
    splits: Splits,
) -> StackingPlan:
    """Plan for `rows`, of which the first `n_true` have true labels."""
    linear = _linear_share(settings, model, rows, bool(splits.validation.n_groups))
    probe = 0.0
    # A probe learns any pseudo-labels in the network's place.
    if _has_probe(settings, work.call, n_true):
        work = replace(work, n_rows=n_true)
        linear = min(linear, _LINEAR_SHARE_BESIDE_PROBE) if n_true == len(rows) else linear
        own = by_size(n_true / model.spec.head.n_outputs, _NETWORK_SHARE_BESIDE_PROBE)
        probe = round(1 - linear - own, 2)
    must_keep_linear = settings.linear is True or model.linear is not None
    parts = {
        "network": PartPlan(1 - linear - probe, 1, in_every_fold=splits.are_even),
        "probe": PartPlan(probe, 0, in_every_fold=True),
        "linear": PartPlan(
            linear, int(must_keep_linear), in_every_fold=True, memorises=work.call == "fit"
        ),
    }
    parts = {name: part for name, part in parts.items() if part.prior_share}
    is_quick = rows.corpus.offsets[work.n_rows] <= _QUICK_WORDS
    # A linear part learns the held-out rows in full. A network alone gains a point by a refit.
    is_alone = not linear and is_quick and not settings.fine_tunes
    network = make_plan(settings, work, splits.validation, "refit" if is_alone else "top-up")
    is_automatic = settings.epochs == "auto" and not settings.fine_tunes
    if is_automatic and work.call == "fit" and work.n_rows >= _LEAST_ROWS_TO_RETRY:
        share = settings.pace[0] if settings.learning_rate == "auto" else 1
        network = replace(network, retry_epochs=round(_RETRY_FACTOR * network.epochs / share))
    if splits.are_even:  # the first phase has seen too few rows to be the last
        network = replace(network, second_phase="refit", insists=True, patience=None)
        return StackingPlan(network, parts, splits.folds)
    has_few = splits.validation.is_few and work.is_new
    needs_folds = has_few and is_quick and linear + probe >= MOST_OF_THE_MIX
    return StackingPlan(network, parts, splits.folds if needs_folds else [])


def _has_probe(settings: SupervisedSettings, call: Mode, n_true: int) -> bool:
    is_frozen = settings.has_encoder and not settings.fine_tunes
    return is_frozen and call == "fit" and n_true <= MAX_LABELS_FOR_PROBE


def _linear_share(
    settings: SupervisedSettings, model: Supervised, rows: Labelled, validates: bool
) -> float:
    store = model.store
    if not settings.linear or (store and not model.linear):
        return 0.0
    if store and model.linear and store.has_had_fit and not validates:
        return model.linear.share
    if settings.has_encoder:
        return _LINEAR_SHARE_BESIDE_ENCODER
    return round(by_size(len(rows.distinct()) + (store.n_rows if store else 0), _LINEAR_SHARE), 2)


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

"""Fit a classifier or a regressor.

It pseudo-labels and splits the rows, scores each part on rows that it has not seen, mixes and
calibrates the parts, fits them on all rows, and summarises those rows.
"""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from sklattn._data.dataset import Dataset
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.model import Supervised
from sklattn._supervised.tasks.base import Calibrated
from sklattn._supervised.training.objectives import ClassificationObjective, RegressionObjective
from sklattn._supervised.training.parts import LinearPart, NetworkPart, Part, ProbePart, Split
from sklattn._supervised.training.plan import StackingPlan, is_small_update, make_stacking_plan
from sklattn._supervised.training.settings import SupervisedSettings
from sklattn._supervised.training.stacker import Stacker
from sklattn._supervised.training.summary import with_prototypes
from sklattn._supervised.training.targets import Targets
from sklattn._supervised.training.update import updated
from sklattn._text.documents import Documents
from sklattn._training.fit import FitResult
from sklattn._training.plan import Mode
from sklattn._training.prepare import prepare

#: To save time, unseen rows are sampled down to this many words, and compared rows to a tenth.
_ENOUGH_WORDS = 300_000
#: Beside a probe, the folds and the prototypes get only this many pseudo-labelled rows.
_SAMPLED_UNLABELLED = 1_500


def fit(
    data: Dataset,
    task: Calibrated,
    settings: SupervisedSettings,
    call: Mode = "fit",
    earlier: Supervised | None = None,
    epochs_done: int = 0,
    unlabelled: Documents | None = None,
) -> FitResult:
    """Train a new model, or go on from an `earlier` one."""
    kind = ClassificationObjective if task.kind == "classification" else RegressionObjective
    prepared = prepare(objective := kind(data, task, settings), call, earlier, unlabelled)
    model, text = prepared.model, prepared.text
    true_rows = objective.labelled(text.corpus, objective.data)
    if earlier and is_small_update(call, true_rows, model.spec.head, model.store):
        if settings.verbose:
            print(f"update: {len(true_rows):,} rows, no epoch")
        result = FitResult(*updated(model, true_rows, earlier, call == "partial_fit"), text)
    else:
        result = _stacked(Targets.of(prepared, objective), epochs_done)
    return replace(result, model=_having_learned(result.model, true_rows))


def _stacked(targets: Targets, epochs_done: int) -> FitResult:
    from sklattn._training.phases import TrainingRun  # starts Keras

    prepared, objective, rows = targets.prepared, targets.objective, targets.all_rows
    model, text, seed = prepared.model, prepared.text, prepared.seed
    plan = make_stacking_plan(
        objective.settings,
        prepared.workload(len(rows)),
        model,
        rows,
        targets.n_true,
        targets.splits,
    )
    if objective.settings.verbose:
        print(plan)
    run = TrainingRun(plan.network, prepared, objective.examples_of(text, rows))
    (first, blind), *others = (
        _split(targets, plan, number, held)
        for number, held in enumerate([plan.network.validation_rows, *plan.folds])
    )
    folds, best = [split for split, _ in others], None
    try:
        with ExitStack() as context:
            has_pseudo_labels = plan.network.training_rows.max() >= targets.n_true
            examples = objective.examples_of(text, blind)
            parts: dict[str, Part] = {
                "network": NetworkPart(run, examples, epochs_done, bool(has_pseudo_labels))
            }
            if "probe" in plan.parts:
                parts["probe"] = ProbePart(model, text.sentence_embeddings(), rows)
            if "linear" in plan.parts:
                last = rows if plan.network.second_phase else None
                fitting = LinearPart.in_background(model, [first, *folds], last, seed)
                parts["linear"] = context.enter_context(fitting)
            context.enter_context(run.training())
            stacker, is_chunk = Stacker(model, parts, plan.parts), prepared.call == "partial_fit"
            best = with_prototypes(
                stacker.fit(first, folds), first.seen, first.unseen, is_chunk, seed
            )
            compared = rows[plan.network.training_rows].at_most(_ENOUGH_WORDS / 10, seed)
            if final := stacker.fit_all(best, compared):
                seen = _sampled(rows, targets, plan)
                best = with_prototypes(final, seen, None, is_chunk, seed, like=best.store)
    except KeyboardInterrupt as interrupt:
        if run.best is None:
            raise
        return FitResult(best or _calibrated(run.best, first.unseen), run.history, text, interrupt)
    return FitResult(run.finished(best), run.history, text)


def _split(
    targets: Targets, plan: StackingPlan, number: int, held: np.ndarray
) -> tuple[Split, Labelled]:
    rows, seed = targets.blind_to(held), targets.prepared.seed
    unseen = rows[held].distinct().at_most(_ENOUGH_WORDS, seed) if len(held) else None
    seen = rows[np.setdiff1d(np.arange(len(rows)), held)]
    return Split(number, _sampled(seen, targets, plan) if plan.folds else seen, unseen), rows


def _sampled(rows: Labelled, targets: Targets, plan: StackingPlan) -> Labelled:
    if "probe" not in plan.parts:
        return rows
    return rows[np.arange(min(len(rows), targets.n_true + _SAMPLED_UNLABELLED))]


def _calibrated(model: Supervised, unseen: Labelled | None) -> Supervised:
    """Calibrate a network whose fit has been interrupted."""
    if not unseen:
        return model
    outputs = model.outputs(model.encode(unseen.corpus))
    return replace(model, task=model.task.calibrated(outputs, unseen.wanted, unseen.weights))


def _having_learned(model: Any, rows: Labelled) -> Supervised:
    """Note which rows had true labels. A teacher's answers are none."""
    if not model.store or rows.soft is not None:
        return model
    return replace(model, store=model.store.having_learned(rows.corpus))

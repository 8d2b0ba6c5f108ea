"""Fit a classifier or a regressor.

It pseudo-labels and splits the rows, scores each part on rows that it has not seen, mixes and
calibrates the parts, fits them on all rows, and summarises those rows.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from sklattn._data.dataset import Dataset
from sklattn._supervised.cross_fitting import Fold, held_out_rows
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.model import Supervised
from sklattn._supervised.tasks.base import Calibrated
from sklattn._supervised.training.objectives import ClassificationObjective, RegressionObjective
from sklattn._supervised.training.parts import LinearPart, NetworkPart, Part, ProbePart, Split
from sklattn._supervised.training.plan import StackingPlan, is_small_update, make_stacking_plan
from sklattn._supervised.training.settings import SupervisedSettings
from sklattn._supervised.training.stacker import Stacker
from sklattn._supervised.training.student import fit_student, for_student
from sklattn._supervised.training.summary import with_prototypes
from sklattn._supervised.training.targets import Targets
from sklattn._supervised.training.update import updated
from sklattn._text.documents import Documents
from sklattn._training.fit import FitResult
from sklattn._training.plan import Mode
from sklattn._training.prepare import prepare

#: The running words on which the first model and the final one are compared.
_COMPARED_WORDS = 30_000


def fit(
    data: Dataset,
    task: Calibrated,
    settings: SupervisedSettings,
    call: Mode = "fit",
    earlier: Supervised | None = None,
    epochs_done: int = 0,
    unlabelled: Documents | None = None,
    cross_fits: bool = False,
    held: Dataset | None = None,
) -> FitResult:
    """Train a new model, or go on from an `earlier` one. With `cross_fits`, add folds of it.

    A student of made-up rows cannot validate on its own, so it gets `held` ones that are real.
    """
    kind = ClassificationObjective if task.kind == "classification" else RegressionObjective
    settings = settings if held is None else for_student(settings, len(data.documents))
    prepared = prepare(objective := kind(data, task, settings), call, earlier, unlabelled)
    if held is not None:
        return fit_student(prepared, objective, held)
    model, text = prepared.model, prepared.text
    true_rows = objective.labelled(text.corpus, objective.data)
    if earlier and is_small_update(call, true_rows, model.spec.head, model.store):
        if settings.verbose:
            print(f"update: {len(true_rows):,} rows, no epoch")
        return FitResult(*updated(model, true_rows, earlier, call == "partial_fit"), text)
    prepared = replace(prepared, model=replace(model, task=objective.weighted(model.task)))
    return _stacked(Targets.of(prepared, objective), epochs_done, cross_fits)


def _stacked(targets: Targets, epochs_done: int, cross_fits: bool) -> FitResult:
    from sklattn._training.phases import TrainingRun  # starts Keras

    prepared, rows, plan = targets.prepared, targets.all_rows, _plan(targets)
    text, seed, is_chunk = prepared.text, prepared.seed, prepared.call == "partial_fit"
    if targets.objective.settings.verbose:
        print(plan)
    first, *folds = splits = targets.splits_for(plan)
    run, best = TrainingRun(plan.network, prepared, targets.objective.examples_of(text, rows)), None
    try:
        with _parts(targets, plan, splits, run, epochs_done) as parts, run.training():
            stacker = Stacker(prepared.model, parts, plan.parts)
            model = stacker.fit(first, folds)
            best = with_prototypes(model, first.seen, first.unseen, is_chunk, seed)
            compared = rows[plan.network.training_rows].at_most(_COMPARED_WORDS, seed)
            if final := stacker.fit_all(best, compared):
                seen = targets.sampled(rows, plan)
                best = with_prototypes(final, seen, None, is_chunk, seed, like=best.store)
            history, further = list(run.history), _cross_fitted(targets, run) if cross_fits else []
    except KeyboardInterrupt as interrupt:
        if run.best is None:
            raise
        return FitResult(best or _calibrated(run.best, first.unseen), run.history, text, interrupt)
    return FitResult(run.finished(best), history, text, folds=further)


def _cross_fitted(targets: Targets, run: Any) -> list[Fold]:
    """Train the network again without each fold. The model and its history are done by now."""
    run.end_callbacks()
    true_rows, folds = targets.all_rows[np.arange(targets.n_true)], []
    for held in held_out_rows(true_rows, targets.prepared.seed):
        rows = targets.blind_to(held)
        examples = targets.objective.examples_of(targets.prepared.text, rows)
        model = run.fold(np.setdiff1d(rows.positions, held), examples)
        folds.append(Fold(model, rows[held].corpus.digests()))
    return folds


def _plan(targets: Targets) -> StackingPlan:
    settings, prepared, rows = targets.objective.settings, targets.prepared, targets.all_rows
    work = prepared.workload(len(rows))
    return make_stacking_plan(settings, work, prepared.model, rows, targets.n_true, targets.splits)


@contextmanager
def _parts(
    targets: Targets, plan: StackingPlan, splits: list[Split], run: Any, epochs_done: int
) -> Iterator[dict[str, Part]]:
    """Yield the plan's parts. The linear one starts its fits at once, in a second thread."""
    model, text, rows = targets.prepared.model, targets.prepared.text, targets.all_rows
    blind = targets.objective.examples_of(text, targets.first_rows)
    has_pseudo_labels = bool(plan.network.training_rows.max() >= targets.n_true)
    parts: dict[str, Part] = {
        "network": NetworkPart(run, blind, epochs_done, has_pseudo_labels, plan.least_fit)
    }
    if "probe" in plan.parts and (embeddings := text.sentence_embeddings()) is not None:
        parts["probe"] = ProbePart(model, embeddings, rows)
    if "linear" not in plan.parts:
        yield parts
        return
    last = rows if plan.network.second_phase else None
    with LinearPart.in_background(model, splits, last, targets.prepared.seed) as linear:
        yield parts | {"linear": linear}


def _calibrated(model: Supervised, unseen: Labelled | None) -> Supervised:
    """Calibrate a network whose fit has been interrupted."""
    if not unseen:
        return model
    outputs = model.outputs(model.encode(unseen.corpus))
    return replace(model, task=model.task.calibrated(outputs, unseen.wanted, unseen.weights))

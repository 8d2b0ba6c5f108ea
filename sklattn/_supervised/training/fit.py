"""Fit a classifier or a regressor."""

from dataclasses import replace

import numpy as np

from sklattn._data.dataset import Dataset
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.model import Supervised
from sklattn._supervised.tasks.base import Calibrated
from sklattn._supervised.training import update
from sklattn._supervised.training.blend import Blender
from sklattn._supervised.training.objectives import ClassificationObjective, RegressionObjective
from sklattn._supervised.training.plan import is_small_update, make_blend_plan
from sklattn._supervised.training.settings import SupervisedSettings
from sklattn._text.documents import Documents
from sklattn._training.fit import FitResult
from sklattn._training.plan import Mode
from sklattn._training.prepare import prepare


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
    model, text, seed = prepared.model, prepared.text, prepared.seed
    examples = objective.examples(model, text, seed, prepared.is_new)
    rows, strata = examples.labelled, examples.strata
    assert strata is not None
    if earlier and is_small_update(call, rows, model.spec.head, model.store):
        if settings.verbose:
            print(f"update: {len(rows):,} rows, no epoch")
        model, history = update.updated(model, rows, earlier, call == "partial_fit")
        return FitResult(_having_learned(model, rows, len(strata)), history, text)

    from sklattn._training.phases import TrainingRun  # starts Keras

    plan = make_blend_plan(settings, prepared.workload(len(rows)), rows, strata, model.store, seed)
    if settings.verbose:
        print(plan)
    run, blender = TrainingRun(plan, prepared, examples), Blender(plan, settings, examples, seed)
    try:
        with blender.fitting_linear_part(model), run.training():
            model = run.first_phase(epochs_done, examples.holding_out(plan.validation_rows))
            folds = plan.folds if plan.probe_share and not run.has_diverged else ()
            model = blender.first(model, list(map(run.fold, folds)))
            if final := run.second_phase(bool(examples.without and not plan.probe_share)):
                model = blender.final(final, first=model)
    except KeyboardInterrupt as interrupt:
        if run.best is None:
            raise
        model = model if blender.has_blended else blender.calibrated(run.best)
        return FitResult(model, run.history, text, interrupt)
    return FitResult(_having_learned(run.finished(model), rows, len(strata)), run.history, text)


def _having_learned(model: Supervised, rows: Labelled, n_true: int) -> Supervised:
    """Note which rows had true labels. A teacher's answers are none."""
    if not model.store or (rows.soft is not None and n_true == len(rows)):
        return model
    return replace(model, store=model.store.having_learned(rows.corpus.take(np.arange(n_true))))

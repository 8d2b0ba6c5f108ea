"""Fitting, from start to end: tokenize, plan, build, train, blend."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklattn._clustering.objective import AutoencodingObjective
from sklattn._data.batches import rows_per_batch
from sklattn._data.dataset import Dataset
from sklattn._data.near_copies import near_copies
from sklattn._generation.training.objective import TitlingObjective
from sklattn._model import coverage
from sklattn._model.fitted import Fitted, tokenize
from sklattn._model.task import Task
from sklattn._nn.cost import check_training
from sklattn._nn.inputs import Encoded
from sklattn._process import require_keras
from sklattn._supervised.training import update
from sklattn._supervised.training.blend import Blender
from sklattn._supervised.training.objectives import ClassificationObjective, RegressionObjective
from sklattn._text.corpus import Corpus
from sklattn._text.documents import Documents
from sklattn._training.build import continued_model, new_model
from sklattn._training.objective import Objective
from sklattn._training.plan import Mode, Workload, batch_size, make_plan
from sklattn._training.settings import Settings
from sklattn._training.unlabelled import with_unlabelled

_OBJECTIVES: dict[str, type[Objective]] = {
    "classification": ClassificationObjective,
    "regression": RegressionObjective,
    "autoencoding": AutoencodingObjective,
    "titling": TitlingObjective,
}


@dataclass(frozen=True)
class FitResult:
    """A fitted model, and how its training went."""

    model: Fitted
    history: list[dict[str, Any]]
    embedding_coverage: float
    #: The user's Ctrl-C, if that ended the training. The model is then the best so far.
    interrupt: KeyboardInterrupt | None = None


def fit(
    data: Dataset,
    task: Task,
    settings: Settings,
    call: Mode = "fit",
    earlier: Fitted | None = None,
    epochs_done: int = 0,
    unlabelled: Documents | None = None,
) -> FitResult:
    """Train a new model, or go on from an `earlier` one, whose epochs a partial fit counts on."""
    if call != "update":
        require_keras("Training")
    if unlabelled is not None and earlier:
        raise ValueError(
            "X_unlabeled cannot be added to a fitted model, as pseudo-labels from this y alone "
            "would undo what it knows. Fit with warm_start=False, on all the labelled rows."
        )
    objective, corpus = _tokenize(data, task, settings, call, earlier, unlabelled)
    model, text = _encode(objective, corpus, call, earlier)
    seed, pretrained_share = settings.draw_seed(), coverage.pretrained_share(text)
    examples = objective.examples(model, text, seed, is_new=earlier is None)

    trained = slice(len(examples.labelled or corpus))  # unlabelled rows may stay out
    n_true = len(corpus if examples.strata is None else examples.strata)
    may_hold_out = settings.early_stopping and call in ("fit", "warm_start")
    work = Workload(
        call,
        model.spec,
        corpus.lengths[trained],
        near_copies(text.corpus.take(np.arange(n_true))) if may_hold_out else np.arange(n_true),
        objective.longest(model.spec, corpus),
        examples.strata,
        examples.labelled,
        model.store,
        is_new=earlier is None,
    )
    plan = make_plan(settings, work, seed)
    if plan.mode != "update":
        from sklattn._keras import startup  # starts Keras, so it waits for all checks

        if startup.has_gpu():
            plan = make_plan(settings, replace(work, on_gpu=True), seed)
    if settings.verbose:
        print(plan)
    if plan.mode == "update":
        assert earlier and examples.labelled
        model, history = update.updated(model, examples.labelled, earlier, call == "partial_fit")
        return FitResult(_having_learned(model, work), history, pretrained_share)

    from sklattn._training.phases import TrainingRun

    run = TrainingRun(plan, settings, model, text, examples, seed)
    blender = Blender(plan, settings, examples, seed)
    try:
        with (
            blender.fitting_linear_part(model),
            run.training(run.build_network(is_new=earlier is None)),
        ):
            model = run.first_phase(epochs_done)
            model = blender.first(model, run.further_folds())
            if final := run.second_phase():
                model = blender.final(final, first=model)
    except KeyboardInterrupt as interrupt:
        if run.best is None:
            raise
        model = model if blender.has_blended else blender.calibrated(run.best)
        return FitResult(model, run.history, pretrained_share, interrupt)
    return FitResult(_having_learned(run.finished(model), work), run.history, pretrained_share)


def _having_learned(model: Fitted, work: Workload) -> Fitted:
    """Note which rows had true labels. A teacher's answers are none."""
    if not (model.store and (rows := work.labelled)):
        return model
    if rows.soft is not None and work.n_true == len(rows):
        return model
    corpus = rows.corpus.take(np.arange(work.n_true))
    return replace(model, store=model.store.having_learned(corpus))


def _tokenize(
    data: Dataset,
    task: Task,
    settings: Settings,
    call: Mode,
    earlier: Fitted | None,
    unlabelled: Documents | None,
) -> tuple[Objective, Corpus]:
    """Return the objective, which holds the rows to train on, and the words of those rows."""
    kind = _OBJECTIVES[task.kind]
    max_length = earlier.spec.max_length if earlier else kind.max_length(settings)
    corpus = tokenize(data.documents, max_length, with_source=settings.has_encoder)
    is_blank = corpus.empty.all() and data.documents.side is None
    if is_blank and not earlier and (data.documents.kind == "text" or len(corpus) > 1):
        raise ValueError("Every text in X is empty or missing, so there is nothing to learn.")
    objective = kind(data, task, settings)
    corpus = objective.prepare(corpus, earlier.side if earlier else None, call)
    if unlabelled is not None:
        objective.data, corpus = with_unlabelled(objective.data, corpus, unlabelled, max_length)
    return objective, corpus


def _encode(
    objective: Objective, corpus: Corpus, call: Mode, earlier: Fitted | None
) -> tuple[Fitted, Encoded]:
    """Return the model with the vocabulary of `corpus`, and `corpus` as that model's inputs."""
    settings = objective.settings
    if earlier:
        model = continued_model(objective, corpus, earlier)
    else:
        model = new_model(objective, corpus, will_grow=call == "partial_fit" or settings.warm_start)
    model = replace(model, embedder=model.embedder.in_training(settings))
    longest = objective.longest(model.spec, corpus)
    n_rows = rows_per_batch(batch_size(settings, model.spec, len(corpus), longest), longest[0])
    check_training(model.spec, min(n_rows, len(corpus)), *longest)
    text = model.encode(corpus, objective.data.documents.side)
    coverage.warn_if_unread(text, model.tokenizer)
    text.prepare(bool(settings.verbose))
    return model, text

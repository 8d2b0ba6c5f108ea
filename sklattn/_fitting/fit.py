"""Fitting, from start to end."""

from __future__ import annotations

import math
from dataclasses import replace

from sklattn._data.batches import rows_per_batch
from sklattn._data.dataset import Dataset
from sklattn._data.weighting import distinct_rows
from sklattn._fitting import update
from sklattn._fitting.architecture import continued_model, new_model
from sklattn._fitting.autoencoding import AutoencodingLesson
from sklattn._fitting.lesson import Lesson
from sklattn._fitting.outcome import Outcome
from sklattn._fitting.settings import Settings, by_size
from sklattn._fitting.supervised import LabelLesson, NumberLesson
from sklattn._fitting.titling import TitleLesson
from sklattn._fitting.unlabelled import with_unlabelled
from sklattn._memory import check_training, rows_in_training
from sklattn._model import coverage
from sklattn._model.classification import Classification
from sklattn._model.fitted import Fitted, tokenize
from sklattn._model.task import Calibrated, Task
from sklattn._process import require_keras
from sklattn._readers import choose_reader
from sklattn._text.documents import Documents

_LESSONS: dict[str, type[Lesson]] = {
    "classification": LabelLesson,
    "regression": NumberLesson,
    "autoencoding": AutoencodingLesson,
    "titling": TitleLesson,
}
#: An encoder trains for few epochs, so it needs small batches to take enough steps.
_FINE_TUNING_ROWS = 32


def fit(
    data: Dataset,
    task: Task,
    settings: Settings,
    earlier: Fitted | None = None,
    incremental: bool = False,
    epochs_done: int = 0,
    unlabelled: Documents | None = None,
) -> Outcome:
    """Train a new model, or go on from an `earlier` one.

    If `incremental`, it trains one more epoch than `epochs_done`, and the optimizer lives on.
    """
    require_keras("Training")
    reader = earlier.reader if earlier else choose_reader(settings.parameters)
    kind = _LESSONS[task.kind]
    max_length = earlier.spec.max_length if earlier else kind.max_length(settings)
    corpus = tokenize(data.documents, max_length, reader.reads_spelling)
    nothing = corpus.empty.all() and data.documents.side is None
    nothing &= data.documents.kind == "text" or len(corpus) > 1
    side = earlier.side if earlier else None
    data, corpus = kind.prepared(data, corpus, side, adds_rows=incremental or earlier is not None)
    if isinstance(task, Classification):
        weights = data.weights * len(distinct_rows(data.documents, corpus)) / len(corpus)
        task = task.with_counts(data.targets, weights, keeps_earlier=incremental)
    if unlabelled is not None:
        data, corpus = with_unlabelled(
            data, corpus, unlabelled, settings, max_length, earlier is not None
        )
    lesson = kind(data, task, settings)
    if earlier:
        model = continued_model(lesson, corpus, earlier)
    elif nothing:
        raise ValueError("Every text in X is empty or missing, so there is nothing to learn.")
    else:
        model = new_model(lesson, corpus, will_grow=incremental or settings.warm_start)
    model = replace(model, reader=model.reader.in_training(settings.parameters))
    batch_size = by_size(settings.batch_size, len(corpus), lesson.batch_sizes)
    longest = lesson.longest(model.spec, corpus)
    if settings.batch_size == "auto" and settings.fine_tunes:
        batch_size = min(batch_size, _FINE_TUNING_ROWS, rows_in_training(model.spec, *longest))
    check_training(model.spec, min(rows_per_batch(batch_size, longest[0]), len(corpus)), *longest)
    text = model.encode(corpus, data.documents.side)
    coverage.warn_if_unread(text, model.tokenizer)
    text.prepare(bool(settings.verbose))
    if earlier and isinstance(task, Calibrated):
        rows = lesson.examples(model, text, 0, new=False, few_shapes=False).labelled
        if rows and update.is_due(model, rows):
            model, loss = update.updated(model, rows, len(earlier.tokenizer.vocabulary_))
            if incremental and model.spec == earlier.spec:  # its optimizer and callbacks live on
                earlier.runner.assign(model.runner.weights())
                model = replace(model, runner=earlier.runner)
            history = [{"loss": loss, "val_loss": math.nan, "phase": "update"}]
            return Outcome(model, history, coverage.pretrained_share(text))

    from sklattn._fitting.course import Course  # starts Keras, so it waits for all the checks

    course = Course(lesson, model, text, batch_size, new=earlier is None, incremental=incremental)
    return course.run(epochs_done)

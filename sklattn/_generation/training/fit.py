"""Fit a generator. With untitled texts that takes pretraining, a teacher and self-training."""

from dataclasses import replace

from sklattn._data.dataset import Dataset
from sklattn._generation.detail import DetailScale
from sklattn._generation.task import Titling
from sklattn._generation.training import pseudo_titles
from sklattn._generation.training.objective import TitlingObjective
from sklattn._generation.training.settings import GeneratorSettings
from sklattn._model.fitted import Fitted
from sklattn._text.documents import Documents
from sklattn._training.fit import FitResult, fit_network
from sklattn._training.plan import Mode, shortened
from sklattn._training.prepare import prepare

#: The stages that have many rows take these shares of the automatic epochs.
_PRETRAINING_SHARE, _SELF_TRAINING_SHARE = 0.4, 0.6
_PRETRAINING_RATE = 0.008
#: Without more noise, a model would learn nothing from its own titles.
_MORE_DROPOUT = 0.1


def fit(
    data: Dataset,
    task: Titling,
    settings: GeneratorSettings,
    call: Mode = "fit",
    earlier: Fitted | None = None,
    epochs_done: int = 0,
    unlabelled: Documents | None = None,
) -> FitResult:
    """Train a new model, or go on from an `earlier` one."""
    if unlabelled is not None and not earlier:
        return _fit_with_untitled(data, task, settings, unlabelled)
    objective = TitlingObjective(data, task, settings)
    return fit_network(prepare(objective, call, earlier, unlabelled), epochs_done)


def _fit_with_untitled(
    data: Dataset, task: Titling, settings: GeneratorSettings, more: Documents
) -> FitResult:
    """Train a new generator on the pairs in `data`, and on `more` texts that have no titles."""
    max_length = TitlingObjective(data, task, settings).max_length
    if not len(untitled := pseudo_titles.untitled_rows(data, more, max_length)):
        return fit(data, task, settings)
    # The loss on true titles rises as a model learns its own, even while its titles get better.
    settings = replace(settings, early_stopping=settings.early_stopping is True)
    model, history, unwatched = None, [], replace(settings, callbacks=None)
    if not settings.has_encoder:
        spans = pseudo_titles.with_masked_spans(data, untitled, max_length, settings.draw_seed())
        own = shortened(unwatched, len(spans.documents), _PRETRAINING_SHARE)
        rate = _PRETRAINING_RATE if settings.learning_rate == "auto" else settings.learning_rate
        result = fit(spans, task, replace(own, early_stopping=False, learning_rate=rate))
        if result.interrupt:  # this model writes no titles yet
            raise result.interrupt
        model, history = result.model, [epoch | {"phase": "pretrain"} for epoch in result.history]

    teacher = _train_on(model, data, task, unwatched)
    history += [epoch | {"phase": "teacher"} for epoch in teacher.history]
    if teacher.interrupt:
        return replace(teacher, history=history)

    if settings.verbose:
        print(f"titling: rows {len(untitled):,}")
    data = pseudo_titles.with_pseudo_titles(data, untitled, teacher.model, settings.decoding)
    own = shortened(settings, len(data.documents), _SELF_TRAINING_SHARE)
    noisier = replace(own, dropout=min(settings.dropout + _MORE_DROPOUT, 0.9))
    student = _train_on(teacher.model, data, task, noisier)
    return replace(student, history=history + student.history)


def _train_on(
    model: Fitted | None, data: Dataset, task: Titling, settings: GeneratorSettings
) -> FitResult:
    """Go on from the weights of `model`, but learn the titles' style and detail anew."""
    if model is None:
        return fit(data, task, settings)
    if model.spec.head.controlled:
        task = replace(task, detail=vars(DetailScale.empty()))
    return fit(data, task, settings, "warm_start", model)

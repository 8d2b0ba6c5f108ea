"""Fit a generator. With untitled texts that takes pretraining, a teacher and self-training."""

from collections.abc import Iterator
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
    done: list[FitResult] = []
    try:
        for result in _stages(data, task, settings, untitled, max_length):
            done.append(result)
            if result.interrupt:
                break
    except KeyboardInterrupt as interrupt:  # between two stages, or before a first epoch has ended
        if not done:
            raise
        done[-1] = replace(done[-1], interrupt=interrupt)
    return replace(done[-1], history=[epoch for result in done for epoch in result.history])


def _stages(
    data: Dataset, task: Titling, settings: GeneratorSettings, untitled: Documents, max_length: int
) -> Iterator[FitResult]:
    """Yield the result of each stage, from whose weights the next goes on."""
    # The loss on true titles rises as a model learns its own, even while its titles get better.
    settings = replace(settings, early_stopping=settings.early_stopping is True)
    model, unwatched = None, replace(settings, callbacks=None)
    if not settings.has_encoder:
        spans = pseudo_titles.with_masked_spans(data, untitled, max_length, settings.draw_seed())
        own = shortened(unwatched, len(spans.documents), _PRETRAINING_SHARE)
        rate = _PRETRAINING_RATE if settings.learning_rate == "auto" else settings.learning_rate
        pretrained = fit(spans, task, replace(own, early_stopping=False, learning_rate=rate))
        yield _as_phase("pretrain", pretrained)
        model = pretrained.model

    teacher = _train_on(model, data, task, unwatched)
    yield _as_phase("teacher", teacher)

    if settings.verbose:
        print(f"titling: rows {len(untitled):,}")
    data = pseudo_titles.with_pseudo_titles(data, untitled, teacher.model, settings.decoding)
    own = shortened(settings, len(data.documents), _SELF_TRAINING_SHARE)
    noisier = replace(own, dropout=min(settings.dropout + _MORE_DROPOUT, 0.9))
    yield _train_on(teacher.model, data, task, noisier)


def _as_phase(name: str, result: FitResult) -> FitResult:
    return replace(result, history=[epoch | {"phase": name} for epoch in result.history])


def _train_on(
    model: Fitted | None, data: Dataset, task: Titling, settings: GeneratorSettings
) -> FitResult:
    """Go on from the weights of `model`, but learn the titles' style and detail anew."""
    if model is None:
        return fit(data, task, settings)
    if model.spec.head.controlled:
        task = replace(task, detail=vars(DetailScale.empty()))
    return fit(data, task, settings, "warm_start", model)

"""Fit a generator. With untitled texts, it first learns to restore stretches of those."""

from dataclasses import replace

from sklattn._data.dataset import Dataset
from sklattn._generation.detail import DetailScale
from sklattn._generation.task import Titling
from sklattn._generation.training.masked_spans import with_masked_spans
from sklattn._generation.training.objective import TitlingObjective
from sklattn._generation.training.settings import GeneratorSettings
from sklattn._model.fitted import Fitted
from sklattn._text.documents import Documents
from sklattn._training.fit import FitResult, fit_network
from sklattn._training.plan import Mode, shortened
from sklattn._training.prepare import prepare

#: Pretraining has many rows, so it takes this share of the automatic epochs, at this rate.
_PRETRAINING_SHARE, _PRETRAINING_RATE = 0.4, 0.008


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
    objective = TitlingObjective(data, task, settings)
    if unlabelled is None or earlier:
        return fit_network(prepare(objective, call, earlier, epochs_done, unlabelled))
    spans = with_masked_spans(data, unlabelled, objective.max_length, settings.draw_seed())
    if len(spans.documents) == len(data.documents):
        return fit(data, task, settings)
    rate = _PRETRAINING_RATE if settings.learning_rate == "auto" else settings.learning_rate
    own = replace(settings, callbacks=None, early_stopping=False, learning_rate=rate)
    first = fit(spans, task, shortened(own, len(spans.documents), _PRETRAINING_SHARE))
    first = replace(first, history=[epoch | {"phase": "pretrain"} for epoch in first.history])
    if first.interrupt:
        return first
    if first.model.spec.head.controlled:  # the titles' detail is learned anew, as is their style
        task = replace(task, detail=vars(DetailScale.empty()))
    try:
        result = fit(data, task, settings, "warm_start", first.model)
    except KeyboardInterrupt as interrupt:  # before its first epoch
        return replace(first, interrupt=interrupt)
    return replace(result, history=first.history + result.history)

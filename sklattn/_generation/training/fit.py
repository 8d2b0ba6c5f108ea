"""Fit a generator. With untitled texts, it first learns to restore stretches of those."""

from dataclasses import replace

from sklattn._generation.analyzers import is_prose
from sklattn._generation.training.masked_spans import with_masked_spans
from sklattn._generation.training.objective import TitlingObjective
from sklattn._training.fit import FitResult
from sklattn._training.fit import fit as fit_once
from sklattn._training.plan import fixed_run
from sklattn._training.prepare import Start

#: Pretraining has many rows, so it takes this share of the automatic epochs, at this rate.
_PRETRAINING_SHARE, _PRETRAINING_RATE = 0.4, 0.008
#: The same for the true pairs, which it has already met and would soon learn by heart.
_LATER_SHARE, _LATER_RATE = 0.4, 0.004


def fit(objective: TitlingObjective, start: Start) -> FitResult:
    """Train a new model, or go on from an earlier one."""
    data, task, settings = objective.data, objective.task, objective.settings
    if start.unlabelled is None or start.earlier:
        return fit_once(objective, start)
    spans = with_masked_spans(data, start.unlabelled, objective.max_length, settings.draw_seed())
    # Restoring stretches teaches nothing of an answer that is no prose.
    if len(spans.documents) == len(data.documents) or not is_prose(data.documents, data.targets):
        return fit_once(objective, Start())
    own = settings.replaced(callbacks=None, early_stopping=False)
    own = fixed_run(own, len(spans.documents), _PRETRAINING_SHARE, _PRETRAINING_RATE)
    first = fit_once(TitlingObjective(spans, task, own), Start())
    first = replace(first, history=[epoch | {"phase": "pretrain"} for epoch in first.history])
    if first.interrupt:
        return first
    objective.is_pretrained = True
    settings = settings.replaced(max_output_length=first.model.spec.head.max_output_length)
    objective.settings = fixed_run(settings, len(data.documents), _LATER_SHARE, _LATER_RATE)
    try:
        result = fit_once(objective, Start("warm_start", first.model))
    except KeyboardInterrupt as interrupt:  # before its first epoch
        return replace(first, interrupt=interrupt)
    return replace(result, history=first.history + result.history)

"""Fit a model that is one network and nothing more: prepare, plan and train."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklattn._data.near_copies import near_copies
from sklattn._model.fitted import Fitted
from sklattn._nn.inputs import Encoded
from sklattn._training.objective import Examples
from sklattn._training.plan import Validation, held_out_fraction, make_plan
from sklattn._training.prepare import Prepared


@dataclass(frozen=True)
class FitResult:
    """A fitted model, and how its training went."""

    model: Fitted
    history: list[dict[str, Any]]
    #: The rows that it was fitted on.
    text: Encoded
    #: The user's Ctrl-C, if that ended the training. The model is then the best so far.
    interrupt: KeyboardInterrupt | None = None
    #: The job's further models that each lack some of the rows, if those were asked for.
    folds: Sequence[Any] = ()


def fit_network(
    prepared: Prepared, epochs_done: int = 0, examples: Examples | None = None
) -> FitResult:
    """Train the network. A partial fit counts its epoch on from `epochs_done`."""
    from sklattn._training.phases import TrainingRun  # starts Keras

    objective, text = prepared.objective, prepared.text
    examples = examples or objective.examples(prepared.model, text, prepared.seed, prepared.is_new)
    held, work = _validation(prepared, examples), prepared.workload(len(text.corpus))
    plan = make_plan(objective.settings, work, held, None if held.is_few else "top-up")
    if objective.settings.verbose:
        print(plan)
    run = TrainingRun(plan, prepared, examples)
    try:
        with run.training():
            model = run.first_phase(epochs_done)
            task = objective.validated(model, text.corpus, held.rows)
            model = replace(run.second_phase() or model, task=task)
    except KeyboardInterrupt as interrupt:
        if run.best is None:
            raise
        return FitResult(run.best, run.history, text, interrupt)
    return FitResult(run.finished(model), run.history, text)


def _validation(prepared: Prepared, examples: Examples) -> Validation:
    corpus = prepared.text.corpus
    if not (fraction := held_out_fraction(prepared.objective.settings, prepared.call)):
        return Validation(np.arange(0), 0)
    strata = np.zeros(len(corpus), int) if examples.strata is None else examples.strata
    groups = near_copies(corpus.take(np.arange(len(strata))))
    return Validation.draw(groups, strata, fraction, np.random.default_rng(prepared.seed))

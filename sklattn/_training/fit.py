"""Fit a model that is one network and nothing more: prepare, plan and train."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklattn._data.near_copies import near_copies
from sklattn._model.fitted import Fitted
from sklattn._nn.inputs import Encoded
from sklattn._training.objective import Examples, Objective
from sklattn._training.plan import Validation, make_plan
from sklattn._training.prepare import Prepared, Start, prepare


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
    #: The copies of the user's callbacks that ran.
    callbacks: Sequence[Any] = ()


def fit(objective: Objective, start: Start) -> FitResult:
    """Train a new model, or go on from an earlier one."""
    return fit_network(prepare(objective, start))


def fit_network(prepared: Prepared, examples: Examples | None = None) -> FitResult:
    """Train the network on the objective's examples, or on other `examples`."""
    from sklattn._training.run import TrainingRun  # starts Keras

    objective, text = prepared.objective, prepared.text
    n_rows = len(text.corpus if objective.data.targets is None else objective.data.targets)
    work, examples = prepared.workload(n_rows), examples or objective.examples(prepared)
    held = Validation(np.arange(0), 0)
    if fraction := prepared.held_out_fraction:
        groups, random = near_copies(text.corpus)[:n_rows], np.random.default_rng(prepared.seed)
        held = Validation.draw(groups, np.zeros_like(groups), fraction, random)
    plan = make_plan(objective.settings, work, held)
    if objective.settings.verbose:
        print(plan)
    run = TrainingRun(plan, prepared, examples)
    try:
        with run.training():
            task = objective.validated(run.validate(), prepared, plan.validation_rows)
            model = replace(run.finish(), task=task)
    except KeyboardInterrupt as interrupt:
        if run.first is None:
            raise
        return FitResult(run.first, run.history, text, interrupt, callbacks=run.callbacks)
    return FitResult(run.kept(model), run.history, text, callbacks=run.callbacks)

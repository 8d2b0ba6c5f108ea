"""Fit a student on a teacher's answers for real rows, and for many that were made up from them."""

from dataclasses import replace

import numpy as np
from scipy import special

from sklattn._data.dataset import Dataset
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.linear import Linear
from sklattn._supervised.model import Supervised
from sklattn._supervised.training.objectives import SupervisedObjective
from sklattn._supervised.training.summary import with_prototypes
from sklattn._training.fit import FitResult, fit_network
from sklattn._training.plan import by_size
from sklattn._training.prepare import Start, prepare

#: The teacher's logits are divided by this, so that its second and third choices teach too (Hinton
#: et al. 2015). The calibration undoes it.
_SOFTENING = 2.0
#: A linear part learns only first choices, and adds nothing here. It has this share if asked for.
_LINEAR_SHARE = 0.1
_RATE = 0.005


def fit_student(objective: SupervisedObjective, held: Dataset) -> FitResult:
    """The network learns all rows. All else comes from the real ones, and from the `held` ones."""
    # No linear part makes up for a short training, so the network takes all its epochs.
    given, n_rows = objective.settings, len(objective.data.documents)
    own = {"epochs": round(by_size(n_rows, given.automatic_epochs)), "learning_rate": _RATE}
    objective.settings = given.replaced(**{k: own[k] for k in own if vars(given)[k] == "auto"})
    prepared = prepare(objective, Start())
    text, seed = prepared.text, prepared.seed
    rows = objective.labelled(text.corpus, objective.data)
    examples = objective.examples_of(text, _softened(rows, prepared.model.spec.head.task))
    result = fit_network(prepared, examples)
    model, real = result.model, rows[np.arange(objective.data.n_real or len(rows))]
    assert isinstance(model, Supervised)
    if objective.settings.linear is True:
        linear = Linear.fit(real, model.spec.head, seed)
        model = replace(model, linear=replace(linear, share=_LINEAR_SHARE))
    read = model.read(held.documents)
    unseen = objective.labelled(read.corpus, held)
    # On the teacher's labels, not its probabilities, it would be as sure as it is of agreeing.
    task = objective.calibrated(model.task, model.outputs(read), unseen.wanted, unseen.weights)
    model = replace(model, task=objective.weighted(task))
    real = replace(real, splits=np.arange(len(real)) % 3)
    return replace(result, model=with_prototypes(model, real, unseen, False, seed))


def _softened(rows: Labelled, task: str) -> Labelled:
    if rows.soft is None:
        return rows
    probabilities = rows.soft.astype(np.float64).clip(1e-12, 1 - 1e-12)
    if task == "multilabel":
        soft = special.expit(special.logit(probabilities) / _SOFTENING)
    else:
        soft = special.softmax(np.log(probabilities) / _SOFTENING, axis=1)
    return replace(rows, soft=soft.astype(np.float32))

"""The start of every fit: from rows to a model with their vocabulary, and its inputs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from sklattn._data.batches import rows_per_batch
from sklattn._embeddings.embedder import Weights
from sklattn._model import coverage
from sklattn._model.fitted import Fitted, tokenize
from sklattn._nn.cost import check_training
from sklattn._nn.inputs import Encoded
from sklattn._process import require_keras
from sklattn._text.corpus import Corpus
from sklattn._text.documents import Documents
from sklattn._training.build import continued_model, new_model
from sklattn._training.objective import Objective
from sklattn._training.plan import Mode, Workload, batch_size
from sklattn._training.unlabelled import with_unlabelled

M = TypeVar("M", bound=Fitted)


class Start(NamedTuple):
    """What the user has called, any fitted model to go on from, and any rows without targets."""

    call: Mode = "fit"
    earlier: Any = None
    #: The epochs of earlier calls, from which these count on.
    epochs_done: int = 0
    unlabelled: Documents | None = None


@dataclass(frozen=True)
class Prepared(Generic[M]):
    """The `objective` holds the rows to train on, and `text` is those as the `model`'s inputs."""

    objective: Objective
    model: M
    text: Encoded
    call: Mode
    is_new: bool
    seed: int
    epochs_done: int = 0
    #: The user's own validation rows.
    val_text: Encoded | None = None

    def initial_weights(self, random: Weights, bias: np.ndarray | None) -> Weights:
        """Return the weights of a new network that start better than from their `random` values."""
        own = {name.removeprefix("embedding/"): values for name, values in random.items()}
        learned = self.model.embedder.initial_weights(self.text, own, self.seed)
        weights = {f"embedding/{name}": values for name, values in learned.items()}
        weights |= {} if bias is None else {"head/bias": bias}
        return weights | self.objective.first_kernel(self.model.spec, random)

    @property
    def held_out_fraction(self) -> float:
        """The share of the rows that validate."""
        settings = self.objective.settings
        holds = settings.early_stopping and self.call != "partial_fit" and not self.val_text
        return settings.validation_fraction if holds else 0.0

    @property
    def score(self) -> Callable[[M, np.ndarray], float] | None:
        """What gives the user's score of a model, on her validation rows or on held-out ones."""
        score, places = self.objective.data.score, self.objective.data.places
        return score and (lambda model, rows: score(model, np.unique(places[rows])))

    def workload(self, n_rows: int) -> Workload:
        """Describe training on the first `n_rows`. This starts Keras, so it follows all checks."""
        from sklattn._keras import startup

        longest = self.objective.longest(self.model.spec, self.text.corpus)
        spec, on_gpu = self.model.spec, startup.trains_on_gpu()
        work = Workload(self.call, spec, n_rows, longest, self.is_new, on_gpu, bool(self.val_text))
        return replace(work, **self.objective.training_length(self.text.corpus))


def prepare(objective: Objective, start: Start) -> Prepared[Any]:
    """Make a new model, or go on from an earlier one. The unlabelled rows come last."""
    call, earlier, epochs_done, unlabelled = start
    if call != "update":
        require_keras("Training")
    if unlabelled is not None and earlier:
        raise ValueError(
            "X_unlabeled cannot be added to a fitted model, as pseudo-labels from this y alone "
            "would undo what it knows. Fit with warm_start=False, on all the labelled rows."
        )
    corpus = _tokenize(objective, call, earlier, unlabelled)
    model, text = _encode(objective, corpus, call, earlier)
    if (data := objective.data).targets is not None:
        model = model.having_learned(text.corpus.take(np.arange(len(data.targets))))
    val_text = model.read(data.validation.documents) if data.validation else None
    seed = objective.settings.draw_seed()
    return Prepared(objective, model, text, call, earlier is None, seed, epochs_done, val_text)


def _tokenize(
    objective: Objective, call: Mode, earlier: Fitted | None, unlabelled: Documents | None
) -> Corpus:
    """Settle the rows to train on, and return their words."""
    data, settings = objective.data, objective.settings
    max_length = earlier.spec.max_length if earlier else objective.max_length
    corpus = tokenize(data.documents, max_length, with_source=settings.has_encoder)
    is_blank = corpus.empty.all() and data.documents.side is None
    if is_blank and not earlier and (data.documents.kind == "text" or len(corpus) > 1):
        raise ValueError("Every text in X is empty or missing, so there is nothing to learn.")
    corpus = objective.prepare(corpus, earlier.side if earlier else None, call)
    if unlabelled is not None:
        objective.data, corpus = with_unlabelled(objective.data, corpus, unlabelled, max_length)
    return corpus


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

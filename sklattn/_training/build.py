"""The vocabulary, the embedder and the spec of a new or a continued model."""

import copy
from dataclasses import replace
from typing import Any

from sklattn._data.batches import round_up
from sklattn._data.side_columns import SideColumns
from sklattn._embeddings import EMBEDDERS
from sklattn._model.fitted import Fitted
from sklattn._model.runner import Runner
from sklattn._nn.spec import Spec
from sklattn._text.corpus import Corpus
from sklattn._text.tokenizer import TextTokenizer
from sklattn._training.objective import Objective
from sklattn._training.parameters import plain_body
from sklattn._training.plan import base_learning_rate

#: The fields of a spec that may change while a network's weights are kept.
_FREE: tuple[str, ...] = ("dropout", "l2", "recurrent_dropout", "mixed_precision", "encoder_pace")
_FREE += ("layer_objects",)
#: The parameters behind the fields that have other names.
_NAMES = {"body_kind": "body", "layer_config": "body", "own_loss": "loss"}
_NAMES |= {"body_layers": "n_layers", "body_heads": "n_heads"}


def new_model(objective: Objective, corpus: Corpus, will_grow: bool) -> Fitted:
    """Return a model whose only weights are the pretrained ones.

    It is sized for `corpus`, or with `will_grow` for any text that may follow.
    """
    settings, documents = objective.settings, objective.data.documents
    width = settings.max_length or objective.fixed_length
    tokenizer = TextTokenizer(vocab_size=settings.vocab_size, max_length=width)._start(documents)
    task = objective.learn_words(tokenizer, objective.real_rows(corpus), None)
    n_words = settings.vocab_size
    if not will_grow:  # round sizes let the folds of a search share one trace
        n_words = min(n_words, round_up(max(len(tokenizer.vocabulary_), objective.least_words)))
    kind = "char" if documents.are_characters else documents.kind
    options, n_tokens = objective.embedding_options(n_words), objective.n_trained_words(corpus)
    embedder, own_fields, pretrained = EMBEDDERS[
        "encoder" if settings.has_encoder else "table"
    ].start(settings, options, kind, None if will_grow else n_tokens)
    n_real = objective.data.n_real
    side = None if documents.side is None else SideColumns.of(documents.side[:n_real])
    sizes = {"n_words": n_words, "n_side": len(side.owners) if side else 0}
    if side and not sizes["n_side"] and corpus.empty.all():
        raise ValueError("Every value in X is empty or missing, so there is nothing to learn.")
    fields = _asked_fields(objective) | own_fields | objective.head(n_words) | sizes
    weights = {f"embedding/{name}": values for name, values in pretrained.items()}
    runner = Runner(Spec.from_flat(fields, embedder.spec_type), weights)
    return objective.model_type(tokenizer, embedder, runner, task, side=side)


def continued_model(objective: Objective, corpus: Corpus, earlier: Fitted) -> Fitted:
    """Return `earlier` with the new words and the new parameters, if its weights still suit."""
    settings, spec, tokenizer = objective.settings, earlier.spec, copy.copy(earlier.tokenizer)
    tokenizer.vocabulary_ = dict(tokenizer.vocabulary_)
    task = objective.learn_words(tokenizer, corpus, spec.n_words)
    old, asked = spec.flat(), _asked_fields(objective) | {"task": objective.head(1)["task"]}
    changed = [name for name in asked if name in old and asked[name] != old[name]]
    refused = [_NAMES.get(name, name) for name in changed if name not in _FREE]
    refused += earlier.embedder.changed(settings)
    if settings.vocab_size != tokenizer.vocab_size:
        refused.append("vocab_size")
    if objective.data.documents.kind == "text" and not objective.keeps_analyzer():
        refused.append("analyzer")
    refused += objective.refused_changes(earlier)
    if refused:
        raise ValueError(
            f"The network was fitted with another {', '.join(refused)}, so its training "
            "cannot continue. Change that back, or fit with warm_start=False."
        )
    model = replace(objective.converted(earlier), tokenizer=tokenizer, task=task)
    if not changed:
        return model
    return replace(model, runner=Runner(model.spec.updated(asked), model.runner.weights()))


def _asked_fields(objective: Objective) -> dict[str, Any]:
    """Return the settings by the names of a spec's fields."""
    settings = objective.settings
    rate = base_learning_rate(settings)
    pace = settings.encoder_learning_rate / rate if settings.fine_tunes else 0.0
    resolved = {"attention": objective.attention, "max_length": objective.max_length}
    fields = vars(settings) | resolved | {"encoder_pace": pace}
    fields |= {"body_layers": fields.pop("n_layers"), "body_heads": fields.pop("n_heads")}
    body, fields["own_loss"] = plain_body(fields.pop("body")), fields.get("loss") is not None
    of_body = {"body_kind": body} if isinstance(body, str) else {"body_kind": "custom"} | body
    return fields | of_body

"""The vocabulary, the word reader and the spec: for a new model, or for one that learns on."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sklattn._data.batches import round_up
from sklattn._data.side import SideColumns
from sklattn._fitting.lesson import Lesson
from sklattn._model.fitted import Fitted
from sklattn._model.linear import linear_part
from sklattn._model.runner import Runner
from sklattn._model.scorers import SCORERS
from sklattn._readers import choose_reader
from sklattn._spec import Spec
from sklattn._text.corpus import Corpus
from sklattn._text.tokenizer import TextTokenizer

#: The parameters that may change while a network's weights are kept.
_FREE = ("dropout", "l2", "recurrent_dropout", "mixed_precision", "encoder_pace")


def new_model(lesson: Lesson, corpus: Corpus, will_grow: bool) -> Fitted:
    """Return a model whose only weights are the pretrained ones.

    It is sized for `corpus`, or with `will_grow` for any text that may follow.
    """
    settings, documents = lesson.settings, lesson.data.documents
    width = settings.max_length or lesson.fixed_length
    tokenizer = TextTokenizer(vocab_size=settings.vocab_size, max_length=width)
    tokenizer._start(documents)
    task = lesson.learn_words(tokenizer, corpus, None)
    n_words = int(settings.vocab_size)
    if not will_grow:  # round sizes let the folds of a search share one trace
        n_words = min(n_words, round_up(max(len(tokenizer.vocabulary_), lesson.least_words)))
    reader, reader_fields, pretrained = choose_reader(settings.parameters).start(
        settings.parameters,
        lesson.wishes(n_words),
        documents.kind,
        None if will_grow else len(corpus.codes),
    )
    fields = _chosen(lesson) | reader_fields | lesson.head(n_words) | {"n_words": n_words}
    side = None if documents.side is None else SideColumns.of(documents.side)
    fields["n_side"] = len(side.owners) if side else 0
    if side and not fields["n_side"] and corpus.empty.all():
        raise ValueError("Every value in X is empty or missing, so there is nothing to learn.")
    weights = {f"embedding/{name}": values for name, values in pretrained.items()}
    runner = Runner(Spec.from_flat(fields, reader.spec_type), weights)
    return Fitted(tokenizer, reader, runner, task, side=side)


def continued_model(lesson: Lesson, corpus: Corpus, earlier: Fitted) -> Fitted:
    """Return `earlier` with the new words and the new parameters, if its weights still suit."""
    tokenizer, spec = copy.copy(earlier.tokenizer), earlier.spec
    tokenizer.vocabulary_ = dict(tokenizer.vocabulary_)
    task = lesson.learn_words(tokenizer, corpus, spec.n_words)
    old, asked = spec.flat(), _chosen(lesson) | {"task": lesson.head(spec.n_words)["task"]}
    changed = [name for name in asked if name in old and asked[name] != old[name]]
    fixed = [name for name in changed if name not in _FREE]
    fixed += earlier.reader.changed(lesson.settings.parameters)
    if lesson.settings.vocab_size != tokenizer.vocab_size:
        fixed.append("vocab_size")
    fixed += _changed_scorers(lesson.settings.parameters, earlier)
    if fixed:
        raise ValueError(
            f"The network was fitted with another {', '.join(fixed)}, so its training "
            "cannot continue. Change that back, or fit with warm_start=False."
        )
    model = replace(lesson.converted(earlier), tokenizer=tokenizer, task=task)
    if lesson.data.documents.side is not None:
        model = _with_new_categories(model, lesson.data.documents.side)
    if not changed:
        return model
    return replace(model, runner=Runner(model.spec.updated(asked), model.runner.weights()))


def _with_new_categories(model: Fitted, table: pd.DataFrame) -> Fitted:
    """Return `model` with features for what is new in the side columns. They start at no weight."""
    assert model.side is not None
    side = model.side.extended(table)
    if len(side.owners) == len(model.side.owners):
        return model
    moves = side.moves_from(model.side)
    with_text = sparse.block_diag([sparse.identity(model.spec.pooled_width), moves], "csr", "f4")
    weights = model.runner.weights()
    weights = weights | {"head/kernel": with_text @ weights["head/kernel"]}
    memory = model.memory
    if memory:
        vectors = np.ascontiguousarray(memory.prototypes.vectors @ with_text.T)
        memory = replace(memory, prototypes=replace(memory.prototypes, vectors=vectors))
    linear = linear_part(model.scorers)
    return replace(
        model,
        side=side,
        runner=Runner(model.spec.updated({"n_side": len(side.owners)}), weights),
        scorers=(replace(linear, side_weights=moves @ linear.side_weights),) if linear else (),
        memory=memory,
    )


def _changed_scorers(parameters: Mapping[str, Any], earlier: Fitted) -> list[str]:
    """Return the scorers that are asked for and missing, or the reverse."""
    if earlier.memory is None:  # its scorers are still to be fitted
        return []
    has = {scorer.kind for scorer in earlier.scorers}
    kinds = (scorer.kind for scorer in SCORERS)
    return [kind for kind in kinds if parameters.get(kind, "auto") not in ("auto", kind in has)]


def _chosen(lesson: Lesson) -> dict[str, Any]:
    """Return the parameters that could be fields of a spec, as built-in types."""
    settings = lesson.settings
    pace = settings.parameters["encoder_learning_rate"] / settings.learning_rate
    return {
        name: np.asarray(value).item()
        for name, value in settings.parameters.items()
        if isinstance(value, str | Real | np.bool_)
    } | {
        "attention": lesson.attention,
        "max_length": lesson.max_length(settings),
        "encoder_pace": float(pace) * settings.fine_tunes,
    }

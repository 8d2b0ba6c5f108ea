"""Self-training for the generator: one model titles the new texts, and another learns them."""

from dataclasses import replace

import numpy as np

from sklattn._data.dataset import Dataset
from sklattn._limits import MAX_PSEUDO_LABELS
from sklattn._model.fitted import Fitted, tokenize
from sklattn._model.generation.decoding import Decoding, Request
from sklattn._model.generation.generator import Generator
from sklattn._model.tasks.titling import read_titles
from sklattn._text.documents import Documents
from sklattn._training.unlabelled import with_unlabelled

#: The share of the pseudo-titles that are kept, which are the most confident ones.
_KEPT = 0.7
#: A model of few pairs has little to teach, so it titles at most this many texts for each.
_TEXTS_PER_PAIR = 10


def untitled_rows(data: Dataset, more: Documents, max_length: int) -> Documents:
    """Return those of `more` rows that are worth titling: new ones, and not too many."""
    if more.kind == "ids":
        raise ValueError("The generator learns from X_unlabeled only if X is text, not token ids.")
    corpus, n_pairs = tokenize(data.documents, max_length, with_source=False), len(data.documents)
    both = with_unlabelled(data, corpus, more, max_length)[0].documents
    return both[n_pairs:][: min(_TEXTS_PER_PAIR * n_pairs, MAX_PSEUDO_LABELS)]


def with_pseudo_titles(
    data: Dataset, untitled: Documents, teacher: Fitted, decoding: Decoding
) -> Dataset:
    """Return `data`, followed by those `untitled` rows of whose titles `teacher` is surest."""
    found = Generator(teacher, untitled).ranked(Request(decoding))
    found = found[found["title"] != ""].nlargest(round(_KEPT * len(found)), "confidence")
    cells = np.vstack([data.documents.cells, untitled.cells[found["row"]]])
    documents = replace(data.documents, cells=cells)
    titles = read_titles([*data.targets.joined(), *found["title"]], documents)
    return Dataset(documents, titles, n_true=len(data.documents))

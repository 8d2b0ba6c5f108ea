"""Texts in, texts out. The code calls any target a title, and any of its tokens a word."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_consistent_length

from sklattn._generation.detail import DetailScale
from sklattn._limits import MAX_OUTPUT_LENGTH
from sklattn._model.task import Task
from sklattn._text.documents import Documents, Tokenization
from sklattn._text.inputs import read_documents

#: What "auto" means in a plain beam search, and with the steps that prose gains by.
PLAIN_SEARCH = {"consensus": False, "length_penalty": 0.0, "no_repeat_ngram_size": 0}
PROSE_SEARCH = {"consensus": True, "length_penalty": 0.8, "no_repeat_ngram_size": 2}


@dataclass(frozen=True)
class Titling(Task):
    """Targets are the titles as `Documents`."""

    kind: ClassVar[str] = "titling"
    #: The shape of a title, if titles are token ids.
    id_shape: tuple[int, ...] | None
    capitalise: bool
    #: The usual spelling of words. If titles are copies, only where it is not the normalised form.
    spellings: dict[str, str] = field(default_factory=dict)
    #: What `learn_style` found of prose. Without it, a search has no rules for how titles end.
    style: dict[str, Any] | None = None
    #: How many words share the probability of the unknown word, in a perplexity.
    n_unknown_words: int = 1
    #: The fields of a `DetailScale`, if the decoder is controlled.
    detail: dict[str, Any] | None = None
    analyzer: str = "word"
    #: Whether titles are prose that is much copied from the sources, and spelled as it is there.
    copies: bool = True
    #: What the fit has chosen for the parameters that may be "auto".
    search: dict[str, Any] = field(default_factory=PROSE_SEARCH.copy)

    @property
    def is_prose(self) -> bool:
        """Whether titles have many right forms, rather than one."""
        return bool(self.style or self.search["consensus"])

    @property
    def detail_scale(self) -> DetailScale | None:
        """What the training titles said about detail."""
        return DetailScale(**self.detail) if self.detail else None

    @classmethod
    def read(
        cls, y: Any, sources: Documents, earlier: Self | None, analyzer: str = "word"
    ) -> tuple[Self, Documents]:
        """Return the task, which is `earlier` if there is one, and the titles."""
        titles = read_titles(y, sources, earlier.analyzer if earlier else analyzer)
        id_shape = np.asarray(y).shape[1:] if titles.kind == "ids" else None
        if earlier is None:
            cased = [t[0] for t in titles.joined() if t and t[0].lower() != t[0].upper()]
            capitalise = 2 * sum(map(str.isupper, cased)) > len(cased)
            return cls(id_shape, capitalise, analyzer=titles.tokenization.analyzer), titles
        if (id_shape is None) != (earlier.id_shape is None):
            raise ValueError("y must be text, or token ids, as it was in the first fit.")
        return earlier, titles

    def targets_of(self, y: Any, documents: Documents) -> Documents:
        return self.read(y, documents, self)[1]


def read_titles(y: Any, sources: Documents, analyzer: str, required: bool = True) -> Documents:
    """Read one title for each of `sources`. If they are `required`, none may be empty."""
    if sources.kind == "ids" and not isinstance(y, str):
        values = np.asarray(y)
        y = values[:, None] if values.ndim == 1 else values
    titles = read_documents(y, kind="text" if sources.kind == "text" else None, name="y")
    titles = titles.with_tokenization(Tokenization(sources.tokenization.word_rules))
    titles = titles.analyzed(analyzer)
    check_consistent_length(sources.cells, titles.cells)
    lengths = np.array([len(words) for words in titles.words(MAX_OUTPUT_LENGTH + 1)])
    if required and titles.kind == "text" and not lengths.all():
        raise ValueError(
            f"y has {np.sum(lengths == 0)} missing or empty titles, the first in row "
            f"{lengths.argmin()}. Drop those rows."
        )
    if lengths.max() > MAX_OUTPUT_LENGTH:
        raise ValueError(
            f"The title in row {lengths.argmax()} is past the limit of {MAX_OUTPUT_LENGTH:,} "
            "words and marks, or characters. Shorten it, or drop that row."
        )
    return titles

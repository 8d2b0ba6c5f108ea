"""A vocabulary, and text as padded ids."""

import warnings
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_array, check_is_fitted

from sklattn._limits import MAX_LENGTH, MAX_VOCABULARY
from sklattn._text.characters import join_characters
from sklattn._text.corpus import PAD, RESERVED, UNKNOWN, Corpus
from sklattn._text.documents import Documents, Tokenization
from sklattn._text.inputs import declare_input_tags, read_documents, read_input
from sklattn._text.words import join_words


def describe_cut(corpus: Corpus, max_length: int) -> str:
    share = corpus.n_truncated / len(corpus)
    return (
        f"{f'{share:.0%}' if share >= 0.01 else 'Under 1%'} of the texts are cut at "
        f"max_length={max_length}; fit with a higher max_length to read more of them."
    )


class TextTokenizer(TransformerMixin, BaseEstimator):
    """Turn text in any script into a matrix of padded token ids.

    Id 0 is padding and id 1 an unknown word, which keeps its position.

    Parameters
    ----------
    vocab_size : int, default=30000
        The most ids, counting the two reserved ones. The words that occur in
        the most rows are kept.
    max_length : int, default=400
        Columns of the output. A longer text keeps its start, with a warning.
    min_count : int, default=1
        A word in fewer rows than this is unknown.

    Attributes
    ----------
    vocabulary_ : dict of str to int
        The id of each normalised word, in the order of the ids.

    Examples
    --------
    >>> from sklattn import TextTokenizer
    >>> tokenizer = TextTokenizer(max_length=4).fit(["Learning C++", "Learning Hindi"])
    >>> tokenizer.transform(["LEARNING Rust, C++"])
    array([[2, 1, 1, 3]], dtype=int32)
    >>> tokenizer.tokenize("Learning C++")
    [('learning', 0, 8), ('c++', 9, 12)]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "vocab_size": [Interval(Integral, 3, MAX_VOCABULARY, closed="both")],
        "max_length": [Interval(Integral, 1, MAX_LENGTH, closed="both")],
        "min_count": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(
        self, *, vocab_size: int = 30_000, max_length: int = 400, min_count: int = 1
    ) -> None:
        self.vocab_size = vocab_size
        self.max_length = max_length
        self.min_count = min_count

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the vocabulary from the rows of X; y is ignored."""
        self._validate_params()
        documents = read_input(self, X, reset=True)
        corpus = Corpus.of(documents, self.max_length)
        return self._start(documents)._learn(corpus.words, corpus.document_frequency())

    def transform(self, X: Any) -> np.ndarray:
        """Return int32 ids of shape (n_rows, max_length), padded on the right."""
        check_is_fitted(self, "vocabulary_")
        corpus = Corpus.of(read_input(self, X, reset=False), self.max_length)
        if corpus.n_truncated:
            warnings.warn(describe_cut(corpus, self.max_length), stacklevel=2)
        ids = self._ids(corpus.words)
        ids[UNKNOWN] = PAD  # the placeholder of an empty row
        return ids[corpus.padded(np.arange(len(corpus)), self.max_length)]

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Return one string per row of ids, with ``<unk>`` for an unknown word."""
        check_is_fitted(self, "vocabulary_")
        ids = read_documents(check_array(X), kind="ids").cells
        words = list(self.vocabulary_)
        join = join_characters if self._tokenization.analyzer == "char" else join_words
        if ids.max() >= len(words):
            raise ValueError(f"X holds the id {ids.max()}, but the ids end at {len(words) - 1}.")
        return np.array([join([words[i] for i in row if i]) for row in ids], dtype=object)

    def tokenize(self, text: str) -> list[tuple[str, int, int]]:
        """Return ``(word, start, end)`` for each token; ``text[start:end]`` spells it."""
        rules = self._tokenization.rules
        words, spans = rules.split(text), rules.spans(text)
        return [(word, *span) for word, span in zip(words, spans, strict=True)]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output's columns, one per position."""
        check_is_fitted(self, "vocabulary_")
        return np.array([f"token{i}" for i in range(self.max_length)], dtype=object)

    @property
    def _tokenization(self) -> Tokenization:
        if not hasattr(self, "vocabulary_"):
            return Tokenization()
        of_format_1: dict[str, Any] = {"word_rules": 1, "shares_length": False}
        return Tokenization(**of_format_1 | getattr(self, "_fitted_cutting", {}))

    def _start(self, documents: Documents) -> Self:
        """Empty the vocabulary, and note what the training rows are like."""
        self._input_kind, self.n_features_in_ = documents.kind, documents.cells.shape[1]
        self._fitted_cutting = dict(vars(documents.tokenization))
        self.vocabulary_ = {word: i for i, word in enumerate(RESERVED)}
        return self

    def _learn(self, words: list[str], counts: np.ndarray, size: int | None = None) -> Self:
        """Add the commonest new `words` until there are `size` ids. Old ids stay.

        Equally common words are sorted, as the order that they came in would spell out a text.
        """
        vocabulary, common = self.vocabulary_, np.flatnonzero(counts >= self.min_count)
        ranked = sorted(zip((-counts[common]).tolist(), [words[i] for i in common], strict=True))
        for _, word in ranked:
            if len(vocabulary) >= (size or self.vocab_size):
                break
            vocabulary.setdefault(word, len(vocabulary))
        return self

    def _ids(self, words: list[str]) -> np.ndarray:
        return np.array([self.vocabulary_.get(word, UNKNOWN) for word in words], dtype=np.int32)

    def __sklearn_tags__(self) -> Any:
        tags = declare_input_tags(super().__sklearn_tags__())
        tags.transformer_tags.preserves_dtype = []
        return tags

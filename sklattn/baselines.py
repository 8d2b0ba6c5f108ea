"""Baselines that take the same X as the attention estimators, to put in the same grid."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer
from sklearn.svm import LinearSVC
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from sklattn._text.inputs import read_documents
from sklattn._text.words import RULES, is_wordlike, split_words, word_spans
from sklattn.metrics import rouge_l

__all__ = ["LeadK", "NearestTitle", "lsa", "tfidf_classifier", "tfidf_regressor"]


def _texts(X: Any) -> list[str]:
    is_matrix = getattr(X, "ndim", 1) == 2 and not hasattr(X, "columns")
    return read_documents(X, kind=None if is_matrix else "text").joined()


def _words(text: str) -> list[str]:
    """The tokenizer that pipelines saved in format 1 name."""
    return [word for word in RULES[1].split(text) if is_wordlike(word)]


def _words_of_format_2(text: str) -> list[str]:
    return [word for word in split_words(text) if is_wordlike(word)]


def _word_tfidf(**options: Any) -> TfidfVectorizer:
    options |= {"tokenizer": _words_of_format_2, "token_pattern": None}
    return TfidfVectorizer(sublinear_tf=True, **options)


def _text_step() -> FunctionTransformer:
    """Its output is a list of strings, whatever scikit-learn's ``transform_output`` is."""
    return FunctionTransformer(_texts).set_output(transform="default")


class _PaddedSVD(TruncatedSVD):
    """Gives ``n_components`` columns even for fewer rows or words. The further ones are 0."""

    components_: np.ndarray

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        with np.errstate(invalid="ignore", divide="ignore"):  # equal rows have no variance
            vectors = super().fit_transform(self._widened(X))
        missing = self.n_components - len(self.components_)
        self.components_ = np.pad(self.components_, ((0, missing), (0, 0)))
        return np.pad(vectors, ((0, 0), (0, missing)))

    def transform(self, X: Any) -> np.ndarray:
        return super().transform(self._widened(X))

    def _widened(self, X: Any) -> Any:
        missing = max(self.n_components, 2) - X.shape[1]
        return sparse.hstack([X, sparse.csr_matrix((X.shape[0], missing))]) if missing > 0 else X


def _on_tfidf(model: Any) -> Pipeline:
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    tfidf = FeatureUnion([("words", _word_tfidf(ngram_range=(1, 2))), ("characters", characters)])
    # No table holds a sparse matrix. The union's own set_output would fail on its vectorizers.
    TransformerMixin.set_output(tfidf, transform="default")
    return Pipeline([("text", _text_step()), ("tfidf", tfidf), ("model", model)])


def tfidf_classifier(classifier: Any = None) -> Pipeline:
    """Return TF-IDF of word 1-2-grams and character 2-5-grams, then a ``LinearSVC``.

    Give another `classifier` for probabilities or for multi-label targets.

    >>> tfidf_classifier().fit(["good", "bad"], [1, 0]).predict(["so good"]).tolist()
    [1]
    """
    return _on_tfidf(LinearSVC(random_state=0) if classifier is None else classifier)


def tfidf_regressor(regressor: Any = None) -> Pipeline:
    """Return the same TF-IDF, then ``Ridge(alpha=3)`` or another `regressor`."""
    return _on_tfidf(Ridge(alpha=3.0) if regressor is None else regressor)


def lsa(
    n_components: int = 100, *, stop_words: Any = None, min_df: int = 2, random_state: Any = 0
) -> Pipeline:
    """Return latent semantic analysis: TF-IDF of words, a truncated SVD and unit length.

    `stop_words` and `min_df` are those of ``TfidfVectorizer``.
    """
    tfidf = _word_tfidf(stop_words=stop_words, min_df=min_df)
    svd = _PaddedSVD(n_components, random_state=random_state)
    steps = {"text": _text_step(), "tfidf": tfidf, "svd": svd, "unit": Normalizer()}
    return Pipeline(list(steps.items()))


class _TitleBaseline(BaseEstimator):
    def score(self, X: Any, y: Any) -> float:
        """Return the mean ROUGE-L F1, from 0 to 1."""
        return rouge_l(y, self.predict(X))


class LeadK(_TitleBaseline):
    """Take a text's first words as its title.

    Parameters
    ----------
    k : int, default=10
        How many words; punctuation does not count.

    Examples
    --------
    >>> LeadK(k=2).predict(["Hello, wide world"]).tolist()
    ['Hello, wide']
    """

    def __init__(self, k: int = 10) -> None:
        self.k = k

    def fit(self, X: Any, y: Any = None) -> Self:
        """Do nothing: there is nothing to learn."""
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return one string per row."""
        check_scalar(self.k, "k", (int, np.integer), min_val=1)
        leads = []
        for text in _texts(X):
            spans = word_spans(text, 10 * self.k)
            ends = [end for start, end in spans if is_wordlike(text[start:end])][: self.k]
            leads.append(text[: max(ends, default=0)].strip())
        return np.array(leads, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class NearestTitle(_TitleBaseline):
    """Take the title of the training text that is nearest by TF-IDF."""

    def fit(self, X: Any, y: Any) -> Self:
        """Index the texts X, whose titles are y."""
        texts, titles = _texts(X), _texts(y)
        check_consistent_length(texts, titles)
        self.titles_ = np.array(titles, dtype=object)
        self.tfidf_ = _word_tfidf()
        self.index_ = NearestNeighbors(n_neighbors=1, metric="cosine")
        self.index_.fit(self.tfidf_.fit_transform(texts))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return one string per row."""
        check_is_fitted(self)
        return self.titles_[self.index_.kneighbors(self.tfidf_.transform(_texts(X)))[1][:, 0]]

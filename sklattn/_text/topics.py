"""Topic vectors of rows, from a corpus's own statistics.

Short texts on one subject often share no word. So a word is described by the
neighbourhoods of the texts that hold it, and weighed by how alike those are,
which silences function words in any language without a list of them.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from sklattn._text.corpus import Corpus
from sklattn._text.words import is_wordlike

#: The statistics come from at most this many rows, which keeps the cost linear.
_SAMPLE = 20_000
#: Rows that are described at once, which bounds the memory.
_CHUNK = 20_000
#: The distances that are held at once.
_MEGABYTES = 32
#: The rest were chosen on half of the labels of the clustering benchmark. More neighbours and
#: hops draw broad subjects together, and blur fine ones.
_NEIGHBOURS, _HOPS = 15, 3
#: The components of each view of a row, and the weight of one beside the others' 1.
_LSA_SIZE, _KEYWORD_SIZE, _KEYWORD_SHARE = 100, 150, 2.0
#: The power of each component's size that is divided out: 0 keeps the sizes, and 1 evens them.
_WHITENING = 0.3


def sampled_rows(n_rows: int, seed: int) -> np.ndarray:
    """Return the rows that the statistics come from."""
    return np.random.default_rng(seed).permutation(n_rows)[:_SAMPLE]


def word_topics(
    corpus: Corpus,
    sample: np.ndarray,
    size: int,
    seed: int,
    pretrained: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """Return a vector of `size` values and unit length (or zero) for each row, by a `sample`.

    `pretrained` is a table of vectors, and the rows of it that make up each word.
    """
    if corpus.are_characters:  # one says nothing of a topic
        ngrams = np.split(corpus.character_ngrams(3).astype(str), corpus.offsets[1:-1])
        corpus, pretrained = Corpus.build(own.tolist() for own in ngrams), None
    code = {word: number for number, word in enumerate(corpus.words)}  # "fonts" counts as "font"
    stems = [code.get(w[:-1], code[w]) if w[3:].endswith("s") else code[w] for w in corpus.words]
    counts = replace(corpus, codes=np.array(stems, np.int32)[corpus.codes]).counts()
    counts.data = 1 + np.log(counts.data)
    frequency = np.bincount(counts[sample].indices, minlength=counts.shape[1])
    # A word in one row links nothing, unless the corpus is so small that all are.
    usable = (frequency > 0) & np.array([is_wordlike(word) for word in corpus.words])
    if np.sum(usable & (frequency > 1)) >= size:
        usable &= frequency > 1
    if not usable.any():
        return np.zeros((counts.shape[0], size), dtype=np.float32)
    counts, frequency = counts[:, usable], frequency[usable].astype(np.float32)
    seen = counts[sample]

    tfidf = _weigh(seen, 1 + np.log(len(sample) / frequency))
    smooth, graph = normalize(tfidf @ main_axes(tfidf, _LSA_SIZE, seed)), neighbour_graph(tfidf)
    meanings = None
    if pretrained is not None:
        meanings = normalize(pretrained[0][pretrained[1][usable]].sum(axis=1))
        meanings -= frequency @ meanings / frequency.sum()
        graph += neighbour_graph(normalize(tfidf @ meanings))
    graph = normalize(graph, "l1")
    for _ in range(_HOPS):
        smooth = graph @ smooth
    sums = seen.sign().T @ normalize(smooth - smooth.mean(axis=0))
    # The mean cosine between the neighbourhoods of two rows that hold the word.
    pairs = np.maximum(frequency * (frequency - 1), 1)
    agreement = np.maximum((sums**2).sum(axis=1) - frequency, 0) / pairs + 1e-4
    contexts = sums * (agreement**0.25 / (frequency + 2))[:, None]
    keyword_weights = np.sqrt(agreement) * frequency**0.1
    keyword_axes = main_axes(_weigh(seen, keyword_weights), _KEYWORD_SIZE, seed)

    def describe(rows: sparse.csr_matrix) -> np.ndarray:
        keywords = _weigh(rows, keyword_weights) @ keyword_axes
        views = [normalize(rows @ contexts), _KEYWORD_SHARE * keywords]
        if meanings is not None:
            views.append(normalize(_weigh(rows, np.sqrt(agreement)) @ meanings))
        return np.hstack(views)

    described = describe(seen)
    axes = main_axes(described, size, seed)
    # Partial whitening, so that the broadest topics do not drown the finer ones.
    axes /= (np.linalg.norm(described @ axes, axis=0) + 1e-3) ** _WHITENING
    axes = np.pad(axes, ((0, 0), (0, size - axes.shape[1])))
    starts = range(0, counts.shape[0], _CHUNK)
    chunks = [normalize(describe(counts[start : start + _CHUNK]) @ axes) for start in starts]
    return np.vstack(chunks, dtype=np.float32)


def _weigh(counts: sparse.csr_matrix, weights: np.ndarray) -> sparse.csr_matrix:
    return normalize(counts @ sparse.diags(weights.astype(np.float32)))


def main_axes(matrix: np.ndarray | sparse.csr_matrix, size: int, seed: int) -> np.ndarray:
    """Return at most `size` leading right singular vectors, as columns."""
    return randomized_svd(matrix, min(size, *matrix.shape), n_iter=4, random_state=seed)[2].T


def neighbour_graph(vectors: np.ndarray | sparse.csr_matrix) -> sparse.csr_matrix:
    """Link each row to its nearest rows, in both directions."""
    graph = nearest_rows(vectors, vectors)
    return graph + graph.T + sparse.identity(graph.shape[0], dtype=np.float32, format="csr")


def nearest_rows(
    vectors: np.ndarray | sparse.csr_matrix, among: np.ndarray | sparse.csr_matrix
) -> sparse.csr_matrix:
    """Mark the nearest of the rows `among` for each of `vectors`, other than itself."""
    k = min(_NEIGHBOURS, max(1, among.shape[0] // 20))
    if among.shape[0] < 2:
        return sparse.csr_matrix((vectors.shape[0], among.shape[0]), dtype=np.float32)
    index = NearestNeighbors(n_neighbors=k, metric="cosine").fit(among)
    with config_context(working_memory=_MEGABYTES):
        graph = index.kneighbors_graph(None if among is vectors else vectors, mode="distance")
    graph.data = graph.data < 1  # rows that share nothing are no neighbours
    return sparse.csr_matrix(graph, dtype=np.float32)

"""The topic vectors that the autoencoder learns: those of the words, joined by an encoder's."""

import numpy as np
from sklearn.preprocessing import normalize

from sklattn._nn.inputs import Encoded
from sklattn._text.topics import main_axes, nearest_rows, neighbour_graph, sampled_rows, word_topics

#: The sentence embeddings' components, their weight beside the words' 1, and the hops that
#: average over both. They were chosen on half of the labels of the clustering benchmark.
_SENTENCE_SIZE, _SENTENCE_SHARE, _SENTENCE_HOPS = 32, 1.4, 8


def topics_of_words(
    text: Encoded, sample: np.ndarray, table: np.ndarray | None, size: int, seed: int
) -> np.ndarray:
    """Return `word_topics`, with the help of a `table` of pretrained vectors if there is one."""
    pretrained = None if table is None or text.vectors is None else (table, text.vectors)
    return word_topics(text.corpus, sample, size, seed, pretrained)


def topic_vectors(
    text: Encoded, n_rows: int, table: np.ndarray | None, size: int, seed: int
) -> np.ndarray:
    """Return a vector of `size` values and unit length (or zero) for each row.

    Only the first `n_rows` shape them. `table` holds the pretrained vectors, if there are any.
    """
    topics = topics_of_words(text, sample := sampled_rows(n_rows, seed), table, size, seed)
    if (sentence_embeddings := text.sentence_embeddings()) is None:
        return topics
    return _with_sentence_embeddings(topics, sentence_embeddings, sample, seed)


def _with_sentence_embeddings(
    topics: np.ndarray, sentence_embeddings: np.ndarray, sample: np.ndarray, seed: int
) -> np.ndarray:
    """Join an encoder's vectors to the `topics`, and average over the neighbours in both."""
    sentence_embeddings = normalize(sentence_embeddings)
    sentence_embeddings -= sentence_embeddings[sample].mean(axis=0)
    axes = main_axes(sentence_embeddings[sample], _SENTENCE_SIZE, seed)
    main = normalize(sentence_embeddings @ axes)
    joined = normalize(np.hstack([topics, _SENTENCE_SHARE * main]))
    seen = smooth = joined[sample]
    graph = normalize(neighbour_graph(seen), "l1")
    for _ in range(_SENTENCE_HOPS):
        smooth = graph @ smooth
    if len(others := np.setdiff1d(np.arange(len(joined)), sample)):
        joined[others] = nearest_rows(joined[others], seen) @ smooth
    joined[sample] = smooth
    reduced = joined @ main_axes(normalize(smooth), topics.shape[1], seed)
    reduced = np.pad(reduced, ((0, 0), (0, topics.shape[1] - reduced.shape[1])))
    return normalize(reduced).astype(np.float32)

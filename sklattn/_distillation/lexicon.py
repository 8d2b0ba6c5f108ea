"""What an encoder knows of single words, as plain vectors that need no tokenizer."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from sklearn.preprocessing import normalize

from sklattn._embeddings.encoder.loading import Encoder
from sklattn._embeddings.vectors import VectorIndex, load_tokenizer
from sklattn._model.fitted import Fitted
from sklattn._model.runner import Runner
from sklattn._text.corpus import RESERVED
from sklattn._text.words import is_wordlike, split_words

#: About all the whole words of an English encoder. Each takes some 70 bytes of a compressed file.
_MOST_WORDS = 20_000


@dataclass(frozen=True)
class Lexicon:
    """Folded `words`, each with a row of `vectors`."""

    words: list[str]
    vectors: np.ndarray

    @classmethod
    def of(cls, encoder: Encoder, common: list[str]) -> Self:
        """Return the `common` words of some texts, and the encoder's words that are most like them.

        So a multilingual encoder gives those of the texts' languages. No other word of the texts
        has a say, as the list is saved.
        """
        tokens, table = _whole_words(encoder.tokenizer), encoder.token_table
        known = table[list(tokens.values())]
        own = word_vectors(encoder, common)
        is_listed = np.array([word in tokens for word in common], dtype=bool)
        own[is_listed] = table[[tokens[word] for word in common if word in tokens]]
        kept = np.sort(np.argsort(-_likeness(known, own[is_listed]), kind="stable")[:_MOST_WORDS])
        words = list(tokens)
        found = dict(zip(common, own, strict=True)) | {words[row]: known[row] for row in kept}
        return cls(list(found), np.array(list(found.values()), dtype=np.float32))

    def as_embeddings(self) -> dict[str, np.ndarray]:
        return dict(zip(self.words, self.vectors, strict=True))

    def nearest(self, vectors: np.ndarray, n: int) -> np.ndarray:
        """Return the rows of the `n` words that are nearest to each of `vectors`."""
        centre, n = self.vectors.mean(axis=0), min(n, len(self.words))
        directions = normalize(self.vectors - centre).T
        parts = np.array_split(vectors - centre, len(vectors) // 500 + 1)
        found = [np.argpartition(-own @ directions, n - 1)[:, :n].copy() for own in parts]
        return np.sort(np.vstack(found))


def with_narrow_table(model: Fitted) -> Fitted:
    """Multiply the pretrained vectors by their projection, which keeps all that the model uses."""
    weights, name = dict(model.runner.weights()), "embedding/projection/kernel"
    table = weights["embedding/vector_table"] @ weights[name]
    weights |= {"embedding/vector_table": table, name: np.eye(table.shape[1], dtype=np.float32)}
    spec = model.spec.updated({"vectors_shape": table.shape})
    return replace(model, runner=Runner(spec, weights))


def word_vectors(encoder: Encoder, words: list[str]) -> np.ndarray:
    """Return the sum of the vectors of each word's tokens, at about the length of one."""
    rows = VectorIndex([], encoder.tokenizer).rows([*RESERVED, *words])[len(RESERVED) :]
    is_used = rows > 0
    weights = is_used / np.sqrt(np.maximum(is_used.sum(axis=1, keepdims=True), 1), dtype=np.float32)
    return np.einsum("wp,wpf->wf", weights, encoder.token_table[rows - 1])


@lru_cache(maxsize=2)
def _whole_words(definition: str) -> dict[str, int]:
    """Return the token of each word that has one of its own. The first spelling wins."""
    tokenizer, found = load_tokenizer(definition), dict[str, int]()
    for token in sorted(tokenizer.get_vocab().values()):
        text = tokenizer.decode([token]).strip()
        if len(words := split_words(text)) == 1 and is_wordlike(words[0]):
            pieces = tokenizer.encode(f" {text}", add_special_tokens=False).ids
            # A tokenizer may mark the start of a Chinese word by a token of its own.
            if pieces[-1:] == [token] and not tokenizer.decode(pieces[:-1]).strip():
                found.setdefault(words[0], token)
    return found


def _likeness(vectors: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return how much each of `vectors` is like the `chosen` ones, by Fisher's discriminant."""
    if not len(chosen) or len(vectors) <= _MOST_WORDS:
        return np.zeros(len(vectors))
    covariance = np.cov(vectors, rowvar=False, dtype=np.float32)
    covariance += 0.1 * np.diag(covariance).mean() * np.eye(len(covariance))
    return vectors @ np.linalg.solve(covariance, chosen.mean(axis=0) - vectors.mean(axis=0))

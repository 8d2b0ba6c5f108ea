"""How much of a text a network can read."""

import warnings

import numpy as np

from sklattn._nn.inputs import Encoded
from sklattn._text.corpus import UNKNOWN
from sklattn._text.tokenizer import TextTokenizer, describe_cut

#: Among fewer, many unknown words are no sign of a fault.
_ENOUGH_WORDS = 50


def _counts(text: Encoded) -> np.ndarray:
    counts = np.bincount(text.corpus.codes, minlength=len(text.corpus.words))
    counts[UNKNOWN] = 0  # the placeholder of empty texts
    return counts


def pretrained_share(text: Encoded) -> float:
    """Return the share of the running words that have a pretrained vector."""
    if text.vectors is None:
        return 0.0
    counts = _counts(text)
    return float(counts[text.vectors[:, 0] > 0].sum() / max(counts.sum(), 1))


def warn_if_unread(text: Encoded, tokenizer: TextTokenizer) -> None:
    """Warn once if any text is cut off, or if much of it is unknown."""
    if len(text.corpus.codes) < _ENOUGH_WORDS and not text.corpus.n_truncated:
        return
    corpus, counts, problems = text.corpus, _counts(text), []
    known = (text.ids != UNKNOWN) | text.reads_any_word
    if text.vectors is not None:
        known |= text.vectors[:, 0] > 0
    if corpus.n_truncated:
        problems.append(describe_cut(corpus, text.spec.max_length))
    unknown = counts[~known].sum() / max(counts.sum(), 1)
    # A small training set has many words in one row only, which the vocabulary leaves out.
    most_unknown = 0.5 if len(tokenizer.vocabulary_) >= min(tokenizer.vocab_size, 2000) else 0.9
    if unknown > most_unknown and counts.sum() >= _ENOUGH_WORDS:
        problems.append(
            f"{unknown:.0%} of the words are unknown; fit with a higher vocab_size "
            f"(now {tokenizer.vocab_size}), or on more text of this kind."
        )
    if problems:
        warnings.warn(" ".join(problems), stacklevel=2)

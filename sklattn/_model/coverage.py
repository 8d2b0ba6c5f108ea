"""How much of a text a network can read."""

from __future__ import annotations

import warnings

import numpy as np

from sklattn._data.encoded import Encoded
from sklattn._text.corpus import UNKNOWN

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


def warn_if_unread(text: Encoded, vocab_size: int) -> None:
    """Warn once if much of the text is cut off or unknown."""
    if len(text.corpus.codes) < _ENOUGH_WORDS and not text.corpus.n_truncated:
        return
    corpus, counts, problems = text.corpus, _counts(text), []
    known = (text.ids != UNKNOWN) | text.reads_any_word
    if text.vectors is not None:
        known |= text.vectors[:, 0] > 0
    cut, unknown = corpus.n_truncated / len(corpus), counts[~known].sum() / max(counts.sum(), 1)
    if cut > 0.25 and corpus.n_truncated >= 5:
        problems.append(
            f"{cut:.0%} of the texts are cut at max_length={text.spec.max_length}; "
            "fit with a higher max_length to read more of them."
        )
    if unknown > 0.5 and counts.sum() >= _ENOUGH_WORDS:
        problems.append(
            f"{unknown:.0%} of the words are unknown; fit with a higher vocab_size "
            f"(now {vocab_size}), or on more text of this kind."
        )
    if problems:
        warnings.warn(" ".join(problems), stacklevel=2)

"""Find each word's row among pretrained vectors, as `VectorIndex` does."""

import numpy as np

from sklattn._embeddings.vectors import VectorIndex
from sklattn._onnx import ops
from sklattn._onnx.characters import classes
from sklattn._onnx.hashes import Crc, Hashes, keys_of
from sklattn._onnx.tensor import Tensor, as_tensor
from sklattn._onnx.words import Words
from sklattn._text.stems import LEAST_STEM, MAX_PARTICLE, SEMITIC, has_affixes

_MAX_AFFIX = max(len(affix) for both in SEMITIC.values() for own in both for affix in own)


def vector_rows(index: VectorIndex, words: Words, hashes: Hashes, crc: Crc) -> Tensor:
    """Return the row of each word, or of its likeliest stem, or 0."""
    known, n = (keys_of(index.words), np.arange(1, len(index.words) + 1), 0), ops.size(words.starts)
    if not index.by_stems:
        return ops.look_up(hashes.keys, *known)
    last = words.starts + words.lengths - 1
    padded = ops.concatenate([[0, 0], words.points])
    is_ending = padded[last[:, None] + np.arange(3)] == list(map(ord, "n't"))
    has_ending = (ops.sum(is_ending.astype(np.int64), 1) == 3) & (words.lengths > 3)
    places, owners = ops.ranges(words.starts, words.lengths - 3 * has_ending.astype(np.int64))
    is_letter = ~(words.points[places] == ord("'"))
    is_first = is_letter & ~(ops.shifted(is_letter, -1) & (owners == ops.shifted(owners, -1)))
    is_last = is_letter & ~(ops.shifted(is_letter, 1) & (owners == ops.shifted(owners, 1)))
    starts, word = places[is_first], owners[is_first]
    lengths = places[is_last] - starts + 1
    is_plain = ops.scatter(ops.full(n, 0), owners, (~is_letter).astype(np.int64), "add") == 0
    stem_starts, stem_lengths, stem_word = _without_affixes(words, is_plain & ~has_ending)
    bounds = ops.concatenate([starts, stem_starts]), ops.concatenate([lengths, stem_lengths])
    keys = ops.concatenate([hashes.keys, Hashes.of(crc, words.points, *bounds).keys])
    found = ops.look_up(keys, *known)  # in one node, so that the file lists the words once
    whole, parts, stems = found[:n], found[n : n + ops.size(starts)], found[n + ops.size(starts) :]
    whole = ops.where(whole > 0, whole, _likeliest(index, stems, stem_lengths, stem_word, n))
    longest = ops.scatter(ops.full(n, 0), word, lengths, "max")
    is_usable = (parts > 0) & (lengths >= ops.minimum(longest, LEAST_STEM)[word])
    numbers = ops.where(is_usable, ops.arange(ops.size(parts)) + 1, 0)
    latest = ops.scatter(ops.full(n, 0), word, numbers, "max")
    return ops.where(whole > 0, whole, ops.concatenate([[0], parts])[latest])


def _without_affixes(words: Words, is_asked: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the start, the length and the word of each stem of a Semitic or Korean word.

    The last word, which is in no row, stands for itself, so that there is always one.
    """
    scripts = {script.pattern: script.pattern for script in SEMITIC} | {"hangul": r"\p{Hangul}"}
    has, ends = classes(words.points, scripts), words.starts + words.lengths
    is_korean = has["hangul"][ends - 1]
    padded = ops.concatenate([[0] * _MAX_AFFIX, words.points, [0] * _MAX_AFFIX])
    heads = padded[words.starts[:, None] + np.arange(_MAX_AFFIX, 2 * _MAX_AFFIX)]
    tails = padded[ends[:, None] + np.arange(_MAX_AFFIX)[::-1]]
    cuts = np.arange(_MAX_AFFIX + 1)
    lengths = words.lengths[:, None, None] - (cuts[:, None] + cuts)  # by the prefix, and the suffix

    hangul = ops.concatenate([[0] * _MAX_AFFIX, has["hangul"].astype(np.int64)])
    n_hangul = ops.cumsum(hangul)[ends[:, None] + _MAX_AFFIX - 1 - cuts]
    may_be_cut = as_tensor((cuts > 0) & (cuts <= MAX_PARTICLE))
    is_particle = (n_hangul[:, :1] - n_hangul == cuts) & may_be_cut
    is_stem = is_particle[:, None] & as_tensor(cuts[:, None] == 0) & (lengths > 0)
    for script, (prefixes, suffixes) in SEMITIC.items():
        is_own = (has[script.pattern][words.starts] & ~is_korean)[:, None, None] & (lengths > 1)
        backwards = [suffix[::-1] for suffix in suffixes]
        is_stem |= is_own & _begin(heads, prefixes)[:, :, None] & _begin(tails, backwards)[:, None]
    is_last = (ends == ops.size(words.points))[:, None, None] & as_tensor(cuts[:, None] + cuts == 0)
    chosen = ops.flatnonzero(ops.reshape(is_stem & is_asked[:, None, None] | is_last, [-1]))
    word, prefix = chosen / len(cuts) ** 2, chosen / len(cuts) % len(cuts)
    return words.starts[word] + prefix, ops.reshape(lengths, [-1])[chosen], word


def _begin(letters: Tensor, affixes: list[str]) -> Tensor:
    """Return for each line of `letters` whether its first 0, 1, 2 and so on are an affix."""
    base = 2**12  # past the letters of both scripts
    places = base ** np.arange(_MAX_AFFIX)
    codes = [sum(ord(letter) * base**n for n, letter in enumerate(own)) for own in affixes]
    firsts = np.tri(_MAX_AFFIX + 1, _MAX_AFFIX, -1, dtype=np.int64) * places
    found = ops.sum(ops.minimum(letters, base - 1)[:, None] * firsts, 2)
    return ops.look_up(found, sorted(set(codes)), np.ones(len(set(codes))), 0) > 0


def _likeliest(
    index: VectorIndex, rows: Tensor, lengths: Tensor, words: Tensor, n_words: Tensor
) -> Tensor:
    """Return for each word the row of its longest stem, and among those the first by spelling."""
    semitic = sorted((w, row) for row, w in enumerate(index.words, 1) if has_affixes(w))[::-1]
    ranks = ops.look_up(rows, [row for _, row in semitic], np.arange(len(semitic)), 0)
    size = len(index.words) + 1
    merits = ops.where(rows > 0, (lengths * size + ranks) * size + rows, 0)
    return ops.scatter(ops.full(n_words, 0), words, merits, "max") % size

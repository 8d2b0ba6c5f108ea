"""What a pointer is told about its source, by comparing words rather than embedding them.

These signals hold for unknown words too, which is why a few thousand titles
are enough to learn to copy phrases. They are part of the saved format.
"""

import numpy as np

#: Words that share this many first letters count as forms of one word.
STEM = slice(5)


def source_statistics(codes: np.ndarray) -> np.ndarray:
    """Describe each word of `codes` (rows, steps) by how it recurs in its row."""
    rows = np.arange(len(codes), dtype=np.int64)[:, None]
    size = int(codes.max()) + 1
    _, first, word, counts = np.unique_all(rows * size + codes)
    word = word.reshape(codes.shape)
    _, _, pair, pair_counts = np.unique_all(word * size + _shift(codes))
    columns = [
        np.log(counts)[word],
        first[word] == np.arange(codes.size).reshape(codes.shape),
        np.broadcast_to(np.log1p(np.arange(codes.shape[1])) / 2 - 1, codes.shape),
        np.log(pair_counts)[pair.reshape(codes.shape)],
    ]
    return np.stack(columns, axis=-1, dtype=np.float32)


def links(source: np.ndarray, title: np.ndarray, stems: np.ndarray) -> np.ndarray:
    """Relate each prefix of `title` (rows, title steps) to `source` (rows, steps).

    The result is boolean, of shape (rows, title steps, steps, links). A source word

    0. is the title's last word;
    1. follows that word;
    2. follows the title's last two words;
    3. stands two places after the last word;
    4. is in the title already (coverage);
    5. shares its stem with a word of the title.
    """
    same = _matches(source, title)
    before = _shift(same.swapaxes(1, 2)).swapaxes(1, 2)
    stemmed = _matches(stems[source], np.where(title > 0, stems[title], 0))
    used, stem_used = (np.logical_or.accumulate(match, axis=1) for match in (same, stemmed))
    return _stack(same, before, used, stem_used)


def last_links(
    source: np.ndarray, titles: np.ndarray, stems: np.ndarray, earlier: np.ndarray
) -> np.ndarray:
    """Return `links` for only the whole of each of `titles` (rows, beams, title steps >= 1).

    `earlier` is the result for the titles without their last words, or all false.
    """
    last = titles[..., -1]
    same = _matches(source, last)
    stemmed = _matches(stems[source], np.where(last > 0, stems[last], 0))
    return _stack(same, earlier[..., 0], same | earlier[..., 4], stemmed | earlier[..., 5])


def _stack(last: np.ndarray, before: np.ndarray, used: np.ndarray, stem: np.ndarray) -> np.ndarray:
    follows = _shift(last)
    return np.stack([last, follows, _shift(last & _shift(before)), _shift(follows), used, stem], -1)


def _matches(source: np.ndarray, title: np.ndarray) -> np.ndarray:
    return (title[:, :, None] == source[:, None, :]) & (title[:, :, None] > 0)


def _shift(values: np.ndarray) -> np.ndarray:
    """Move the last axis one place on, filling with zero."""
    shifted = np.zeros_like(values)
    shifted[..., 1:] = values[..., :-1]
    return shifted

"""Cut rows at their punctuation, so that a greeting or a signature stands apart from a message."""

from dataclasses import replace

import numpy as np

from sklattn._text.corpus import Corpus

#: As they are once folded: Latin, Chinese and Japanese, Arabic, and Devanagari.
CLAUSE_ENDS = frozenset(".?!,\u3002\u3001\u061f\u060c\u0964")


def clauses(corpus: Corpus, max_length: int) -> tuple[Corpus, np.ndarray] | None:
    """Return the clauses of the rows that have several, and each one's row. None if none has."""
    is_end = np.array([word in CLAUSE_ENDS for word in corpus.words])[corpus.codes]
    is_start = corpus.steps == 0
    is_start[1:] |= is_end[:-1] & ~is_end[1:]
    starts = np.flatnonzero(is_start)
    rows = corpus.rows[starts]
    kept = np.flatnonzero(np.bincount(rows)[rows] > 1)
    if not len(kept):
        return None
    cut = Corpus(corpus.words, corpus.codes, np.append(starts, len(is_start)))
    cut = replace(cut, are_characters=corpus.are_characters).take(kept)
    rows, steps = rows[kept], corpus.steps[starts[kept]]
    if corpus.side is not None:
        cut = replace(cut, side=corpus.side[rows])
    if corpus.source is None:
        return cut, rows
    written = {row: corpus.source.as_written(row, max_length) for row in set(rows.tolist())}
    cells = np.empty((len(rows), 1), dtype=object)
    for number, (row, step, length) in enumerate(zip(rows, steps, cut.lengths, strict=True)):
        text, spans = written[row]
        cells[number] = text[spans[step][0] : spans[step + length - 1][1]]
    source = replace(corpus.source, cells=cells, names=corpus.source.names[:1])
    return replace(Corpus.of(source, max_length), side=cut.side, source=source), rows

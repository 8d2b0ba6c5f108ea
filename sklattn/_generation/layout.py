"""What the spaces and the line breaks of a source say about its phrases. Words do not keep them."""

from itertools import pairwise

import numpy as np

from sklattn._text.documents import Documents
from sklattn._text.words import has_unspaced_script

#: What can stand before a word: nothing, a space, or the end of a paragraph, a heading or a cell.
NOTHING, SPACE, BREAK = range(3)
#: A line of this many characters may have been wrapped in the middle of a sentence.
_FULL_LINE = 50


def gaps(sources: Documents, rows: np.ndarray, limit: int, width: int) -> np.ndarray:
    """Return what stands before each of the first `limit` words of `rows`, padded to `width`."""
    found = np.full((len(rows), width), BREAK, np.int8)
    for own, row in zip(found, rows.tolist(), strict=True):
        words = pairwise(sources.locate(row, limit))
        for step, ((column, _, end, left), (own_column, start, _, right)) in enumerate(words, 1):
            if column != own_column:
                continue
            if start == end:
                own[step] = SPACE if has_unspaced_script(left + right) else NOTHING
            elif _is_initial(sources.cells[row, column], end, start):
                own[step] = NOTHING
            elif not ends_paragraph(sources.cells[row, column], end, start):
                own[step] = SPACE
    return found


def _is_initial(text: str, end: int, start: int) -> bool:
    """Return whether the gap ``text[end:start]`` is within a name like "E. coli"."""
    before = text[max(end - 3, 0) : end].lstrip(" (")
    return len(before) == 2 and before[0].isupper() and before[1] == "." and text[start].islower()


def ends_paragraph(text: str, end: int, start: int) -> bool:
    """Return whether the gap ``text[end:start]`` holds a line break that no wrapping has made."""
    n_breaks = text.count("\n", end, start)
    if n_breaks != 1:
        return n_breaks > 1
    line = text[text.rfind("\n", 0, end) + 1 : end]
    is_indented_anew = len(line) - len(line.lstrip()) != start - text.index("\n", end) - 1
    # Each of these three signs alone is common in wrapped text.
    return (len(line) < _FULL_LINE) + is_indented_anew + (not text[start].islower()) >= 2

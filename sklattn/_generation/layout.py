"""What the spaces and the line breaks of a source say about its phrases. Words do not keep them."""

from itertools import pairwise

import numpy as np
import regex

from sklattn._text.documents import Documents
from sklattn._text.words import has_unspaced_script

#: What can stand before a word: nothing, a space, or the end of a paragraph, a heading or a cell.
NOTHING, SPACE, BREAK = range(3)
#: A line of this many characters may have been wrapped in the middle of a sentence.
_FULL_LINE = 50
#: The full stop of "E. coli" or "U.S. Patent" ends no sentence, unless a short word opens the next.
_INITIAL, _OPENER = regex.compile(r"(?<![\w°])\p{Lu}\.$"), regex.compile(r"\p{Lu}\p{Ll}{0,3}\s")


def gaps(sources: Documents, rows: np.ndarray, limit: int, width: int) -> np.ndarray:
    """Return what stands before each of the first `limit` words of `rows`, padded to `width`."""
    found = np.full((len(rows), width), BREAK, np.int8)
    for own, row in zip(found, rows.tolist(), strict=True):
        cells, words = list(sources.cells[row]), pairwise(sources.locate(row, limit))
        between = [
            _gap(cells[column], end, start) if column == own_column else BREAK
            for (column, _, end, _), (own_column, start, _, _) in words
        ]
        own[1 : len(between) + 1] = between
    return found


def _gap(text: str, end: int, start: int) -> int:
    if start <= end:
        around = text[end - 1 : end + 1]
        return NOTHING if around.isascii() or not has_unspaced_script(around) else SPACE
    if _INITIAL.search(text, max(end - 3, 0), end) and not _OPENER.match(text, start):
        return NOTHING
    return BREAK if "\n" in text[end:start] and ends_paragraph(text, end, start) else SPACE


def ends_paragraph(text: str, end: int, start: int) -> bool:
    """Return whether the gap ``text[end:start]`` holds a line break that no wrapping has made."""
    n_breaks = text.count("\n", end, start)
    if n_breaks != 1:
        return n_breaks > 1
    line = text[text.rfind("\n", 0, end) + 1 : end]
    is_indented_anew = len(line) - len(line.lstrip()) != start - text.index("\n", end) - 1
    # Each of these three signs alone is common in wrapped text.
    return (len(line) < _FULL_LINE) + is_indented_anew + (not text[start].islower()) >= 2

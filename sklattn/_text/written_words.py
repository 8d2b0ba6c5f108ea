"""The words that a model read, as a person would count and spell them."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
import regex

from sklattn._pipelines import TextStep, text_steps
from sklattn._text.documents import Documents
from sklattn._text.words import fold, has_unspaced_script, without_overlaps, word_spans


def read_texts(pipeline: Any, X: Any, between: str = " ", whole: bool = False) -> list[str]:
    """Return for each row the text that `pipeline` reads, with `between` its columns.

    It ends where the pipeline stops reading, unless it is to be `whole`.
    """
    columns: dict[tuple[str, ...], None] = {}  # two steps may read the same column
    for text_step in text_steps(pipeline, X):
        rows = _up_to(text_step.documents(), None if whole else text_step.max_length)
        columns[tuple(between.join(filter(None, cells)) for cells in rows)] = None
    if not columns:
        raise ValueError(
            "This report names clusters by their words, but the pipeline reads no text from X. "
            "Give it the whole pipeline, from the raw text on, and that text."
        )
    return [between.join(filter(None, row)) for row in zip(*columns, strict=True)]


def text_columns(pipeline: Any, X: Any) -> list[tuple[str, pd.Series]]:
    """Return the name and the whole cells of each column of text that `pipeline` reads."""
    found: dict[tuple[str, ...], Any] = {}
    for text_step in text_steps(pipeline, X):
        documents = text_step.documents()
        columns = [documents.joined()] if documents.kind == "ids" else documents.cells.T
        for name, cells in zip(documents.names, columns, strict=False):
            alone = len(columns) == 1 and name == 0
            found.setdefault(tuple(cells), getattr(text_step.X, "name", name) if alone else name)
    names = [v if isinstance(v, str) else f"Text {n}" for n, v in enumerate(found.values(), 1)]
    return list(zip(numbered(names), (pd.Series(own, dtype=object) for own in found), strict=True))


def _up_to(documents: Documents, limit: int | None) -> Iterator[Iterable[str]]:
    if documents.kind == "ids":
        yield from ([" ".join(words)] for words in documents.words(limit))
    elif limit is None:
        yield from documents.cells
    else:
        for row, (_, is_cut) in enumerate(documents.cut_words(limit)):
            cells = documents.cells[row]
            if is_cut:
                parts = zip(documents.read_parts(row, limit), cells, strict=True)
                cells = [part + "…" if part and part != cell else part for (part, _), cell in parts]
            yield cells


def written_spans(text: str) -> list[tuple[int, int]]:
    """Return where each word of `text` stands.

    A model reads a script without spaces by characters. ICU's dictionaries join those into words.
    """
    spans = [(start, end) for start, end in without_overlaps(word_spans(text)) if start < end]
    if not has_unspaced_script(text):
        return spans
    starts, joined = _dictionary_starts(text), spans[:1]
    for start, end in spans[1:]:
        before = text[slice(*joined[-1])]
        both = has_unspaced_script(before) and has_unspaced_script(text[start:end])
        if both and joined[-1][1] == start and start not in starts:
            start = joined.pop()[0]
        joined.append((start, end))
    return joined


def _dictionary_starts(text: str) -> set[int]:
    try:
        from icu4py.breakers import WordBreaker
    except ImportError as error:
        raise ImportError("Reports on scripts without spaces need the package icu4py.") from error
    starts, index = set(), 0
    for word in WordBreaker(regex.sub(r"\p{Cs}|\0", " ", text), "und"):
        starts.add(index)
        index += len(word)
    return starts


def usual_spelling(spellings: Iterable[str]) -> str:
    """Return the commonest of a word's `spellings`; of equals, one in small letters."""
    counts = Counter(spellings)
    return max(counts, key=lambda spelling: (counts[spelling], spelling.islower()))


def attention_steps(estimator: Any, X: Any) -> list[TextStep]:
    """Return the attention estimators in `estimator`, each with the X that reaches it."""
    found = [r for r in text_steps(estimator, X) if hasattr(r.step, "explain")]
    if not found:
        raise ValueError("Expected a fitted attention estimator, or a pipeline with one for X.")
    return found


def attention_by_word(text_step: TextStep) -> pd.DataFrame:
    """Return ``row``, ``token``, ``weight`` and its ``excess`` over an even share, by word."""
    read, documents = text_step.step.explain(text_step.X), text_step.documents()
    read["excess"] = read["weight"] - 1 / read.groupby("row")["weight"].transform("size")
    if not read["token"].map(has_unspaced_script).any():
        return read
    index = {name: number for number, name in enumerate(documents.names)}
    read["column"] = read["column"].map(index) if "column" in read else 0
    words = []
    for (row, column), tokens in read.groupby(["row", "column"]):
        text = documents.cells[row, column][: tokens["end"].max()]
        for start, end in written_spans(text):
            own = tokens.loc[tokens["start"].between(start, end - 1), ["weight", "excess"]]
            words.append((row, text[start:end], *own.sum()))
    return pd.DataFrame(words, columns=["row", "token", "weight", "excess"])


def numbered(names: list[str]) -> list[str]:
    """Return `names` with a number after each one that repeats an earlier one."""
    taken, result = set(), []
    for name in names:
        spellings = (f"{name} ({n})" if n > 1 else name for n in itertools.count(1))
        result.append(next(own for own in spellings if fold(own) not in taken))
        taken.add(fold(result[-1]))
    return result

"""What `report` returns, and the rows that its sections show."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from sklattn._estimators.selective import copies_and_trained, new_rows
from sklattn._pipelines import text_steps
from sklattn._reports.comparison.two_models import RowScores, comparison
from sklattn._reports.evaluation.markup import TITLE, Section, page
from sklattn._reports.highlight import Highlight, has_exact_split, highlight, save_page
from sklattn._supervised.tasks.labels import spelling
from sklattn._text.inputs import as_array, as_text

#: A longer text is shown by its start.
_SHOWN_CHARACTERS = 600


@dataclass(frozen=True, repr=False)
class Report:
    """What `report` returns. It renders in Jupyter, and ``print`` shows its summary and scores."""

    #: The result in a sentence or two.
    summary: str
    #: A row for each class, tag or output.
    scores: pd.DataFrame
    #: The likeliest wrong labels, or else the largest errors. ``row`` is the position in X.
    suspects: pd.DataFrame
    #: How often each ``true`` class or tag got another, the commonest first.
    confusions: pd.DataFrame
    _figures: Mapping[str, str]
    _sections: Sequence[Section]
    _rows: RowScores
    #: For a ``SelectiveClassifier``, whether its promise is "kept", "broken" or "undecided".
    promise: str | None = None
    #: The lines of the page's head.
    _about: Sequence[str] = ()

    def beside(self, other: "Report") -> "Report":
        """Return this report with a comparison in its summary. `other` is on the same rows.

        That gives both scores, a paired 95% interval for their gap, and the classes that this
        model clearly finds less often.
        """
        return replace(self, summary=f"{self.summary}\n{comparison(self._rows, other._rows)}")

    def to_html(self) -> str:
        """Return a fragment of HTML that needs no script, font or other file."""
        return page(self._about, self._figures, self.summary, self._sections)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that opens offline. It holds the texts that it shows."""
        save_page(Path(path), TITLE, self.to_html())

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        scores = self.scores.to_string(index=False, max_rows=30, float_format="{:.3f}".format)
        return f"{self.summary}\n{scores}"


class Given(NamedTuple):
    """All rows, their groups of near copies, and whether the model has learned one of a group."""

    X: Any
    y: Any
    groups: np.ndarray
    is_trained: np.ndarray


@dataclass(frozen=True)
class Examples:
    """Shows rows of X, with their words shaded if the `model` can explain itself."""

    model: Any
    X: Any
    #: The place of each row among the `given` ones, which include any that the model has learned.
    rows: np.ndarray
    given: Given

    @classmethod
    def of_new_rows(cls, model: Any, X: Any, y: Any) -> tuple["Examples", Any]:
        """Return the rows that can test `model`, and their y."""
        given = Given(X, y, *copies_and_trained(model, X))
        rows = new_rows(given.is_trained)
        if len(rows) < len(given.groups):
            X, y = _safe_indexing(X, rows), _safe_indexing(y, rows)
        return cls(model, X, rows, given), y

    @property
    def names(self) -> np.ndarray:
        """What the page calls each row."""
        return self.X.index if isinstance(self.X, pd.Series | pd.DataFrame) else self.rows

    def scored(self, metric: str, values: np.ndarray, *by_class: np.ndarray) -> RowScores:
        """`by_class` holds the row and the name of each true class or tag, and if it was found."""
        found = None
        if by_class:
            rows, names, is_found = by_class
            index = pd.MultiIndex.from_arrays([self.rows[rows], list(map(spelling, names))])
            found = pd.DataFrame({"name": names, "found": is_found}, index)
        return RowScores(metric, pd.Series(values, self.rows), self.given.groups, found)

    def legend(self, orange: str, blue: str) -> str:
        """Return a sentence on what the shades mean, if there are any."""
        if not self._are_shaded:
            return ""
        if not has_exact_split(self.model):
            return " The stronger a word's colour, the more attention it got."
        return f" Orange words {orange}, and blue ones {blue}. A stronger colour counted more."

    @property
    def _are_shaded(self) -> bool:
        steps = text_steps(self.model, _safe_indexing(self.X, [0]))
        attending = (found.step for found in steps if getattr(found.step, "attention", False))
        return any(step._input_kind == "text" for step in attending)

    def html(self, rows: Any, captions: Sequence[str], targets: Sequence[Any] | None = None) -> str:
        """Return those `rows`, each under its caption and shaded for its one of `targets`."""
        shown, are_shaded = [], self._are_shaded
        for number, row in enumerate(np.asarray(rows).tolist()):
            own = _safe_indexing(self.X, [row])
            if are_shaded:
                target = targets[number] if targets and has_exact_split(self.model) else None
                pieces = highlight(self.model, own, target=target)._rows[0][1]
            else:
                cells = as_array(own.toarray() if hasattr(own, "toarray") else own, "X").ravel()
                pieces = [(" | ".join(as_text(cell, "X") for cell in cells), 0.0)]
            shown.append((f"Row {self.names[row]}{captions[number]}", _shortened(pieces)))
        return Highlight(shown).to_html()


def _shortened(pieces: list[tuple[str, float]]) -> list[tuple[str, float]]:
    room = _SHOWN_CHARACTERS
    for number, (text, shade) in enumerate(pieces):
        if len(text) > room:
            return [*pieces[:number], (text[:room] + "…", shade)]
        room -= len(text)
    return pieces

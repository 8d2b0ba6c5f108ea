"""Texts shaded by attention or by contribution, as HTML or for a terminal."""

import html
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import regex

from sklattn._files import write_atomically
from sklattn._pipelines import Clustering, TextStep, steps_of
from sklattn._reports.numbers import plain
from sklattn._text.inputs import as_given, as_text
from sklattn._text.written_words import attention_steps

#: Characters shown past the last word that the model read.
_UNREAD = 60
_CONTROL = regex.compile(r"(?![\n\t])[\p{Cc}\p{Cs}]")

#: A stretch of text and its shade, from -1 to 1.
Piece = tuple[str, float]
_ORANGE, _BLUE = "255,120,0", "30,130,255"


@dataclass(frozen=True, repr=False)
class Highlight:
    """What `highlight` returns. It renders in Jupyter, and ``print`` shows it in colour."""

    _rows: list[tuple[str, list[Piece]]]

    def to_html(self) -> str:
        """Return a fragment of HTML that needs no script, font or style sheet."""
        lines = []
        for label, pieces in self._rows:
            # A translucent shade keeps the page's own text colour readable, light or dark.
            text = "".join(
                f'<span style="background:rgba({_ORANGE if shade > 0 else _BLUE},'
                f'{0.65 * abs(shade):.2f});border-radius:3px">'
                f"{html.escape(printable(piece))}</span>"
                if shade
                else html.escape(printable(piece))
                for piece, shade in pieces
            )
            lines.append(
                '<div style="margin:0 0 .8em;line-height:1.6;print-color-adjust:exact">'
                f'<div dir="auto" style="font-weight:600;font-size:.85em;opacity:.7">'
                f"{html.escape(printable(label))}</div>"
                f'<div dir="auto" style="white-space:pre-wrap;overflow-wrap:anywhere">'
                f"{text}</div></div>"
            )
        return "\n".join(lines)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML file, which follows the reader's light or dark theme."""
        save_page(Path(path), "What the model read", self.to_html())

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        def paint(piece: str, shade: float) -> str:
            if abs(shade) < 0.1:
                return piece
            red, green, blue = 255, round(245 - 105 * shade), round(225 * (1 - shade))
            if shade < 0:
                red, green, blue = round(225 + 145 * shade), round(240 + 75 * shade), 255
            return f"\x1b[30;48;2;{red};{green};{blue}m{piece}\x1b[0m"

        return "\n".join(
            (f"[{label}] " if label else "") + "".join(paint(*piece) for piece in pieces)
            for label, pieces in self._rows
        )


def save_page(path: Path, title: str, body: str) -> None:
    """Write `body`, which is HTML, as a whole page."""
    page = (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta name="color-scheme" content="light dark">\n<title>{title}</title>\n'
        '<body style="font-family:sans-serif;max-width:50em;margin:1.5em auto;padding:0 1em">\n'
        f"{body}\n"
    )
    write_atomically(path.expanduser(), page.encode())


def has_exact_split(estimator: Any) -> bool:
    """Return whether the answer of `estimator` is a sum over the words."""
    last = steps_of(estimator)[-1]
    if not (hasattr(last, "side_columns") and hasattr(last, "_fitted")):
        return False
    return bool(last._fitted.spec.body.attention) and not last._fitted.spec.body.attends_before


def highlight(estimator: Any, X: Any, *, target: Any = None, attention: bool = False) -> Highlight:
    """Return the texts of X with their words shaded, each with its prediction.

    `estimator` is an attention estimator, or a pipeline or a selective classifier that holds one.

    Words and side columns that speak for a classifier's or a regressor's prediction are orange,
    and those against it are blue. A `target`, as in ``explain``, asks about another answer.

    Where there is no such exact split, or with ``attention=True``, the word of each text with the
    strongest colour is its most attended. A generator's attention is averaged over its title.
    """
    if attention and target is not None:
        raise ValueError("The attention is the same for every target. Pass one or the other.")
    if target is None and not attention and has_exact_split(estimator):
        head = steps_of(estimator)[-1]._fitted.spec.head
        target = None if head.task == "regression" and head.n_outputs > 1 else "predicted"
    parts = [_pieces(text_step, target) for text_step in attention_steps(estimator, X)]
    rows = []
    for label, *columns in zip(_labels(estimator, X, len(parts[0])), *parts, strict=True):
        pieces: list[Piece] = []
        for column in (column for part in columns for column in part):
            pieces += [(" | " if pieces else "", 0.0), *column]
        if target is not None:
            label += f" (orange for {'it' if str(target) == 'predicted' else target}, blue against)"
        pieces = [(printable(text), shade) for text, shade in pieces if text]
        rows.append((printable(label), pieces))
    return Highlight(rows)


def _pieces(text_step: TextStep, target: Any) -> list[list[list[Piece]]]:
    """Return the pieces of each column that is not empty, for each row."""
    step, documents = text_step.step, text_step.documents()
    if documents.kind == "ids":
        raise ValueError("highlight shows text; for token ids, use explain.")
    if target is not None and not hasattr(step, "side_columns"):
        raise ValueError(f"target needs a classifier or a regressor, not {type(step).__name__}.")
    read = step.explain(text_step.X) if target is None else step.explain(text_step.X, target=target)
    if "column" not in read:
        read["column"] = documents.names[0] if documents.names else None
    indices = read.groupby(["row", "column", "start", "end"], sort=False)
    values = indices["weight" if target is None else "contribution"].mean()
    values /= values.abs().groupby("row").transform("max")
    shades: dict[tuple[int, Any], list[tuple[int, int, float]]] = {}
    for (row, column, *span), shade in values.fillna(0).items():
        shades.setdefault((row, column), []).append((span[0], span[1], shade))
    rows = [
        [
            _cut(text, shades.get((row, column), []))
            for column, text in zip(documents.names, cells, strict=True)
            if text
        ]
        for row, cells in enumerate(documents.cells)
    ]
    if target is not None and documents.side is not None:
        for name, cells in documents.side.items():
            for row, cell in enumerate(as_given(cells)):
                shown = f"{name}: {as_text(cell, 'X') or 'missing'}"
                rows[row].append([(shown, shades[row, name][0][2])])
    return rows


def _cut(text: str, spans: list[tuple[int, int, float]]) -> list[Piece]:
    pieces, done = [], 0
    for start, end, shade in spans:
        pieces += [(text[done:start], 0.0), (text[max(start, done) : end], shade)]
        done = end
    rest = text[done:]
    return [*pieces, (rest if len(rest) <= _UNREAD else rest[:_UNREAD] + "…", 0.0)]


def _labels(estimator: Any, X: Any, n_rows: int) -> list[str]:
    last = steps_of(estimator)[-1]
    if hasattr(last, "fit_predict") and not hasattr(last, "predict"):
        return list(map(str, Clustering.of(estimator, X).clusters))
    # An autoencoder's prediction is a whole vocabulary.
    if (hasattr(last, "n_components") and hasattr(last, "explain")) or not hasattr(last, "predict"):
        return [""] * n_rows
    predictions = np.asarray(estimator.predict(X))
    if predictions.ndim == 2 and hasattr(estimator, "classes_"):
        if names := getattr(last, "target_names_", None):
            return [", ".join(np.compress(row, names)) or "no tag" for row in predictions]
        return ["labels " + ", ".join(map(str, np.flatnonzero(row))) for row in predictions]
    if predictions.dtype.kind == "f":
        return [", ".join(map(plain, row)) for row in predictions.reshape(n_rows, -1)]
    return [str(prediction) for prediction in predictions]


def printable(text: str) -> str:
    """Replace control characters, which a terminal would obey, and lone surrogates."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))

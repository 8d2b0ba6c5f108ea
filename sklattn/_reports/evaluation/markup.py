"""The pieces of a report as HTML. Every text that they are given stays text."""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from importlib import resources
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from sklattn._reports.highlight import printable
from sklattn._reports.numbers import plain, ticks

_STYLE = resources.files(__package__).joinpath("report.css").read_text(encoding="utf-8")
TITLE = "How the model is doing"
_WIDTH, _HEIGHT, _LEFT, _BELOW, _MARGIN = 440, 300, 84, 44, 30


def tag(name: str, text: Any, style: str = "") -> str:
    """Return an element that holds `text`, and has the class `style` if one is given."""
    opening = f'{name} class="{style}"' if style else name
    safe = escape(printable(str(text)))
    return f"<{opening}>{safe.replace('_', '_<wbr>') if name in ('td', 'h3') else safe}</{name}>"


class Section(NamedTuple):
    """A heading, and the HTML under it."""

    title: str
    content: str


def section(title: str, explanation: str, *content: str) -> Section:
    """Return a section of a paragraph and then the `content`, which is HTML."""
    return Section(title, "\n".join([tag("p", explanation), *content]))


def first_of(n_shown: int, n_all: int) -> str:
    """Return a sentence for a list that is cut short."""
    return f" These are the first {n_shown:,} of {n_all:,}." * (n_shown < n_all)


def page(
    about: Sequence[str], figures: Mapping[str, str], summary: str, sections: Sequence[Section]
) -> str:
    """Return a head, the main `figures` by their captions, a list of contents and the sections."""
    own = f"report-{crc32(ascii(summary).encode()):x}"  # a notebook may show several
    tiles = (f"<div>{tag('strong', v)}{tag('span', name)}</div>" for name, v in figures.items())
    links = (f'<li><a href="#{own}-{n}">{escape(s.title)}</a></li>' for n, s in enumerate(sections))
    parts = [
        tag("h1", TITLE),
        *(tag("p", line, "about") for line in about),
        f'<div class="figures">{"".join(tiles)}</div>',
        *(tag("p", paragraph) for paragraph in summary.splitlines()),
        f'<nav aria-label="Contents"><ol>{"".join(links)}</ol></nav>',
        *(
            f'<h2 id="{own}-{n}">{escape(title)}</h2>\n{content}'
            for n, (title, content) in enumerate(sections)
        ),
    ]
    return "\n".join([f'<style>\n{_STYLE}</style>\n<div class="sklattn-report">', *parts, "</div>"])


def table(rows: pd.DataFrame, formats: Mapping[str, Callable[[Any], str]]) -> str:
    """Return a table, with each column in its one of `formats` and a dash for a missing value."""

    def cell(column: str, value: Any) -> str:
        shown = "\u2013" if pd.isna(value) else formats.get(column, str)(value)
        return aligned("td", column, shown)

    def aligned(name: str, column: str, text: str) -> str:
        return tag(name, text) if is_numeric_dtype(rows[column]) else tag(name, text, "text")

    head = "".join(aligned("th", column, column[0].upper() + column[1:]) for column in rows)
    cells = ("".join(cell(*item) for item in row.items()) for row in rows.to_dict("records"))
    body = "".join(f"<tr>{own}</tr>" for own in cells)
    return f"<table><thead><tr>{head}</tr></thead>{body}</table>"


def line_chart(x: Any, y: Any, titles: tuple[str, str], are_shares: bool, diagonal: bool) -> str:
    """Return a chart of y against x. With a `diagonal`, both axes have the same range."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    x_ticks = np.linspace(0, 1, 5) if are_shares else ticks(min(*x, *y), max(*x, *y))
    y_ticks = x_ticks if diagonal else ticks(min(*y, 0.96), 1)
    left, right, bottom, top = _LEFT, _WIDTH - _MARGIN, _HEIGHT - _BELOW, _MARGIN // 2

    def placed(values: np.ndarray, axis: np.ndarray, ends: tuple[int, int]) -> np.ndarray:
        return np.interp(values, axis[[0, -1]], ends)

    def label(value: float) -> str:
        return f"{value:.0%}" if are_shares else plain(value, x_ticks[1] - x_ticks[0])

    across, up = placed(x, x_ticks, (left, right)), placed(y, y_ticks, (bottom, top))
    parts = [
        f'<text x="{at:.0f}" y="{bottom + 17}" text-anchor="middle">{label(value)}</text>'
        for value, at in zip(x_ticks, placed(x_ticks, x_ticks, (left, right)), strict=True)
    ]
    for value, height in zip(y_ticks, placed(y_ticks, y_ticks, (bottom, top)), strict=True):
        parts += [
            f'<path d="M{left} {height:.0f}H{right}" stroke="#8884"/>',
            f'<text x="{left - 6}" y="{height + 4:.0f}" text-anchor="end">{label(value)}</text>',
        ]
    if diagonal:
        corners = f"M{left} {bottom}L{right} {top}"
        parts.append(f'<path d="{corners}" stroke="#888" stroke-dasharray="4"/>')
        circle = '<circle cx="{:.1f}" cy="{:.1f}" r="3.5" fill="#1e82ff"/>'
        parts += map(circle.format, across, up)
    points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(across, up, strict=True))
    horizontal, vertical = map(escape, titles)
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{vertical} by {horizontal}">'
        f"{''.join(parts)}"
        f'<polyline points="{points}" fill="none" stroke="#1e82ff" stroke-width="2"/>'
        f'<text x="{(left + right) / 2}" y="{_HEIGHT - 6}" text-anchor="middle">{horizontal}</text>'
        f'<text transform="translate(12 {(top + bottom) / 2}) rotate(-90)" text-anchor="middle">'
        f"{vertical}</text></svg>"
    )

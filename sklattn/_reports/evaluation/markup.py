"""The pieces of a report as HTML. Every text that they are given stays text."""

from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from sklattn._reports.highlight import printable

STYLE = """<style>
.sklattn-report { font: 15px/1.5 system-ui, sans-serif; max-width: 52em; overflow-wrap: anywhere }
.sklattn-report h2 { margin: 1.8em 0 .3em; font-size: 1.25em }
.sklattn-report h3 { margin: 1.2em 0 .4em; font-size: 1em }
.sklattn-report .rows { max-height: 28em; overflow: auto }
.sklattn-report table { border-collapse: collapse; border: 0; overflow-wrap: normal }
.sklattn-report :is(th, td) { padding: .2em .7em; text-align: right; border: 0;
  border-bottom: 1px solid #8884 }
.sklattn-report :is(th, td):is(:first-child, .text) { text-align: left }
.sklattn-report svg { width: 100%; max-width: 30em; font-size: 12px; fill: currentColor }
</style>"""
_WIDTH, _HEIGHT, _LEFT, _BELOW, _MARGIN = 440, 300, 62, 44, 16


def tag(name: str, text: Any, style: str = "") -> str:
    """Return an element that holds `text`, and has the class `style` if one is given."""
    opening = f'{name} class="{style}"' if style else name
    return f"<{opening}>{escape(printable(str(text)))}</{name}>"


def section(title: str, explanation: str, *content: str) -> str:
    """Return a heading, a paragraph, and then the `content`, which is HTML."""
    return "\n".join([tag("h2", title), tag("p", explanation), *content])


def table(rows: pd.DataFrame, formats: Mapping[str, str]) -> str:
    """Return a table, with each column in its one of `formats` and a dash for a missing value."""

    def cell(column: str, value: Any) -> str:
        shown = "\u2013" if pd.isna(value) else format(value, formats.get(column, ""))
        return aligned("td", column, shown)

    def aligned(name: str, column: str, text: str) -> str:
        return tag(name, text) if is_numeric_dtype(rows[column]) else tag(name, text, "text")

    head = "".join(aligned("th", column, column[0].upper() + column[1:]) for column in rows)
    body = "".join(
        f"<tr>{''.join(cell(*item) for item in row.items())}</tr>"
        for row in rows.to_dict("records")
    )
    return f'<div class="rows" tabindex="0"><table><tr>{head}</tr>{body}</table></div>'


def line_chart(
    x: Any, y: Any, titles: tuple[str, str], number_format: str = ".0%", diagonal: bool = False
) -> str:
    """Return a chart of y against x. With a `diagonal`, both axes have the same range."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    if number_format.endswith("%"):
        lowest = 0.0 if diagonal else min(np.floor(y.min() * 25) / 25, 0.96)
        x_range, y_range = (0.0, 1.0), (lowest, 1.0)
    else:
        low, high = min(x.min(), y.min()), max(x.max(), y.max())
        x_range = y_range = (low, high if high > low else low + 1)
    left, right, bottom, top = _LEFT, _WIDTH - _MARGIN, _HEIGHT - _BELOW, _MARGIN
    across, up = np.interp(x, x_range, (left, right)), np.interp(y, y_range, (bottom, top))
    parts = []
    for share in np.linspace(0, 1, 5):
        at, height = left + share * (right - left), bottom + share * (top - bottom)
        below, beside = (format(a + share * (b - a), number_format) for a, b in (x_range, y_range))
        parts += [
            f'<path d="M{left} {height:.0f}H{right}" stroke="#8884"/>',
            f'<text x="{at:.0f}" y="{bottom + 17}" text-anchor="middle">{below}</text>',
            f'<text x="{left - 6}" y="{height + 4:.0f}" text-anchor="end">{beside}</text>',
        ]
    if diagonal:
        parts.append(
            f'<path d="M{left} {bottom}L{right} {top}" stroke="#888" stroke-dasharray="4"/>'
        )
        parts += [
            f'<circle cx="{a:.1f}" cy="{b:.1f}" r="3.5" fill="#1e82ff"/>'
            for a, b in zip(across, up, strict=True)
        ]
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

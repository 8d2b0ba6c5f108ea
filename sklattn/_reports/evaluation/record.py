"""What the command has noted of a model: when it learned, from which files, and how it scored."""

import datetime
from typing import Any


def about(model: Any, name: str, file: str | None) -> list[str]:
    """Return the lines for the head of a report on the rows of a `file`, or on others."""
    first = f"The model {name}, checked on {datetime.date.today()}"
    if file:
        first += f" with {file}. Rows have the numbers that they have in that file."
    else:
        first += ". Rows are named by the table's index, or are counted from 0."
    return [first, *record_in_words(model)]


def record_in_words(model: Any) -> list[str]:
    """Return a sentence for each time that the command has trained or updated `model`."""
    lines = []
    for entry in getattr(getattr(model, "estimator_", model), "record_", ()):
        line = f"{entry['action'].capitalize()} on {entry['date']}"
        if entry["files"]:
            line += f" with {entry['rows']:,} labelled rows of {', '.join(entry['files'])}"
        if score := entry["score"]:
            rows = f"rows of {entry['checked']}" if entry["checked"] else "held-out rows"
            line += f". Its {score['metric']} was {score['value']:.3f} on {score['rows']:,} {rows}"
        lines.append(line + ".")
    return lines

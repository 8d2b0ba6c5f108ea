"""What the command has noted of a model: when it learned, from which files, and how it scored."""

from typing import Any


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

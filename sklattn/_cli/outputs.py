"""Where a command may write, and how it tells the user what to do next."""

import contextlib
import io
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sklattn._io.folder import MANIFEST
from sklattn._reports.highlight import printable
from sklattn._tables.columns import has_all
from sklattn._tables.source import Source
from sklattn._tables.writing import writer_for


def prepare_file(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse an `output` that is a folder or one of the `inputs`, before any work is done."""
    if output.is_dir():
        raise IsADirectoryError(f"{output} is a folder. Name a file to write.")
    for path in inputs:
        own = [path / MANIFEST, *path.glob("*.safetensors")] if path.is_dir() else [path]
        if output.exists() and any(file.exists() and output.samefile(file) for file in own):
            raise ValueError(f"{output} is an input, and would be lost. Name another output.")
    output.parent.mkdir(parents=True, exist_ok=True)


def prepare_table(output: Path, inputs: Iterable[Path]) -> None:
    """Do the same for a file of rows, whose name must also give a format."""
    writer_for(output)
    prepare_file(output, inputs)


def with_columns(table: pd.DataFrame, added: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Return `table`, which is from `source`, followed by the `added` columns."""
    if taken := [name for name in added if has_all(table.columns, [name])]:
        raise ValueError(f"{source} has a column {taken[0]!r} already. Rename or remove it.")
    return pd.concat([table, added.set_axis(table.index)], axis=1)


def say(text: str) -> None:
    """Print `text`, which may hold a user's, without anything that a terminal would obey."""
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "replace").decode(encoding), flush=True)


def without_plan() -> Any:
    """Return a context for a fit. Its progress bars go elsewhere, and still show."""
    return contextlib.redirect_stdout(io.StringIO())


def say_next(purpose: str, arguments: Sequence[Any]) -> None:
    say(f"{purpose}:\n  sklattn {' '.join(map(_quoted, map(str, arguments)))}")


def _quoted(argument: str) -> str:
    """cmd.exe reads only double quotes. Inside those, other shells still obey some signs."""
    if re.fullmatch(r"[\w./:@+-]+", argument):
        return argument
    if sys.platform == "win32" or not re.search(r'["$`\\!]', argument):
        return f'"{argument}"'
    return shlex.quote(argument)

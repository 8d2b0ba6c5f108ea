"""Text to work on: your own files, or real text that needs no download."""

import ast
import os
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from sklattn._tables import reading
from sklattn._tables.source import Source

__all__ = ["load_docstrings", "read_table"]

_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
#: A shorter body says too little to write a summary from.
_MIN_BODY_WORDS = 10


def read_table(
    path: str | os.PathLike[str],
    columns: Sequence[str],
    *,
    sheet: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Return some columns of a CSV, Excel, Parquet or JSON file, as the command reads them.

    It finds the separator and a header below a title, and leaves empty rows out. A file that could
    be misread gets a ``ValueError`` that names the line.

    Parameters
    ----------
    path : path
        The file. Its name gives its format.
    columns : sequence of str
        The columns' names, in any letter case. ``fields.text`` names a field of a nested object.
    sheet : str, default=None
        A workbook's sheet, if several have those columns.
    encoding : str, default="utf-8"
        That of a CSV or JSON file, such as ``"cp1252"``. It is never guessed.

    Returns
    -------
    DataFrame
        The values as they were saved, so those of a CSV file are strings. A spreadsheet's
        error, such as ``#N/A``, is an empty string.
    """
    names = [columns] if isinstance(columns, str) else columns
    source = Source(Path(path).expanduser(), sheet, encoding)
    return reading.read_table(source, names).reset_index(drop=True)


def load_docstrings(
    packages: Sequence[str] = ("sklearn", "scipy", "numpy", "pandas", "keras"),
) -> pd.DataFrame:
    """Return the docstrings of installed packages, read from source without importing them.

    Parameters
    ----------
    packages : sequence of str
        The names under which the packages are imported.

    Returns
    -------
    DataFrame
        ``text`` (a docstring's body), ``title`` (its summary) and ``label`` (its
        package), in the order of the packages and their files. No text and no title
        occurs twice. The rows depend on the installed versions.
    """
    names = [packages] if isinstance(packages, str) else packages
    rows = [row for package in names for row in _read_package(package)]
    frame = pd.DataFrame(rows, columns=["text", "title", "label"])
    return frame.drop_duplicates("text").drop_duplicates("title", ignore_index=True)


@cache
def _read_package(package: str) -> tuple[tuple[str, str, str], ...]:
    found = find_spec(package)
    if found is None or not found.submodule_search_locations:
        raise ValueError(f"{package!r} is not an installed package. Use the name that imports it.")
    root = Path(found.submodule_search_locations[0])
    rows = []
    for path in sorted(root.rglob("*.py")):
        if "tests" in path.relative_to(root).parts:
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # old escapes in other people's strings
            tree = ast.parse(path.read_bytes())
        for docstring in _docstrings(tree):
            summary, _, body = docstring.partition("\n\n")
            if "\n" not in summary and len(body.split()) >= _MIN_BODY_WORDS:
                rows.append((body.strip(), summary.strip(), package))
    return tuple(rows)


def _docstrings(node: ast.AST) -> Iterator[str]:
    if isinstance(node, _DOCUMENTED):
        yield ast.get_docstring(node) or ""
    for child in getattr(node, "body", ()):
        yield from _docstrings(child)

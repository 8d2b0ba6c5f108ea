"""Read JSON and Parquet, whose rows have names for their values, and may hold further objects."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from sklattn._tables.columns import has_all, key, missing_columns
from sklattn._tables.header import Row
from sklattn._tables.source import Source

PARQUET, JSON_LINES = (".parquet", ".pq"), (".jsonl", ".ndjson")
_EXAMPLE = '{"text": "Hello"}'


def read_json(
    source: Source, wanted: Sequence[str], optional: Sequence[str]
) -> tuple[list[str], Iterator[Row]]:
    """Return the names and the rows. An inner field that is asked for becomes a further column.

    pandas would round long ids that have a gap, and give each part its own columns.
    """
    asked = [name for name in dict.fromkeys([*wanted, *optional]) if "." in name]
    outer: dict[str, None] = {}
    inner: dict[str, None] = {}
    for _, record in _objects(source, wanted):
        outer.update(dict.fromkeys(record))
        inner.update({name: None for name in asked if _field(record, name) is not None})
    fields = [name for name in inner if not has_all(list(outer), [name])]
    if not has_all([*outer, *fields], wanted):
        first = next(_objects(source, wanted), (0, {}))[1]
        raise missing_columns(source, [list(outer | dict.fromkeys(_paths(first)))], wanted)
    return [*outer, *fields], (
        (number, [*map(record.get, outer), *(_field(record, name) for name in fields)])
        for number, record in _objects(source, wanted)
    )


def _objects(source: Source, wanted: Sequence[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object with its line, or with its place in a file that is one value."""
    with source.lines() as lines:
        first = next(filter(str.strip, lines), "")
        has_lines = isinstance(_parsed(first), dict) and any(map(str.strip, lines))
    with source.lines() as lines:
        if source.format == ".json" and first and not has_lines:
            records: Any = enumerate(_rows_of(source, "".join(lines), wanted), 1)
            problem = "row {}: this is no object, such as {}."
        else:
            records = ((n, _parsed(line)) for n, line in enumerate(lines, 1) if line.strip())
            problem = (
                "line {}: this is not JSON Lines, which has one whole object on each line, such "
                "as {}. A .json file may also be one list of those."
            )
        for number, record in records:
            if not isinstance(record, dict):
                raise ValueError(f"{source}, {problem.format(number, _EXAMPLE)}")
            yield number, record


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _rows_of(source: Source, text: str, wanted: Sequence[str]) -> list[Any]:
    """Return the rows of a list, or of a table in any layout that ``DataFrame.to_json`` names."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source} is not JSON: {error}") from None
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(rows := value.get("data"), list) and "schema" in value:
        return rows
    if isinstance(rows, list) and isinstance(names := value.get("columns"), list):
        return [isinstance(row, list) and dict(zip(names, row, strict=False)) for row in rows]
    parts = list(value.values())
    if all(isinstance(own, list) for own in parts):  # a list for each column
        parts = [dict(enumerate(own)) for own in parts]
    if not (
        parts and all(isinstance(own, dict) and own.keys() == parts[0].keys() for own in parts)
    ):
        return [value]
    by_column = [dict(zip(value, (own[row] for own in parts), strict=True)) for row in parts[0]]
    # The wanted names tell the layouts apart. If none has them, the error lists the default's.
    for rows in (by_column, parts, [value]):
        if all(any(_field(row, name) is not None for row in rows) for name in wanted):
            return rows
    return by_column


def _field(value: Any, name: str) -> Any:
    """Return what a `name` such as fields.text stands for in an object, or None."""
    for own, inner in value.items() if isinstance(value, dict) else ():
        if key(own) == key(name):
            return inner
        if key(name).startswith(start := f"{key(own)}."):
            return _field(inner, key(name).removeprefix(start))
    return None


def _paths(record: dict[str, Any]) -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from (f"{name}.{path}" for path in _paths(value))
        else:
            yield name


def import_parquet() -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise ImportError("Parquet needs pyarrow, which is in sklattn's extra 'cli'.") from error
    return pyarrow.parquet


def read_parquet(
    source: Source, wanted: Sequence[str], optional: Sequence[str], n_rows: int
) -> Iterator[pd.DataFrame]:
    """Yield parts that keep their types, with inner fields as `read_json` gives them."""
    parquet, n_read = import_parquet(), 0
    import pyarrow

    try:
        with parquet.ParquetFile(source.path, buffer_size=2**20, pre_buffer=False) as file:
            outer, inner = file.schema_arrow.names, _flat(file.schema_arrow.empty_table())
            asked = {key(name) for name in (*wanted, *optional)} - set(map(key, outer))
            fields = [name for name in inner.column_names if key(name) in asked]
            if not has_all([*outer, *fields], wanted):
                raise missing_columns(source, [inner.column_names], wanted)
            for batch in file.iter_batches(n_rows):
                table = pyarrow.Table.from_batches([batch])
                columns = [*table.columns, *(_flat(table)[name] for name in fields)]
                part = pd.DataFrame(dict(enumerate(map(_for_pandas, columns))))
                part.columns, part.index = [*outer, *fields], part.index + n_read + 1
                n_read += len(part)
                yield part
    except OverflowError:
        raise ValueError(f"{source} has a date outside the years 1 to 9999. Empty it.") from None
    except pyarrow.ArrowException as error:
        raise ValueError(f"{source} cannot be read as Parquet: {error}") from None


def _for_pandas(column: Any) -> Any:
    import pyarrow.compute

    if str(column.type) in ("string_view", "binary_view"):  # whose rows Arrow cannot pick
        column = column.cast(f"large_{str(column.type).removesuffix('_view')}")
    if pyarrow.types.is_date(column.type) or pyarrow.types.is_timestamp(column.type):
        pyarrow.compute.min_max(column).as_py()  # which overflows where a later step would
    return pd.arrays.ArrowExtensionArray(column)


def _flat(table: Any) -> Any:
    while (flatter := table.flatten()).column_names != table.column_names:
        table = flatter
    return table

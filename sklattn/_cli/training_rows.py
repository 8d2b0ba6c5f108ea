"""The rows that ``train`` learns from."""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sklattn._cli import values
from sklattn._cli.outputs import say
from sklattn._data.near_copies import near_copies_in
from sklattn._data.split import split_rows, split_traffic
from sklattn._tables.columns import key, select
from sklattn._tables.reading import read_parts, read_table
from sklattn._tables.source import Source

_DESCRIPTION = "description"


@dataclass(frozen=True)
class HeldOut:
    """Labelled rows, their groups of near copies, and which have a copy among the training rows."""

    X: pd.DataFrame
    y: pd.Series
    groups: np.ndarray
    is_trained: np.ndarray


@dataclass(frozen=True)
class TrainingRows:
    """The files' rows, whose y may be missing, and a row for each described class."""

    X: pd.DataFrame
    y: pd.Series
    #: The description of each class, by its name.
    descriptions: pd.Series

    @classmethod
    def read(cls, args: Namespace, target: str) -> TrainingRows:
        """Read the files of the command, in which the column `target` holds y."""
        columns = [*args.text, *args.side]
        if len(set(map(key, [*columns, target]))) <= len(columns):
            raise ValueError("A column is named twice. Use each as text, side or answer, not both.")
        sources = [values.source_of(args, path) for path in args.files]
        tables = [read_table(source, columns, [target]) for source in sources]
        if not (args.descriptions or any(target in table for table in tables)):
            next(read_parts(sources[0], [*columns, target]))  # names its columns
        read = (
            values.numbers if args.number else values.titles if args.title else values.typed_labels
        )
        inputs, answers = [], []
        for source, table in zip(sources, tables, strict=True):
            if target not in table:
                say(f"{source} has no column {target!r}, so its rows are unlabelled.")
                table[target] = ""
            inputs.append(values.features(table[columns], source, args.side))
            answers.append(read(table[target], source))
        X, y = (
            pd.concat(inputs, keys=list(map(str, sources))),
            pd.concat(answers, ignore_index=True),
        )
        values.require_readable(X, args.side)
        X, descriptions = X.reset_index(drop=True), pd.Series()
        if args.descriptions:
            descriptions = _read_descriptions(Source(args.descriptions, encoding=args.encoding))
        if not (args.number or args.title):
            y = values.labels(y, descriptions.index)
        has_input = (X != "").any(axis=1)
        if not has_input.any():
            raise ValueError(f"The columns {columns} are empty. Name those that hold the text.")
        return cls(X[has_input], y[has_input].rename(target), descriptions)

    def split(self, share: float, args: Namespace) -> tuple[TrainingRows, HeldOut]:
        """Return the rows to train on, and that `share` of the labelled ones.

        Unlabelled copies of a held-out text are in neither, as a student would learn their answers.
        """
        groups, random = near_copies_in(self.X), np.random.default_rng(args.seed)
        labelled = np.flatnonzero(self.y.notna())
        if args.precision:
            rest, held = split_traffic(groups[labelled], share, random)
        else:
            strata = pd.factorize(self.y.dropna())[0] * (not (args.number or args.title))
            rest, held = split_rows(groups[labelled], strata, share, random)
        rest, held = labelled[rest], labelled[held]
        is_trained = np.isin(groups[held], groups[rest])
        is_kept = ~np.isin(groups, groups[held][~is_trained])
        is_kept[held] = False
        return (
            TrainingRows(self.X[is_kept], self.y[is_kept], self.descriptions),
            HeldOut(self.X.iloc[held], self.y.iloc[held], groups[held], is_trained),
        )

    def labelled(self) -> tuple[pd.DataFrame, pd.Series]:
        """Return X and y of the rows that have an answer, after those of the descriptions."""
        X, y = self.X[self.y.notna()], self.y.dropna()
        if not len(self.descriptions):
            return X, y
        described = pd.DataFrame({X.columns[0]: self.descriptions.to_numpy()}, dtype=object)
        described = described.reindex(columns=X.columns, fill_value="").astype(object)
        answers = [*self.descriptions.index, *y]
        return pd.concat([described, X]), pd.Series(answers, dtype=object, name=y.name)

    def unlabelled(self) -> pd.DataFrame:
        """Return X of the others."""
        return self.X[self.y.isna()]


def _read_descriptions(source: Source) -> pd.Series:
    """Read a column of descriptions, and the first other one as the names of the classes."""
    table = _from_json(source) if source.format == ".json" else None
    if table is None:
        table = pd.concat(read_parts(source, [_DESCRIPTION]))
    others = [name for name in table if key(name) not in ("", _DESCRIPTION)]
    named = [name for name in others if key(name) in ("label", "name", "class", "category")]
    if len(others) != 1 and len(named) != 1:
        raise ValueError(
            f"{source} needs a column 'label' beside 'description', and has {list(table.columns)}."
        )
    table = select(table, [(named or others)[0], _DESCRIPTION], source)
    names = values.labels(values.typed_labels(table.iloc[:, 0], source))
    if names.isna().any():
        raise ValueError(f"{source}, row {names.isna().idxmax()}: it has no name.")
    descriptions = values.texts(table[_DESCRIPTION], source)
    return descriptions.where(descriptions != "", names).set_axis(names)


def _from_json(source: Source) -> pd.DataFrame | None:
    """Read one object of names and descriptions. Return None for a list of rows."""
    with source.lines() as lines:
        text = "".join(lines)
    try:
        by_name = json.loads(text)
    except ValueError as error:
        raise ValueError(f"{source} is not JSON: {error}") from None
    if isinstance(by_name, list):
        return None
    if not (isinstance(by_name, dict) and all(isinstance(v, str) for v in by_name.values())):
        raise ValueError(f'{source} must describe each class, as in {{"pin": "a forgotten PIN"}}.')
    return pd.DataFrame(by_name.items(), range(1, len(by_name) + 1), ["label", _DESCRIPTION])

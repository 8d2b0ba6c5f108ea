"""The rows that ``train`` learns from."""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sklattn._cli import values
from sklattn._cli.outputs import say
from sklattn._data.near_copies import near_copies_in
from sklattn._data.split import split_rows, split_traffic
from sklattn._tables.columns import key, select
from sklattn._tables.reading import read_parts, read_table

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
        tables = []
        for path in args.files:
            table = read_table(path, columns, [target], args.sheet)
            if target in table and args.number:
                table[target] = values.numbers(table[target], path)
            tables.append(table.astype(object))
        table = pd.concat(tables, ignore_index=True)
        if target not in table and not args.descriptions:
            next(read_parts(args.files[0], [*columns, target], args.sheet))  # names its columns
        for path, own in zip(args.files, tables, strict=True):
            if target not in own:
                say(f"{path} has no column {target!r}, so its rows are unlabelled.")
        table = table.reindex(columns=[*columns, target])
        descriptions = _read_descriptions(args.descriptions) if args.descriptions else pd.Series()
        if args.number:
            y = table[target].astype(float)
        elif args.title:
            y = values.titles(table[target])
        else:
            y = values.labels(table[target], descriptions.index)
        X = values.features(table[columns], args.side)
        has_input = (X != "").any(axis=1)
        if not has_input.any():
            raise ValueError(f"The columns {columns} are empty. Name those that hold the text.")
        return cls(X[has_input], y[has_input], descriptions)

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
        return pd.concat([described, X]), pd.Series([*self.descriptions.index, *y], dtype=object)

    def unlabelled(self) -> pd.DataFrame:
        """Return X of the others."""
        return self.X[self.y.isna()]


def _read_descriptions(path: Path) -> pd.Series:
    """Read a column of descriptions, and the first other one as the names of the classes."""
    if path.suffix.lower() == ".json":
        table = _from_json(path)
    else:
        table = pd.concat(read_parts(path, [_DESCRIPTION]))
    others = [name for name in table if key(name) not in ("", _DESCRIPTION)]
    named = [name for name in others if key(name) in ("label", "name", "class", "category")]
    if len(others) != 1 and len(named) != 1:
        raise ValueError(
            f"{path} needs a column 'label' beside 'description', and has {list(table.columns)}."
        )
    table = select(table, [(named or others)[0], _DESCRIPTION], path)
    names, descriptions = values.labels(table.iloc[:, 0]), values.texts(table[_DESCRIPTION])
    if names.isna().any():
        raise ValueError(f"{path}, row {names.isna().idxmax()} below the header: it has no name.")
    return descriptions.where(descriptions != "", names).set_axis(names)


def _from_json(path: Path) -> pd.DataFrame:
    try:
        by_name = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    if not (isinstance(by_name, dict) and all(isinstance(v, str) for v in by_name.values())):
        raise ValueError(f'{path} must describe each class, as in {{"pin": "a forgotten PIN"}}.')
    return pd.DataFrame(by_name.items(), columns=["label", _DESCRIPTION])

"""The rows that ``train`` and ``update`` learn from, and those that check the result."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from sklattn._cli import tags, values
from sklattn._cli.descriptions import read_descriptions, require_listed
from sklattn._cli.outputs import say
from sklattn._data.near_copies import are_frequent, near_copies_in
from sklattn._data.split import split_rows, split_traffic
from sklattn._estimators.selective import new_rows
from sklattn._tables.columns import key
from sklattn._tables.reading import read_parts, read_table
from sklattn._tables.source import Source

#: ``suggest`` adds this column, so a file that has it is no random sample.
GUESS = "guess"


@dataclass(frozen=True)
class Layout:
    """The columns of X, of which some are `side` ones, and the column of y with its `kind`."""

    columns: list[str]
    side: list[str]
    target: str
    kind: Literal["label", "tags", "number", "title"]

    def answers(self, column: pd.Series, source: Source, known: Sequence[Any] = ()) -> pd.Series:
        """Return y as it is typed. Tags are a tuple for each row."""
        if self.kind == "tags":
            return tags.typed_tags(column, source, known)
        read = {"label": values.typed_labels, "number": values.numbers, "title": values.titles}
        return read[self.kind](column, source)

    def spelled(self, y: pd.Series, known: Sequence[Any]) -> pd.Series:
        """Return y with each label or tag in its `known` spelling, or else its commonest."""
        spell = {"label": values.labels, "tags": tags.in_one_spelling}.get(self.kind)
        return spell(y, known) if spell else y


@dataclass(frozen=True)
class HeldOut:
    """Labelled rows, their groups of near copies, and which have a copy among the training rows."""

    X: pd.DataFrame
    y: pd.Series
    groups: np.ndarray
    is_trained: np.ndarray

    def new(self) -> "HeldOut":
        """Return the rows that count for a score."""
        rows = new_rows(self.is_trained)
        X, y = self.X.iloc[rows], self.y.iloc[rows]
        return HeldOut(X, y, self.groups[rows], self.is_trained[rows])

    def in_words(self, kind: str) -> str:
        """Return how a sentence on the score of that `kind` of rows starts."""
        n_trained = int(self.is_trained.sum())
        note = f" (the model was trained on {n_trained:,} more)" if n_trained else ""
        return f"On {len(self.y) - n_trained:,} {kind} rows{note}"


@dataclass(frozen=True)
class TrainingRows:
    """The files' rows, whose y may be missing, and a row for each described class."""

    layout: Layout
    X: pd.DataFrame
    y: pd.Series
    is_suggested: np.ndarray
    #: The description of each class, by its name.
    descriptions: pd.Series
    #: How many answers a later file has replaced.
    n_corrected: int = 0

    @classmethod
    def read(
        cls,
        args: Namespace,
        paths: Sequence[Path],
        layout: Layout,
        known: Sequence[Any] = (),
        listed: Path | None = None,
    ) -> "TrainingRows":
        """Read `paths`. With a file of `listed` classes, no other label is taken."""
        columns, target = layout.columns, layout.target
        if len(set(map(key, [*columns, target]))) <= len(columns):
            raise ValueError("A column is named twice. Use each as text, side or answer, not both.")
        sources = [values.source_of(args, path) for path in paths]
        optional = [target, *({GUESS} - set(map(key, [*columns, target])))]
        tables = [read_table(source, columns, optional) for source in sources]
        if not (listed or any(target in table for table in tables)):
            next(read_parts(sources[0], [*columns, target]))  # names its columns
        has_lists = any(target in table and tags.has_lists(table[target]) for table in tables)
        if layout.kind == "label" and has_lists and not len(known):
            layout = replace(layout, kind="tags")
        descriptions = pd.Series(dtype=object)
        if listed:
            descriptions = read_descriptions(Source(listed, encoding=args.encoding), target)
            descriptions.index = pd.Index(values.labels(descriptions.index.to_series(), known))
        known, inputs, answers = [*descriptions.index, *known], [], []
        for source, table in zip(sources, tables, strict=True):
            if target not in table:
                say(f"{source} has no column {target!r}, so its rows are unlabelled.")
                table[target] = ""
            inputs.append(values.features(table[columns], source, layout.side))
            answers.append(layout.answers(table[target], source, known))
        X, y = (pd.concat(own, keys=list(map(str, sources))) for own in (inputs, answers))
        values.require_readable(X, layout.side)
        if not (has_input := (X != "").any(axis=1).to_numpy()).any():
            raise ValueError(f"The columns {columns} are empty. Name those that hold the text.")
        X, y = X[has_input], layout.spelled(y, known)[has_input].rename(target)
        if listed:
            require_listed(y.explode(), descriptions.index, Source(listed))
        has_guesses = [GUESS in optional and GUESS in table for table in tables]
        is_suggested = np.repeat(has_guesses, list(map(len, tables)))
        files = np.repeat(np.arange(len(tables)), list(map(len, tables)))[has_input]
        X, y = X.reset_index(drop=True), y.reset_index(drop=True)
        if corrections := _corrections(X, y, files):
            say(f"Replaced {len(corrections):,} values of {target!r} by those of a later file.")
            corrected = [corrections.get(row, own) for row, own in y.items()]
            y = pd.Series(corrected, None, y.dtype, target)
        return cls(layout, X, y, is_suggested[has_input], descriptions, len(corrections))

    def __getitem__(self, kept: np.ndarray) -> "TrainingRows":
        return replace(self, X=self.X[kept], y=self.y[kept], is_suggested=self.is_suggested[kept])

    @property
    def may_be_held(self) -> np.ndarray:
        """Suggested rows are harder than most, so they would make a score too low."""
        return self.y.notna().to_numpy() & ~self.is_suggested

    def split(self, share: float, args: Namespace) -> "tuple[TrainingRows, HeldOut]":
        """Return the rows to train on, and that `share` of those that may be held out.

        Unlabelled copies of a held-out text are in neither, as a student would learn their answers.
        """
        groups, random = near_copies_in(self.X), np.random.default_rng(args.seed)
        pool = np.flatnonzero(self.may_be_held)
        if args.precision:
            held = pool[split_traffic(groups[pool], share, random)[1]]
        else:
            strata = pd.factorize(self.y.iloc[pool])[0] * (self.layout.kind == "label")
            held = pool[split_rows(groups[pool], strata, share, random)[1]]
        rest = np.setdiff1d(np.flatnonzero(self.y.notna()), held)
        is_trained = np.isin(groups[held], groups[rest])
        is_kept = ~np.isin(groups, groups[held][~is_trained])
        is_kept[held] = False
        X, y = self.X.iloc[held], self.y.iloc[held]
        return self[is_kept], HeldOut(X, y, groups[held], is_trained)

    def without(self, checked: "TrainingRows") -> "tuple[TrainingRows, HeldOut]":
        """Return these rows less the copies of `checked` ones, and those as held-out rows.

        A text that is frequent here stays, as the model needs it, and is then no evidence.
        """
        groups = near_copies_in(pd.concat([self.X, checked.X]))
        own, theirs = groups[: len(self.X)], groups[len(self.X) :]
        is_kept = ~np.isin(own, theirs)
        if len(own):  # more of them than the checked rows themselves could account for
            sizes, n_checked = (np.bincount(part, minlength=len(groups)) for part in (own, theirs))
            is_kept |= are_frequent(own) & (sizes > n_checked + 1)[own]
        if n_copies := int(np.sum(~is_kept)):
            say(f"{n_copies:,} rows are left out, as they are copies of checked ones.")
        return self[is_kept], HeldOut(checked.X, checked.y, theirs, np.isin(theirs, own[is_kept]))

    @property
    def classes(self) -> list[Any]:
        """Each label or tag that occurs or is described."""
        return list(dict.fromkeys([*self.descriptions.index, *self.y.dropna().explode().dropna()]))

    def labelled(self, known: Sequence[str] = ()) -> tuple[pd.DataFrame, Any]:
        """Return X and y of the rows that have an answer, after those of the descriptions."""
        X, y, has_tags = self.X[self.y.notna()], self.y.dropna(), self.layout.kind == "tags"
        if len(self.descriptions):
            described = pd.DataFrame({X.columns[0]: self.descriptions.to_numpy()}, dtype=object)
            described = described.reindex(columns=X.columns, fill_value="").astype(object)
            names = [(name,) if has_tags else name for name in self.descriptions.index]
            X, y = pd.concat([described, X]), pd.Series([*names, *y], dtype=object, name=y.name)
        return X, tags.indicators(y, known) if has_tags else y

    def unlabelled(self) -> pd.DataFrame:
        return self.X[self.y.isna()]


def _corrections(X: pd.DataFrame, y: pd.Series, files: np.ndarray) -> dict[int, Any]:
    """Return, by row, the answers of the last file that has the same X, where it disagrees."""
    if not files.any():
        return {}
    last: dict[tuple[str, ...], tuple[int, list[Any]]] = {}
    found, cells, answers = {}, X.to_numpy(), y.tolist()
    for row in np.flatnonzero(y.notna())[::-1].tolist():
        own = set(answers[row]) if isinstance(answers[row], tuple) else answers[row]
        file, given = last.setdefault(tuple(map(key, cells[row])), (files[row], []))
        if file == files[row]:
            given.append(own)
        elif own not in given:
            found[row] = tuple(sorted(given[0])) if isinstance(own, set) else given[0]
    return found


def read_checked(args: Namespace, layout: Layout, known: Sequence[Any]) -> TrainingRows:
    """Read ``--checked``. Its rows may have any label, and those without one are left out."""
    rows = TrainingRows.read(args, [args.checked], layout, known)
    if rows.is_suggested.any():
        raise ValueError(
            f"{args.checked} has a column {GUESS!r}, as suggested rows do. Those are no random "
            "sample, so give them as training rows. Otherwise remove that column."
        )
    if rows.y.count() < 2:
        raise ValueError(f"The column {layout.target!r} of {args.checked} is empty. Fill it in.")
    return rows[rows.y.notna().to_numpy()]

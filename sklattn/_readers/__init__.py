"""Word readers: each turns words into the vectors that the RNN reads."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sklattn._readers.base import WordReader
from sklattn._readers.encoder import EncoderReader
from sklattn._readers.table import Table
from sklattn._spec import Spec

#: A fit takes the first that suits its parameters.
READERS: list[type[WordReader]] = [EncoderReader, Table]


def choose_reader(parameters: Mapping[str, Any]) -> type[WordReader]:
    """Return the word reader for an estimator's parameters."""
    return next(reader for reader in READERS if reader.suits(parameters))


def reader_named(kind: str) -> type[WordReader]:
    """Return the word reader whose spec is of that `kind`."""
    return {reader.spec_type.kind: reader for reader in READERS}[kind]


def spec_to_plain(spec: Spec) -> dict[str, Any]:
    """Return `spec` as built-in types."""
    return {"reader": spec.reader.kind} | spec.flat()


def spec_from_plain(values: Mapping[str, Any]) -> Spec:
    """Undo `spec_to_plain`. Format 1 names no reader, as it had only the table."""
    return Spec.from_flat(values, reader_named(values.get("reader", "table")).spec_type)

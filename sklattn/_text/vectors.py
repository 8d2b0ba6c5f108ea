"""Pretrained word vectors: files, mappings and hub models."""

from __future__ import annotations

import gzip
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from sklattn._limits import MAX_VALUES
from sklattn._text.corpus import RESERVED
from sklattn._text.words import fold

_HUB = "hf://"
_MAX_PIECES = 6
_TOKEN_TABLES = ("word_embeddings.weight", "embed_tokens.weight", "wte.weight", "shared.weight")
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*(\d{1,12})[ \t]+(\d{1,12})\s*")
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1a]")


@dataclass(frozen=True)
class VectorIndex:
    """Finds the rows of a pretrained table that make up a word. Row 0 means none.

    `words` names the rows from 1 on; a hub model has a `tokenizer` (JSON) instead.
    """

    words: list[str]
    tokenizer: str | None = None

    def rows(self, words: list[str]) -> np.ndarray:
        """Return int32 rows of shape (len(words), pieces) for a corpus's words."""
        if self.tokenizer is None:
            rows = np.array([[self._row.get(word, 0)] for word in words], dtype=np.int32)
        else:
            rows = np.zeros((len(words), _MAX_PIECES), dtype=np.int32)
            tokenizer = _load_tokenizer(self.tokenizer)
            unknown = {tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
            for row, word in zip(rows, words, strict=True):
                # Byte-level tokenizers know a word's start by the space before it.
                pieces = tokenizer.encode(f" {word}", add_special_tokens=False).ids
                known = [piece + 1 for piece in pieces if piece not in unknown][:_MAX_PIECES]
                row[: len(known)] = known
        rows[: len(RESERVED)] = 0
        return rows

    def state(self) -> dict[str, Any]:
        """Return the arguments that make an equal index."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _row(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words, start=1)}


@dataclass(frozen=True)
class Vectors:
    """A pretrained table, whose row 0 is zero, and its index."""

    index: VectorIndex
    table: np.ndarray


def load_vectors(source: Any) -> Vectors:
    """Load what a user gave as ``embeddings``. Files and hub models are cached."""
    if isinstance(source, str) and source.startswith(_HUB):
        return _load_hub(source.removeprefix(_HUB))
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser().resolve()
        if not path.is_file():
            raise FileNotFoundError(
                f"embeddings={os.fspath(source)!r} is not a file. Give a GloVe, word2vec or "
                f"fastText file, a mapping, or a hub model as '{_HUB}owner/model'."
            )
        status = path.stat()
        return _load_file(path, status.st_mtime_ns, status.st_size)
    words = source.index_to_key if hasattr(source, "index_to_key") else source  # gensim
    return _collect("embeddings", ((f"word {w!r}", str(w), source[w]) for w in words))


def _collect(name: str, records: Iterable[tuple[str, str, Any]]) -> Vectors:
    """Check and stack ``(place, word, values)``. The first spelling of a word wins."""
    found: dict[str, np.ndarray] = {}
    width = 0
    for place, word, values in records:
        try:
            with np.errstate(over="ignore"):
                vector = np.array(values, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name}, {place}: a value is not a number ({error}).") from None
        width = width or vector.size
        if vector.shape != (width,) or not width:
            raise ValueError(
                f"{name}, {place}: expected a word and {width or 'its'} numbers, separated by "
                f"spaces, but found {vector.size} numbers. Is it ragged or truncated?"
            )
        if not np.isfinite(vector).all():
            raise ValueError(f"{name}, {place}: a value is NaN or infinite.")
        found.setdefault(fold(word), vector)
        if len(found) * width > MAX_VALUES:
            raise ValueError(f"{name} holds more than the limit of {MAX_VALUES:,} values.")
    if not found:
        raise ValueError(f"{name} holds no vectors.")
    table = np.stack([np.zeros(width, dtype=np.float32), *found.values()])
    return Vectors(VectorIndex(list(found)), table)


@lru_cache(maxsize=2)
def _load_file(path: Path, *_version: int) -> Vectors:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return _collect(path.name, _read_records(path.name, file))
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path.name} is truncated or is not gzip: {error}") from None


def _read_records(name: str, file: BufferedIOBase) -> Iterator[tuple[str, str, Any]]:
    """Yield the records of any format, and hold a file to what its header promises."""
    first = file.readline()
    header = _HEADER.fullmatch(first)
    if header is None:
        yield from _read_text(name, chain([first], file), first_line=1, width=0)
        return
    count, width = int(header[1]), int(header[2])
    if count * width > MAX_VALUES or width > MAX_VALUES:
        raise ValueError(f"{name}, line 1: the header is past the limit of {MAX_VALUES:,} values.")
    is_binary = _CONTROL_BYTES.search(file.read(4096)) or ".bin" in name.lower()[-7:]
    file.seek(len(first))
    records = _read_binary(name, file, width) if is_binary else _read_text(name, file, 2, width)
    n_read = 0
    for place, word, values in records:
        if len(values) != width:
            raise ValueError(
                f"{name}, {place}: the header promises {width} numbers, but there are "
                f"{len(values)}. Is it ragged or truncated?"
            )
        n_read += 1
        yield place, word, values
    if n_read < count:
        raise ValueError(
            f"{name} is truncated after line {n_read + 1}: its header promises {count} "
            f"vectors, but it holds {n_read}."
        )


def _read_text(
    name: str, lines: Iterable[bytes], first_line: int, width: int
) -> Iterator[tuple[str, str, Any]]:
    for number, line in enumerate(lines, start=first_line):
        place = f"line {number}"
        # Split as bytes: a no-break space may be part of a word, or all of it.
        fields = line.removeprefix(b"\xef\xbb\xbf").split()
        if not fields:
            continue
        width = width or len(fields) - 1
        # GloVe's largest file has words with spaces in them, such as "at name@domain.com".
        end = 1
        while len(fields) - end > width and not _is_number(fields[end]):
            end += 1
        yield place, _decode(name, place, b" ".join(fields[:end])), fields[end:]


def _read_binary(name: str, file: BufferedIOBase, width: int) -> Iterator[tuple[str, str, Any]]:
    number = 1
    while word := b"".join(iter(lambda: file.read(1).replace(b" ", b""), b"")).strip():
        number += 1
        place, data = f"line {number}", file.read(4 * width)
        yield place, _decode(name, place, word), np.frombuffer(data, "<f4", len(data) // 4)


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _decode(name: str, place: str, word: bytes) -> str:
    try:
        return word.decode()
    except UnicodeDecodeError:
        raise ValueError(
            f"{name}, {place}: the word {word[:30]!r} is not valid UTF-8. Convert the file "
            "to UTF-8; a gzipped file's name must end in .gz."
        ) from None


@lru_cache(maxsize=2)
def _load_hub(repository: str) -> Vectors:
    try:
        from huggingface_hub import hf_hub_download
        from safetensors import safe_open
    except ImportError as error:
        raise ImportError(f"embeddings='{_HUB}...' needs sklattn's extra 'hub'.") from error
    tokenizer = Path(hf_hub_download(repository, "tokenizer.json")).read_text(encoding="utf-8")
    with safe_open(hf_hub_download(repository, "model.safetensors"), "numpy") as tensors:
        names = tensors.keys()
        tables = [name for name in names if name.endswith(_TOKEN_TABLES) or name == "embeddings"]
        if not tables:
            raise ValueError(f"{_HUB}{repository} has no token table in model.safetensors.")
        table = tensors.get_tensor(tables[0]).astype(np.float32)
    return Vectors(VectorIndex([], tokenizer), np.pad(table, ((1, 0), (0, 0))))


@lru_cache(maxsize=2)
def _load_tokenizer(definition: str) -> Any:
    try:
        from tokenizers import Tokenizer
    except ImportError as error:
        raise ImportError("A model with vectors from a hub needs the extra 'hub'.") from error
    whole_words = json.loads(definition) | {"padding": None, "truncation": None}
    tokenizer = Tokenizer.from_str(json.dumps(whole_words))
    # From version 1 on it must be compiled; an install beside transformers may hold version 0.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

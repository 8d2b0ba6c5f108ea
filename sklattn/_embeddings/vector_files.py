"""Read GloVe's, word2vec's and fastText's files of vectors."""

import lzma
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from sklattn._limits import MAX_VALUES

#: A word and its vector.
Record = tuple[str, np.ndarray]

_BOM = b"\xef\xbb\xbf"
_HEADER = re.compile(rb"\s*(\d{1,12})[ \t]+(\d{1,12})\s*")
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1a]")
#: Other formats, by how they start.
_OTHERS = {
    b"\xba\x16\x4f\x2f": "fastText's own model. Give the .vec file that comes with it, or "
    "embeddings=gensim.models.fasttext.load_facebook_vectors(path)",
    b"\x80[\x02-\x05]": "a pickle, such as gensim's .kv or .model. If you trust it, give "
    "embeddings=gensim.models.KeyedVectors.load(path), or a model's .wv",
    b"\x93NUMPY": "a NumPy array, which has no words. Give dict(zip(words, numpy.load(path)))",
    b"\xff\xfe|\xfe\xff": "UTF-16 text. Convert it to UTF-8",
    b".{257}ustar": "a tar archive. Unpack it, and give the file of vectors",
    rb'.{4}\x00{4}\{"': "a safetensors file, which has no words. Give 'hf://owner/model'",
}
#: The share of a file's entries that may be unusable.
_ODD_SHARE = 0.05


def read_records(path: Path) -> Iterator[Record]:
    """Yield a file's entries. A few unusable ones are left out, with a warning."""
    name, odd, n_entries = path.name, [], 0
    first_words: list[bytes] = []
    try:
        with _unpacked(path) as file:
            start = file.read(512)
            for magic, what in _OTHERS.items():
                if re.match(magic, start, re.DOTALL):
                    raise ValueError(f"{name} is {what}.")
            file.seek(len(_BOM) if start.startswith(_BOM) else 0)
            count, width, entries = _entries(name, file)
            for index, word, fields in entries:
                n_entries += 1
                width = width or len(fields)
                values = _numbers(f"{name}, {index}", fields, width)
                if flaw := _flaw(word, values):
                    odd.append(f"{index}: {flaw}")
                    continue
                if len(first_words) < 100:
                    first_words.append(word)
                yield word.decode(), values
    except (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        if getattr(error, "errno", None):
            raise
        raise ValueError(f"{name} is truncated or damaged: {error}") from None
    if count and n_entries < count:
        raise ValueError(
            f"{name} is truncated after line {n_entries + 1}: its header promises {count} "
            f"vectors, but it holds {n_entries}."
        )
    _require_words(name, first_words)
    # A header shows that a tool wrote the file, and says where each entry ends.
    if len(odd) > max(_ODD_SHARE * n_entries, 1 if count else 0):
        raise ValueError(f"{name}, {odd[0]} That holds for {len(odd)} of {n_entries} entries.")
    if odd:
        warnings.warn(f"{name}: left out {len(odd)} entries. The first, {odd[0]}", stacklevel=2)


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    from xopen import xopen  # a server has no need of it

    # Opened by its descriptor, the file has no name that xopen would trust over its content.
    with open(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb") as file:
        if not file.peek().startswith(b"PK\x03\x04"):
            yield xopen(file, "rb", threads=0)
            return
        archive = zipfile.ZipFile(file)
        members = [m for m in archive.namelist() if not re.search(r"/$|^__MACOSX|(?i:readme)", m)]
        if len(members) != 1:
            raise ValueError(f"{path.name} is a zip archive of {members}. Unzip it, and give one.")
        yield archive.open(members[0])


def _entries(name: str, file: IO[bytes]) -> tuple[int, int, Iterator[tuple[str, bytes, Any]]]:
    """Return the header's count and width, which are 0 without one, and the entries."""
    number, first = next(((n, line) for n, line in enumerate(file, 1) if line.strip()), (1, b""))
    header = _HEADER.fullmatch(first)
    if header is None:
        return 0, 0, _text_entries(chain([first], file), number, width=0)
    count, width = int(header[1]), int(header[2])
    if max(count, 1) * width > MAX_VALUES:
        problem = f"the header is past the limit of {MAX_VALUES:,} values."
        raise ValueError(f"{name}, line {number}: {problem}")
    body = file.tell()
    sample = file.read(4096)
    file.seek(body)
    # Whatever the name says: in text, digits follow the first word.
    after_word = re.sub(rb"^\S*", b"", sample.lstrip(b"\r\n").split(b"\n")[0]).split()
    n_numbers = sum(map(_is_number, after_word))
    if n_numbers >= min(width, 3) or (sample.isascii() and not _CONTROL_BYTES.search(sample)):
        return count, width, _text_entries(file, number + 1, width)
    return count, width, _binary_entries(file, number + 1, width)


def _text_entries(
    lines: Iterable[bytes], first_line: int, width: int
) -> Iterator[tuple[str, bytes, Any]]:
    for number, line in enumerate(lines, start=first_line):
        # Split as bytes: a no-break space may be part of a word, or all of it.
        fields = line.split()
        if not fields:
            continue
        if not width:  # all but a first word of one or more parts
            parts = next((i for i, f in enumerate(fields) if i and f[:1] in b"+-.0123456789"), 1)
            width = len(fields) - parts
        # Tools write words with spaces in them, and words that are one space.
        n_parts = max(len(fields) - width, 0 if line[:1].isspace() else 1)
        yield f"line {number}", b" ".join(fields[:n_parts]), fields[n_parts:]


def _binary_entries(
    file: IO[bytes], first_line: int, width: int
) -> Iterator[tuple[str, bytes, Any]]:
    number = first_line
    while True:
        word = b"".join(iter(lambda: file.read(1).replace(b" ", b""), b"")).strip()
        data = file.read(4 * width)
        if not (word or data.strip()):
            return
        yield f"line {number}", word, np.frombuffer(data, "<f4", len(data) // 4)
        number += 1


def _numbers(where: str, fields: Any, width: int) -> np.ndarray:
    if len(fields) != width or not width:
        raise ValueError(
            f"{where}: expected a word and {width or 'its'} numbers, separated by spaces, but "
            f"found {len(fields)} numbers. Is it ragged or truncated?"
        )
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.array(fields, dtype=np.float32)
    except ValueError as error:
        raise ValueError(f"{where}: a value is not a number ({error}).") from None


def _flaw(word: bytes, values: np.ndarray) -> str | None:
    """Say why an entry cannot be used, if it cannot."""
    if not np.isfinite(values).all():
        return "a value is NaN or infinite."
    if not word or any(map(_is_number, word.split()[1:2])):
        return "it has no word, or a number too many. Is the file ragged?"
    try:
        word.decode()
    except UnicodeDecodeError:
        return f"the word {word[:30]!r} is not valid UTF-8. If many are not, convert the file."
    return None


def _require_words(name: str, words: list[bytes]) -> None:
    """Refuse a plain matrix. Distinct whole numbers pass, as they may be token ids."""
    are_ids = all(map(bytes.isdigit, words)) and len(set(words)) == len(words)
    if all(map(_is_number, words)) and not are_ids:
        raise ValueError(f"{name} holds numbers without words. Start each line with its word.")


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True

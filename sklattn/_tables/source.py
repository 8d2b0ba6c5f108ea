"""A file of rows, and what the user has said about reading it."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

_ENCODING_ADVICE = (
    "Name its encoding with --encoding, or encoding= in Python, such as cp1252 for Excel's plain "
    "CSV in western Europe and America, or utf-16. Or save it as 'CSV UTF-8' or as .xlsx."
)


@dataclass(frozen=True)
class Source:
    """A workbook has a `sheet`, and a file of text an `encoding`."""

    path: Path
    sheet: str | None = None
    encoding: str = "utf-8"

    def __str__(self) -> str:
        return str(self.path)

    @property
    def format(self) -> str:
        """The end of the file's name, without any ``.gz``."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @contextmanager
    def lines(self) -> Iterator[Iterator[str]]:
        """Yield the lines of a file of text, without its byte-order mark."""
        opener = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            file = opener(self.path, "rt", encoding=self.encoding, newline="")
        except LookupError:
            raise ValueError(f"{self.encoding!r} is no encoding. {_ENCODING_ADVICE}") from None
        try:
            with file:
                yield chain([self._checked(file.readline())], file)
        except UnicodeError:
            name = "UTF-8" if self.encoding == Source.encoding else self.encoding
            raise ValueError(f"{self} is not {name}. {_ENCODING_ADVICE}") from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{self} cannot be unpacked: {error}") from None

    def _checked(self, first_line: str) -> str:
        if "\0" in first_line:  # such as UTF-16, whose Latin letters decode without an error
            raise UnicodeError
        mark = codecs.BOM_UTF8.decode(self.encoding, "ignore")
        if len(mark) > 1 and first_line.startswith(mark):
            raise ValueError(
                f"{self} is marked as UTF-8, so {self.encoding} would garble it. Leave the "
                "encoding out, or if another file needs it, save this one as .xlsx."
            )
        return first_line.removeprefix("\ufeff")

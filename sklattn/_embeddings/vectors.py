"""Pretrained word vectors: files, mappings and hub models."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from sklattn._embeddings.vector_files import Record, read_records
from sklattn._hub import PREFIX, ModelFiles
from sklattn._limits import MAX_VALUES
from sklattn._text.corpus import RESERVED
from sklattn._text.stems import stems
from sklattn._text.words import fold

#: Few words have more, and each more widens every token's input.
_MAX_PIECES = 6
#: How the names of token tables end.
_TABLE_NAMES = "word_embeddings", "tok_embeddings", "embed_tokens", "wte", "shared"
_TOKEN_TABLES = tuple(f"{name}.weight" for name in _TABLE_NAMES)
#: The whole names of model2vec's and sentence-transformers' static tables.
_STATIC_TABLES = ("embeddings", "embedding.weight")


@dataclass(frozen=True)
class VectorIndex:
    """Finds the rows of a pretrained table that make up a word. Row 0 means none.

    `words` names the rows from 1 on; a hub model has a `tokenizer` (JSON) instead.
    """

    words: list[str]
    tokenizer: str | None = None
    #: Whether a word that is not listed is looked up by its stem.
    by_stems: bool = False
    #: The path or the address that the vectors came from, or "" for a mapping.
    origin: str | None = None

    def rows(self, words: list[str]) -> np.ndarray:
        """Return int32 rows of shape (len(words), pieces) for a corpus's words."""
        if self.tokenizer is None:
            rows = np.array([[self._find(word)] for word in words], dtype=np.int32)
        else:
            rows = np.zeros((len(words), _MAX_PIECES), dtype=np.int32)
            tokenizer = load_tokenizer(self.tokenizer)
            unknown = {tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
            for row, word in zip(rows, words, strict=True):
                # Byte-level tokenizers know a word's start by the space before it.
                pieces = tokenizer.encode(f" {word}", add_special_tokens=False).ids
                known = [piece + 1 for piece in pieces if piece not in unknown][:_MAX_PIECES]
                row[: len(known)] = known
        rows[: len(RESERVED)] = 0
        return rows

    def _find(self, word: str) -> int:
        if word in self._row or not self.by_stems:
            return self._row.get(word, 0)
        return next((self._row[stem] for stem in stems(word) if stem in self._row), 0)

    def is_from(self, source: Any) -> bool:
        """Return whether `source`, a value of ``embeddings``, could have given these vectors."""
        return self.origin in (None, _origin(source))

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


def _origin(source: Any) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else ""


def load_vectors(source: Any) -> Vectors:
    """Load what a user gave as ``embeddings``. Files and hub models are cached."""
    origin = _origin(source)
    if not isinstance(source, str | os.PathLike):
        return _collect("embeddings", _read_mapping(source), origin)
    path = Path(source).expanduser().resolve()
    if origin.startswith(PREFIX) or (origin and path.is_dir()):
        return _load_model(origin)
    if not path.is_file():
        raise FileNotFoundError(
            f"embeddings={origin!r} is not a file. Give a GloVe, word2vec or fastText file, a "
            f"mapping, a model's folder, or a hub model as '{PREFIX}owner/model'."
        )
    status = path.stat()
    vectors = _load_file(path, status.st_mtime_ns, status.st_size)
    return replace(vectors, index=replace(vectors.index, origin=origin))


def _read_mapping(source: Any) -> Iterator[Record]:
    width = 0
    for word in source.index_to_key if hasattr(source, "index_to_key") else source:  # gensim
        where = f"embeddings, word {word!r}"
        try:
            with np.errstate(over="ignore"):
                vector = np.array(source[word], dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{where}: a value is not a number ({error}).") from None
        width = width or vector.size
        if vector.shape != (width,) or not width:
            raise ValueError(f"{where}: expected {width or 'some'} numbers. Is it ragged?")
        if not np.isfinite(vector).all():
            raise ValueError(f"{where}: a value is NaN or infinite.")
        yield str(word), vector


def _collect(name: str, records: Iterable[Record], origin: str | None) -> Vectors:
    """Stack the records' vectors. The first spelling of a word wins."""
    found: dict[str, np.ndarray] = {}
    for word, vector in records:
        found.setdefault(fold(word), vector)
        if len(found) * len(vector) > MAX_VALUES:
            raise ValueError(f"{name} holds more than the limit of {MAX_VALUES:,} values.")
    if not found:
        raise ValueError(f"{name} holds no vectors.")
    table = np.stack([np.zeros_like(vector), *found.values()])
    return Vectors(VectorIndex(list(found), by_stems=True, origin=origin), table)


@lru_cache(maxsize=2)
def _load_file(path: Path, *_version: int) -> Vectors:
    return _collect(path.name, read_records(path), None)


def _load_model(origin: str) -> Vectors:
    """Return the token table of a transformer or a model2vec model."""
    try:
        tokenizer, table = _token_table(ModelFiles.at(origin))
    except ImportError:
        raise
    except Exception as error:  # the tokenizers package raises nothing more specific
        kind = type(error) if type(error) in (FileNotFoundError, OSError) else ValueError
        raise kind(f"embeddings={origin!r} cannot be used: {error}") from error
    return Vectors(VectorIndex([], tokenizer, origin=origin), table)


@lru_cache(maxsize=2)
def _token_table(files: ModelFiles) -> tuple[str, np.ndarray]:
    import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)

    modules = files.json("modules.json", list, required=False)
    folder = Path(modules[0].get("path") or "" if modules else "")
    tokenizer = json.dumps(files.json((folder / "tokenizer.json").as_posix()), ensure_ascii=False)
    with safe_open(files.path((folder / "model.safetensors").as_posix()), "numpy") as tensors:
        names = tensors.keys()
        tables = [name for name in names if name.endswith(_TOKEN_TABLES) or name in _STATIC_TABLES]
        if not tables:
            raise ValueError("it has no token table in model.safetensors")
        table = tensors.get_tensor(tables[0]).astype(np.float32)
        if "mapping" in names:  # model2vec lets tokens share a row, and weighs each token
            table = table[tensors.get_tensor("mapping")]
        if "weights" in names:
            table *= tensors.get_tensor("weights").astype(np.float32)[:, None]
    if count_tokens(tokenizer) > len(table) or not np.isfinite(table).all():
        raise ValueError("its token table holds NaN, or has fewer rows than its tokenizer tokens")
    return tokenizer, np.pad(table, ((1, 0), (0, 0)))


def count_tokens(definition: str) -> int:
    """Return one more than a tokenizer's highest id. Its own count has some added tokens twice."""
    return max(load_tokenizer(definition).get_vocab().values()) + 1


@lru_cache(maxsize=2)
def load_tokenizer(definition: str) -> Any:
    """Return the tokenizer that a tokenizer.json defines, without padding or truncation."""
    try:
        from tokenizers import Tokenizer
    except ImportError as error:
        raise ImportError(
            "A model with an encoder, or with vectors from a hub, needs the package tokenizers, "
            "which the extra 'hub' installs."
        ) from error
    whole_words = json.loads(definition) | {"padding": None, "truncation": None}
    tokenizer = Tokenizer.from_str(json.dumps(whole_words))
    # From version 1 on it must be compiled; an install beside transformers may hold version 0.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

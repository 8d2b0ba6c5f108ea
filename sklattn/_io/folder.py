"""A saved state as a folder: one JSON file, and the safetensors file whose checksum it holds.

The weights' name comes from their checksum. So a new save adds them beside the old ones,
and then takes effect at once, by replacing the JSON.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import safetensors.numpy

from sklattn._io import typed_json
from sklattn._io.state import check_version
from sklattn._limits import MAX_VALUES
from sklattn._readers import reader_named, spec_from_plain
from sklattn._runtime import ops
from sklattn._runtime.parts import NumpyParts

MANIFEST = "model.json"
_PRODUCT = "sklattn"
#: What a save that was killed can leave behind.
_LEFTOVER = re.compile(r"weights-[0-9a-f]{16}\.safetensors|\.writing-[0-9a-f]{32}")


def write(folder: Path, estimator: str, state: dict[str, Any]) -> None:
    """Save the `state` of an estimator of that name, in place of any model in `folder`."""
    tensors: typed_json.Tensors = {}
    try:
        encoded = typed_json.encode(state, "", tensors)
    except TypeError as error:
        raise TypeError(
            f"This model cannot be written as JSON: {error}. Save it with joblib.dump."
        ) from None
    weights = safetensors.numpy.save(tensors)
    manifest = {
        "product": _PRODUCT,
        "estimator": estimator,
        "state_sha256": _checksum(encoded),
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "state": encoded,
    }
    old, new = _weights_to_replace(folder), _weights_path(folder, manifest)
    with ExitStack() as undo:
        if not folder.exists():
            folder.mkdir(parents=True)
            undo.callback(folder.rmdir)
        if new != old:
            undo.callback(new.unlink, missing_ok=True)
        _put(new, weights)
        _put(folder / MANIFEST, json.dumps(manifest, indent=1, allow_nan=False).encode())
        undo.pop_all()
    if old and old != new:
        old.unlink(missing_ok=True)


def read(folder: Path) -> tuple[str, dict[str, Any]]:
    """Return the estimator's name and its state, once both files have passed every check."""
    path = folder / MANIFEST
    if folder.is_file():
        raise NotADirectoryError(
            f"{folder} is a file, but sklattn.save writes a folder. Give that folder, or open a "
            "pickle with joblib.load."
        )
    with reading(path):
        manifest = _manifest(path)
        saved, weights_path = manifest["state"], _weights_path(folder, manifest)
        version = int(saved["format_version"])
    check_version(version)
    with reading(path):
        spec = spec_from_plain(typed_json.decode(saved["_fitted"]["spec"], {}))
        spec.check_size()
    with reading(weights_path):
        tensors = safetensors.numpy.load_file(weights_path)
        prefix = "/_fitted/weights/"
        parts = NumpyParts(spec, {k.removeprefix(prefix): v for k, v in tensors.items()}, ops)
        parts.network(reader_named(spec.reader.kind).layer)
        with weights_path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != manifest["weights_sha256"]:
                raise ValueError("Its checksum is wrong.")
    with reading(path):
        if _checksum(saved) != manifest["state_sha256"]:
            raise ValueError("Its checksum is wrong.")
        return str(manifest["estimator"]), typed_json.decode(saved, tensors)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name `path` in whatever goes wrong."""
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing, so {path.parent} is no whole sklattn model.")
    try:
        yield
    except (OSError, MemoryError):
        raise
    except Exception as error:
        cause = f"It has no valid {error}." if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged, or does not belong to this model. {cause}") from None


def _manifest(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_VALUES:
        raise ValueError(f"It is past the limit of {MAX_VALUES:,} bytes.")
    manifest = json.loads(path.read_bytes())
    if manifest["product"] != _PRODUCT:
        raise KeyError("product")
    return manifest


def _weights_path(folder: Path, manifest: dict[str, Any]) -> Path:
    return folder / f"weights-{bytes.fromhex(manifest['weights_sha256'])[:8].hex()}.safetensors"


def _checksum(encoded: Any) -> str:
    return hashlib.sha256(json.dumps(encoded, sort_keys=True).encode()).hexdigest()


def _weights_to_replace(folder: Path) -> Path | None:
    """Return the weights of the model in `folder`, and refuse a place that holds anything else."""
    with suppress(FileNotFoundError, NotADirectoryError, ValueError), reading(folder / MANIFEST):
        return _weights_path(folder, _manifest(folder / MANIFEST))
    if not folder.exists() or (
        folder.is_dir() and all(_LEFTOVER.fullmatch(path.name) for path in folder.iterdir())
    ):
        return None
    raise FileExistsError(
        f"{folder} exists, and is not a sklattn model with a readable {MANIFEST}. It was left as "
        "it is: save to a new or empty folder."
    )


def _put(path: Path, content: bytes) -> None:
    """Write a file whole or not at all, with the permissions of any new file."""
    draft = path.with_name(f".writing-{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)

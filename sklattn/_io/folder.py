"""A saved state as a folder: one JSON file, and the safetensors file whose checksum it holds.

The weights' name comes from their checksum. So a new save adds them beside the old ones,
and then takes effect at once, by replacing the JSON. Saves take turns under a lock. A load takes
no lock, so that it works in a read-only folder: it starts again if a save has overtaken it.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import safetensors.numpy

from sklattn import _files
from sklattn._embeddings import EMBEDDERS, spec_from_plain
from sklattn._io import typed_json
from sklattn._io.state import check_version
from sklattn._limits import MAX_VALUES
from sklattn._nn.numpy import ops
from sklattn._nn.numpy.builder import NumpyBuilder

MANIFEST = "model.json"
_PRODUCT = "sklattn"
_LOCK = ".lock"
#: The files of ours that a folder may hold beside its model, such as those of a killed save.
_OURS = re.compile(rf"weights-[0-9a-f]{{16}}\.safetensors|{_files.DRAFT.pattern}")


def write(folder: Path, estimator: str, state: dict[str, Any]) -> None:
    """Save the `state` of an estimator of that name, in place of any model in `folder`."""
    tensors: typed_json.Tensors = {}
    try:
        encoded = typed_json.encode(state, "", tensors)
    except TypeError as error:
        cure = "Save it with joblib.dump."
        raise TypeError(f"This model cannot be written as JSON: {error}. {cure}") from None
    weights = safetensors.numpy.save(tensors)
    manifest = {"product": _PRODUCT, "estimator": estimator, "state_sha256": _checksum(encoded)}
    manifest |= {"weights_sha256": hashlib.sha256(weights).hexdigest(), "state": encoded}
    described = json.dumps(manifest, indent=1, allow_nan=False).encode()

    def replace_model(is_alone: bool) -> None:
        replaced = _weights_in_use(folder)
        try:
            _files.write_atomically(_weights_path(folder, manifest), weights, folder / MANIFEST)
            _files.write_atomically(folder / MANIFEST, described)
        finally:
            _remove_unused(folder, is_alone, replaced)

    require_place_for_a_model(folder)
    folder.mkdir(parents=True, exist_ok=True)
    _files.run_locked(folder / _LOCK, replace_model)


def read(folder: Path) -> tuple[str, dict[str, Any]]:
    """Return the estimator's name and its state, once both files have passed every check."""
    if folder.is_file():
        raise NotADirectoryError(
            f"{folder} is a file, but sklattn.save writes a folder. Give that folder, or open a "
            "pickle with joblib.load."
        )
    while True:
        before = _revision(folder)
        try:
            return _files.retry_while_busy(lambda: _read_once(folder))
        except FileNotFoundError:
            if _revision(folder) == before:
                raise


def _revision(folder: Path) -> tuple[int, int] | None:
    """Return a value that changes with each save."""
    with suppress(FileNotFoundError):
        status = (folder / MANIFEST).stat()
        return status.st_ino, status.st_ctime_ns
    return None


def _read_once(folder: Path) -> tuple[str, dict[str, Any]]:
    path = folder / MANIFEST
    with reading(path):
        manifest = _manifest(path)
        saved, weights_path = manifest["state"], _weights_path(folder, manifest)
        version = int(saved["format_version"])
    check_version(version)
    with reading(path):
        spec = spec_from_plain(typed_json.decode(saved["_fitted"]["spec"], {}))
        spec.check_size()
    with reading(weights_path), weights_path.open("rb") as file:
        tensors = safetensors.numpy.load_file(weights_path)
        prefix = "/_fitted/weights/"
        builder = NumpyBuilder(spec, {k.removeprefix(prefix): v for k, v in tensors.items()}, ops)
        builder.network(EMBEDDERS[spec.embedder.kind].layer)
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
    manifest = json.loads(_files.retry_while_busy(path.read_bytes))
    if manifest["product"] != _PRODUCT:
        raise KeyError("product")
    return manifest


def _weights_path(folder: Path, manifest: dict[str, Any]) -> Path:
    return folder / f"weights-{bytes.fromhex(manifest['weights_sha256'])[:8].hex()}.safetensors"


def _checksum(encoded: Any) -> str:
    return hashlib.sha256(json.dumps(encoded, sort_keys=True).encode()).hexdigest()


def _weights_in_use(folder: Path) -> Path | None:
    """Return the weights that the folder's JSON names, if it has one of ours."""
    with suppress(FileNotFoundError, NotADirectoryError, ValueError), reading(folder / MANIFEST):
        return _weights_path(folder, _manifest(folder / MANIFEST))
    return None


def require_place_for_a_model(folder: Path) -> None:
    """Refuse a `folder` in which a save would mix with other files."""
    if not folder.exists():
        return
    # The files are listed first, as another process may be saving the folder's first model.
    if folder.is_dir() and all(n == _LOCK or _OURS.fullmatch(n) for n in os.listdir(folder)):
        return
    if _weights_in_use(folder) is None:
        raise FileExistsError(
            f"{folder} exists, and is not a sklattn model with a readable {MANIFEST}. It was left "
            "as it is: save to a new or empty folder."
        )


def _remove_unused(folder: Path, is_alone: bool, replaced: Path | None) -> None:
    """Delete our files that the JSON does not name. It is read again, as a save may have failed.

    Without a lock, a new file may be another save's, so only the `replaced` weights go at once.
    """
    used = _weights_in_use(folder)
    if used is None and (folder / MANIFEST).exists():
        return
    _files.sync_folder(folder)
    for path in folder.iterdir():
        if _OURS.fullmatch(path.name) and path != used:
            # On Windows it may be open; a later save deletes it.
            with suppress(PermissionError, FileNotFoundError):
                if is_alone or path == replaced or _files.is_abandoned(path):
                    path.unlink()

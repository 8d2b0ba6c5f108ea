"""Files of models on the Hugging Face hub."""

from __future__ import annotations

from pathlib import Path

PREFIX = "hf://"


def download(address: str, name: str) -> Path:
    """Return a file of the model at ``hf://owner/model``, or at ``hf://owner/model@revision``."""
    try:
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise ImportError(f"{address!r} needs sklattn's extra 'hub'.") from error
    repository, _, revision = address.removeprefix(PREFIX).partition("@")
    options = {"revision": revision} if revision else {}
    return Path(hf_hub_download(repository.rstrip("/"), name, **options))

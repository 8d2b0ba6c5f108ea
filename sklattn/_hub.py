"""Files of models on the Hugging Face hub."""

from __future__ import annotations

from pathlib import Path
from typing import Any

PREFIX = "hf://"


def download(address: str, name: str, verbose: bool = False) -> Path:
    """Return a file of the model at ``hf://owner/model``, or at ``hf://owner/model@revision``."""
    try:
        from huggingface_hub import errors, hf_hub_download
        from tqdm.auto import tqdm
    except ImportError as error:
        raise ImportError(f"{address!r} needs sklattn's extra 'hub'.") from error

    class Silent(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)  # the hub's own addition
            super().__init__(*args, **options | {"disable": True})

    repository, _, revision = address.removeprefix(PREFIX).partition("@")
    options = {"revision": revision or None, "tqdm_class": None if verbose else Silent}
    try:
        return Path(hf_hub_download(repository.rstrip("/"), name, **options))
    except errors.LocalEntryNotFoundError as error:
        raise OSError(
            f"{name} of {address} is not on this machine, and the hub cannot be reached or does "
            "not serve it. Check the name and the network connection."
        ) from error
    except errors.EntryNotFoundError as error:
        raise FileNotFoundError(f"{address} has no {name}.") from error
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise FileNotFoundError(
            f"{address} is not on the hub, or needs you to log in. Check its name and revision."
        ) from error
    except errors.HfHubHTTPError as error:
        raise OSError(f"{name} of {address} could not be downloaded: {error}") from error

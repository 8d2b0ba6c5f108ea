"""The files of a pretrained model, on the Hugging Face hub or in a folder."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sklattn._process import shows_bars

PREFIX = "hf://"


@dataclass(frozen=True)
class ModelFiles:
    """Equal for the same files, so that what is read from them can be cached."""

    #: ``hf://owner/model``, the same with ``@revision``, or a folder.
    place: str | Path
    #: The names, sizes and times of a folder's files.
    version: tuple[Any, ...] = ()
    verbose: bool = field(default=False, compare=False)

    @classmethod
    def at(cls, name: str, verbose: bool = False) -> "ModelFiles":
        """Return the files at an address or in a folder."""
        if name.startswith(PREFIX):
            return cls(name, verbose=verbose)
        folder = Path(name).expanduser().resolve()
        if not (name and folder.is_dir()):
            raise FileNotFoundError(f"it is not a folder, nor an address: '{PREFIX}owner/model'")
        paths = sorted(path for path in [*folder.glob("*"), *folder.glob("*/*")] if path.is_file())
        return cls(folder, tuple((p, p.stat().st_size, p.stat().st_mtime_ns) for p in paths))

    def path(self, name: str) -> Path:
        """Return one file, or raise ``FileNotFoundError`` if the model has none of that name."""
        if isinstance(self.place, str):
            path = _download(self.place, name, self.verbose)
        else:
            path = self.place / name
        if not path.is_file():
            raise FileNotFoundError(f"the folder lacks {name}")
        return path

    def json(self, name: str, kind: type = dict, required: bool = True) -> Any:
        """Return the content of a JSON file. If it is absent and not `required`, that is empty."""
        try:
            content = json.loads(self.path(name).read_bytes())
        except FileNotFoundError:
            if required:
                raise
            return kind()
        except ValueError as error:
            raise ValueError(f"its {name} is no JSON ({error})") from None
        if not isinstance(content, kind):
            raise ValueError(f"its {name} is no JSON {'object' if kind is dict else 'list'}")
        return content


def _download(address: str, name: str, verbose: bool) -> Path:
    try:
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache
        from tqdm.auto import tqdm
    except ImportError as error:
        raise ImportError(f"{address!r} needs sklattn's extra 'hub'.") from error

    class Silent(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)  # the hub's own addition
            super().__init__(*args, **options | {"disable": True})

    repository, _, asked = address.removeprefix(PREFIX).partition("@")
    repository, revision = repository.rstrip("/"), asked or None
    absent = FileNotFoundError(f"{address} has no {name}, or is not on the hub.")
    try:
        bar = None if verbose and shows_bars() else Silent
        return Path(hf_hub_download(repository, name, revision=revision, tqdm_class=bar))
    except errors.LocalEntryNotFoundError as error:
        # A mirror answers with a bare 404. Offline, the cache knows which files were absent.
        status = getattr(getattr(error.__cause__, "response", None), "status_code", None)
        if status == 404 or try_to_load_from_cache(repository, name, revision=revision):
            raise absent from error
        raise OSError(
            f"{name} of {address} is not on this machine, and the hub cannot be reached or does "
            "not serve it. Check the name and the network connection."
        ) from error
    except errors.EntryNotFoundError as error:
        raise absent from error
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise FileNotFoundError(
            f"{address} is not on the hub, or needs you to log in. Check its name and revision."
        ) from error
    except Exception as error:  # a broken connection raises the HTTP client's own errors
        raise OSError(f"{name} of {address} could not be downloaded: {error}") from error

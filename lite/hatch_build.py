"""Put the full distribution's package into lite. A symbolic link would not survive Windows."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PackageHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        is_source_archive = (root / "PKG-INFO").exists()  # it has its own copy
        package = (root if is_source_archive else root.parent) / "sklattn"
        build_data["force_include"][str(package)] = "sklattn"

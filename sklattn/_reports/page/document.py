"""The page around the contents. No text of a user's passes through the template."""

from importlib import resources
from string import Template

#: Each uses only those before it.
_SCRIPTS = ("contents", "search", "map", "charts", "panel", "state")


def page(contents: str) -> str:
    """Return the page for `contents`, which is JSON."""
    scripts = "\n".join(_read(f"{name}.js") for name in _SCRIPTS)
    template = Template(_read("page.html"))
    return template.substitute(style=_read("page.css"), scripts=scripts, contents=contents)


def _read(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")

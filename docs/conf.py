"""Sphinx's settings. Build with: sphinx-build -W docs build/docs"""

from typing import Any

project = "sklattn"
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

sphinx_gallery_conf = {
    "examples_dirs": "../examples/gallery",
    "gallery_dirs": "auto_examples",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "abort_on_example_error": True,
}

html_theme = "pydata_sphinx_theme"
html_title = "sklattn"
html_static_path, html_css_files = ["_static"], ["phone.css"]
html_show_copyright = False
html_show_sourcelink = False
html_theme_options = {
    "header_links_before_dropdown": 7,
    "navbar_persistent": ["search-button"],
    # Lines of code need the room.
    "secondary_sidebar_items": {"**": [], "benchmarks": ["page-toc"]},
}
html_sidebars = {
    page: [] for page in ("getting-started", "experiments", "benchmarks", "architecture")
}


def _skip(app: Any, what: str, name: str, *_: Any) -> bool | None:
    """Leave out the fitted attributes, which the docstrings list, and the metadata setters."""
    return name.endswith(("_", "_request")) or None


def setup(app: Any) -> None:
    app.connect("autodoc-skip-member", _skip)

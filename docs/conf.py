"""Sphinx's settings. Build with: sphinx-build -W docs build/docs"""

project = "sklattn"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
napoleon_use_ivar = True

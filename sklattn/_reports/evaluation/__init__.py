"""How a classifier or a regressor does on labelled rows, as a page for readers of no code."""

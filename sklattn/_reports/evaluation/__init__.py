"""How a classifier, a regressor or a generator does on labelled rows, as a page without code."""

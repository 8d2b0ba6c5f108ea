"""The generator: what it knows of titles, and how it writes them."""

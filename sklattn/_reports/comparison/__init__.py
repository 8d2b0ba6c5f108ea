"""The candidates of a search, side by side."""

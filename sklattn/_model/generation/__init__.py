"""Search and sampling over a step function."""

"""The explorer's page: what it holds, where the rows lie, and the files that show them."""

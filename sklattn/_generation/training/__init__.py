"""How a generator is fitted."""

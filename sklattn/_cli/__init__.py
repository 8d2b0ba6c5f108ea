"""The ``sklattn`` command."""

"""The classifier and the regressor: what they add to a network."""

"""The search for titles, over the step function of a network."""

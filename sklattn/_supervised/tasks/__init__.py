"""From y to targets, and from outputs to calibrated answers."""

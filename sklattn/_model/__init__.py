"""A fitted model: all that prediction needs, and nothing of training."""

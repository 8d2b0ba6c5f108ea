"""What a model is for: a user's y becomes targets, and the model's outputs become answers."""

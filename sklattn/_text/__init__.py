"""From what a user passes as X to integer ids. Nothing here imports Keras."""

"""Rows on their way to a network: the training set, its split, its batches and their inputs."""

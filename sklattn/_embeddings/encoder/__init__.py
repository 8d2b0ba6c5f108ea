"""Pretrained encoders: their files, their tokens, and the cache of their states."""

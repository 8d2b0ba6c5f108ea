"""Sizes past which a call is refused rather than left to exhaust the memory."""

MAX_LENGTH = 20_000
MAX_OUTPUT_LENGTH = 1_000
MAX_VOCABULARY = 10_000_000
MAX_BEAM = 10_000

#: Weights in one network, or values in one batch's largest tensor: 4 GB as float32.
MAX_VALUES = 1_000_000_000

#: Fewer held-out rows than this are too few to choose an epoch or a threshold on.
ENOUGH_HELD_OUT = 100

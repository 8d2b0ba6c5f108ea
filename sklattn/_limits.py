"""Sizes past which a call is refused rather than left to exhaust the memory."""

#: Each of these is far past any useful value, and near what a laptop's memory holds.
MAX_LENGTH = 20_000
#: The words of one text that is read whole, as it is without a ``max_length``.
MAX_WORDS = 100_000
#: The steps that cuDNN takes.
MAX_GPU_STEPS = 65_535
MAX_OUTPUT_LENGTH = 1_000
MAX_VOCABULARY = 10_000_000
MAX_LAYERS, MAX_HEADS = 64, 256
MAX_BEAM = 10_000
MAX_FEATUREWISE_LENGTH = 5_000
MAX_DECODER_STEPS = 2_000
MAX_SIDE_COLUMNS = 1_000
MAX_CATEGORIES = 10_000
#: The rows on which AutoKMeans compares numbers of clusters. Their links grow with the square.
MAX_COMPARED_ROWS = 50_000

#: Values in one table, or in all the work on one batch: 4 GB as float32.
MAX_VALUES = 1_000_000_000
#: Weights to train. With the optimizer's and the best epoch's, there are about ten copies.
MAX_WEIGHTS = 100_000_000
#: The states of a frozen encoder that one process keeps in memory.
MAX_CACHED_BYTES = 2_500_000_000

#: Fewer held-out rows than this are too few to choose an epoch or a threshold on.
ENOUGH_HELD_OUT = 100
#: Up to this many rows are multiplied one by one, so that each gets the same result among any.
FEW_ROWS = 64

#: Unlabelled rows that get a pseudo-label. More still teach words and topics.
MAX_PSEUDO_LABELS = 20_000
#: With more labels than this, a model is better than the pseudo-labels would be.
MAX_LABELS_FOR_SELF_TRAINING = 4_000
#: With more, a network that reads an encoder is better than a linear model on its embeddings.
MAX_LABELS_FOR_PROBE = 4_000
MAX_DISTILLED_WIDTH = 4_096
MIN_ROWS_TO_DISTILL = 20
#: The unlabelled rows among which `suggest` chooses.
MAX_SUGGESTION_POOL = 50_000

#: The explorer's page shows a sample of this many rows, and shortens their texts to fit the bytes.
MAX_PAGE_ROWS = 20_000
MAX_PAGE_BYTES = 12_000_000
MAX_SHOWN_COLUMNS = 20

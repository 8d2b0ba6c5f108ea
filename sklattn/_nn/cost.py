"""Estimates of the float32 values that work holds at once, to size batches and to refuse."""

from sklattn._limits import MAX_DECODER_STEPS, MAX_FEATUREWISE_LENGTH, MAX_VALUES, MAX_WEIGHTS
from sklattn._nn.bodies import BODIES
from sklattn._nn.spec import Spec

#: What prediction aims at for one batch.
BATCH_VALUES = 50_000_000
#: Training holds the gradient of each value, and copies of some.
_IN_TRAINING = 4


def refuse_past_limit(n_values: int, parameters: str) -> None:
    """Refuse work of that size, and name the `parameters` that would shrink it."""
    if n_values > MAX_VALUES:
        raise ValueError(
            f"This needs about {n_values:,} values at once, and the limit is {MAX_VALUES:,}. "
            f"Lower {parameters}."
        )


def values_per_row(spec: Spec, steps: int, title_steps: int = 0) -> int:
    """Return the values that a pass over one row of that many steps holds."""
    body, head = spec.body, spec.head
    width = spec.embedder.embed_size + head.n_components
    if head.task == "bag_of_words":
        steps += spec.max_length  # the decoder's
    total = 6 * steps * width + 3 * head.n_outputs + title_steps * _per_query(spec, steps)
    total += spec.embedder.values_per_row(steps)
    total += body.body_layers * steps * BODIES[body.body_kind].values_per_step(body, steps)
    if head.task == "titles" and body.attention == "featurewise":
        total += 4 * title_steps**2 * body.hidden_size
    return total


def values_to_search(spec: Spec, steps: int, beams: int) -> int:
    """Return the values that a search with that many `beams` holds for one row."""
    length, body = spec.head.max_output_length, spec.body
    kept = 8 * length  # the title so far
    if body.attention == "featurewise":
        kept += 12 * length * body.hidden_size
    candidates = 8 * (spec.head.n_outputs + steps)
    return values_per_row(spec, steps) + beams * (_per_query(spec, steps) + kept + candidates)


def _per_query(spec: Spec, steps: int) -> int:
    """Return the values for one word of a title, or one beam."""
    per_step = {"pointer": 16 + 20 * spec.head.monotonic, "additive": 2 * spec.body.hidden_size + 4}
    attention = steps * per_step.get(spec.body.attention or "", 1)
    return attention + 2 * spec.head.n_outputs + 30 * spec.body.hidden_size


def rows_in_training(spec: Spec, steps: int, title_steps: int) -> int:
    """Return the most rows of that size that a batch can train on, and at least 1."""
    return max(1, MAX_VALUES // (_IN_TRAINING * values_per_row(spec, steps, title_steps)))


def check_training(spec: Spec, n_rows: int, steps: int, title_steps: int) -> None:
    """Refuse to train in batches of that size, or a network that is too large to train."""
    if spec.head.task == "bag_of_words" and spec.max_length > MAX_DECODER_STEPS:
        raise ValueError(
            f"objective='bag_of_words' runs max_length steps for every row, and its limit is "
            f"{MAX_DECODER_STEPS:,}. Lower max_length."
        )
    if spec.body.is_featurewise and spec.max_length > MAX_FEATUREWISE_LENGTH:
        raise ValueError(
            f"Feature-wise attention has max_length² weights, and its limit is "
            f"{MAX_FEATUREWISE_LENGTH:,}. Lower max_length."
        )
    sizes = spec.sizes()
    if sum(sizes.values()) > MAX_WEIGHTS:
        raise ValueError(
            f"This network has about {sum(sizes.values()):,} weights to train, and the limit is "
            f"{MAX_WEIGHTS:,}. Lower {max(sizes, key=sizes.__getitem__)}."
        )
    names = "max_length, max_output_length or vocab_size" if title_steps else "or max_length"
    n_values = _IN_TRAINING * n_rows * values_per_row(spec, steps, title_steps)
    refuse_past_limit(n_values, f"batch_size, {names}")

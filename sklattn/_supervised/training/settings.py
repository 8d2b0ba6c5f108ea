"""The parameters of a classifier or a regressor."""

from numbers import Integral
from typing import Annotated, Any, ClassVar

from sklattn._training.parameters import AUTO, Position, parameters
from sklattn._training.plan import by_size
from sklattn._training.settings import Settings


@parameters
class SupervisedParameters:
    attention_position: Position = "after"
    linear: Annotated[bool | str, "boolean", AUTO] = "auto"
    loss: Annotated[Any, None, str, callable] = None
    side_columns: Annotated[Any, None, str, Integral, "array-like"] = None


class SupervisedSettings(Settings, SupervisedParameters):
    automatic_epochs: ClassVar = {200: 26, 1_000: 17, 5_000: 9.5, 12_000: 9.5, 200_000: 2}
    automatic_batch_sizes: ClassVar = {200: 16, 8_000: 64, 200_000: 128}
    automatic_rates: ClassVar = {200: 0.002}

    class_weight: Any = None

    @property
    def mixes(self) -> bool:
        """Whether there may be a linear part, which would pull the answers from a user's loss."""
        return self.linear is True or bool(self.linear and self.loss is None)

    def shortening(self, n_rows: int) -> tuple[float, float]:
        """A linear part knows the single words, so on many rows a network may stop sooner."""
        if self.has_encoder:
            return 0.7, by_size(n_rows, {300: 3.5, 3_000: 1.5})
        return by_size(n_rows, {2_000: 0.5, 4_500: 0.36}) if self.mixes else 0.5, 3.5

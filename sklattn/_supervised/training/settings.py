"""The parameters of a classifier or a regressor."""

from numbers import Integral
from typing import Annotated, Any, ClassVar

from sklattn._training.parameters import AUTO, Position, parameters
from sklattn._training.settings import Settings


@parameters
class SupervisedParameters:
    attention_position: Position = "after"
    linear: Annotated[bool | str, "boolean", AUTO] = "auto"
    side_columns: Annotated[Any, None, str, Integral, "array-like"] = None


class SupervisedSettings(Settings, SupervisedParameters):
    automatic_epochs: ClassVar = {200: 26, 1_000: 17, 5_000: 9, 12_000: 8, 200_000: 2}
    automatic_batch_sizes: ClassVar = {200: 16, 8_000: 64, 200_000: 128}
    automatic_rates: ClassVar = {200: 0.002}

    class_weight: Any = None

    @property
    def shortening(self) -> tuple[float, float]:
        """A linear part knows the single words, so a network beside it may stop sooner."""
        return 0.36 if self.linear and not self.has_encoder else 0.5, 3.5

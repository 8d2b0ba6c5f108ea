"""The parameters of a classifier or a regressor, as fitting sees them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from sklattn._training.settings import Auto, Settings


@dataclass(frozen=True, kw_only=True)
class SupervisedSettings(Settings):
    automatic_epochs: ClassVar = {200: 26, 1_000: 17, 5_000: 9, 12_000: 8, 200_000: 2}
    automatic_batch_sizes: ClassVar = {200: 16, 8_000: 64, 200_000: 128}
    automatic_rates: ClassVar = {200: 0.002}
    shortening: ClassVar = 0.5, 3.5

    linear: bool | Auto
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None

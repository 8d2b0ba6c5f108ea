"""The parameters of a generator, as fitting sees them."""

from typing import Any, ClassVar

from sklattn._training.settings import Settings


class GeneratorSettings(Settings):
    automatic_epochs: ClassVar = {200: 25, 1_000: 5, 30_000: 5, 200_000: 2}
    automatic_batch_sizes: ClassVar = {200: 8, 1_500: 24, 30_000: 64, 200_000: 64}
    automatic_rates: ClassVar = {200: 0.004, 1_500: 0.009, 30_000: 0.006}

    max_output_length: Any

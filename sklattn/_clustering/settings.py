"""The parameters of an autoencoder, as fitting sees them."""

from typing import ClassVar

from sklattn._training.settings import Settings


class AutoencoderSettings(Settings):
    automatic_epochs: ClassVar = {200: 25, 2_000: 10, 10_000: 4, 200_000: 2}
    automatic_batch_sizes: ClassVar = {200: 16, 10_000: 128, 200_000: 256}
    automatic_rates: ClassVar = {200: 0.004, 10_000: 0.01}

    objective: str
    n_components: int

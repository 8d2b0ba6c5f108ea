"""The parameters of a generator, as fitting sees them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from sklattn._generation.search.decoding import Decoding
from sklattn._nn.spec import fields_of
from sklattn._training.settings import Settings, plain_values


@dataclass(frozen=True, kw_only=True)
class GeneratorSettings(Settings):
    automatic_epochs: ClassVar = {200: 25, 1_000: 5, 30_000: 5, 200_000: 2}
    automatic_batch_sizes: ClassVar = {200: 8, 1_500: 32, 30_000: 64, 200_000: 64}
    automatic_rates: ClassVar = {200: 0.004, 1_500: 0.009, 30_000: 0.006}

    max_output_length: int
    decoding: Decoding

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> Self:
        decoding = Decoding(**fields_of(Decoding, plain_values(parameters)))
        return super().of({**parameters, "decoding": decoding})

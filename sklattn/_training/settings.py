"""An estimator's parameters, as fitting sees them."""

from collections.abc import Mapping
from typing import ClassVar

from sklearn.utils.validation import check_random_state

from sklattn._embeddings.embedder import EmbedderSettings
from sklattn._training.parameters import Parameters


class Settings(EmbedderSettings, Parameters):
    """The estimators' docstrings describe these. Each job adds its own in a subclass."""

    #: What "auto" means, by the number of rows. Each job's tables were chosen on held-out rows of
    #: its benchmark. The rate goes with the other two, and for any others it is the first value.
    automatic_epochs: ClassVar[Mapping[int, float]]
    automatic_batch_sizes: ClassVar[Mapping[int, float]]
    automatic_rates: ClassVar[Mapping[int, float]]

    def shortening(self, n_rows: int) -> tuple[float, float]:
        """What the automatic epochs and rate of a new network are multiplied by, if both are so."""
        return 0.6, 1.3

    def draw_seed(self) -> int:
        """Return the number from which all of one fit's random choices follow."""
        if self.random_state is None and self.checkpoint_dir is not None:
            return 0  # a resumed fit must repeat the random choices of the first
        return int(check_random_state(self.random_state).randint(2**31 - 1))

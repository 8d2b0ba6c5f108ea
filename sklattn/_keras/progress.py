"""What a training shows at ``verbose=1``."""

import math
import sys

from tqdm.auto import tqdm

from sklattn._keras.startup import has_gpu
from sklattn._process import shows_bars


class Progress:
    """One bar for all epochs, with the losses and the time left. A log gets a line an epoch."""

    def __init__(self, epochs: int, verbose: bool) -> None:
        layout = "{l_bar}{bar}| [{elapsed}<{remaining}{postfix}]"  # fits 80 columns
        self.bar = tqdm(total=epochs, bar_format=layout, disable=not (verbose and shows_bars()))
        self._writes_lines, self._title, self._done = verbose and not shows_bars(), "", 0

    def begin_epoch(self, number: int) -> None:
        self._title = f"epoch {number + 1} on the {'GPU' if has_gpu() else 'CPU'}"
        self.bar.total = max(self.bar.total, self._done + 1)
        self.bar.set_description(self._title, refresh=False)

    def advance(self, share: float) -> None:
        """Show that this `share` of the epoch is done."""
        self.bar.update(self._done + share - self.bar.n)

    def end_epoch(self, logs: dict[str, float]) -> None:
        self._done += 1
        names = [name for name in ("loss", "val_loss") if not math.isnan(logs[name])]
        losses = ", ".join(f"{name}={logs[name]:.4f}" for name in names)
        self.bar.set_postfix_str(losses)
        if self._writes_lines:
            print(f"{self._title}: {losses}", file=sys.stderr)

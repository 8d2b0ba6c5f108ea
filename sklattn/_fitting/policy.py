"""The training policy: when to stop, and what becomes of the held-out rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from sklattn._limits import ENOUGH_HELD_OUT


@dataclass(frozen=True)
class Policy:
    """What one fit does."""

    #: Epochs without a lower validation loss before stopping. None trains for all epochs.
    patience: int | None
    #: "refit" trains again on all rows; "top-up" adds two short passes over the held-out ones.
    second_phase: Literal["refit", "top-up"] | None = None
    #: Whether the second phase is left out when a callback has stopped the first.
    yields: bool = True

    def refit_epochs(self, planned: int, best_epoch: int) -> int:
        """Return the length of a refit, given the first phase's best epoch, counted from 1."""
        # A run whose rate falls to 0 needs twice the epochs to get as far.
        return planned if self.patience is None else min(planned, 2 * best_epoch)


def choose_policy(
    *,
    early_stopping: bool | str,
    refit: bool | str,
    patience: int | str,
    epochs: int,
    n_held: int,
    cheap: bool,
    alone: bool = True,
) -> Policy:
    """Return the policy for an estimator's parameters.

    `n_held` rows are held out, and `cheap` says that training twice costs little. Unless the
    network is `alone`, a linear part learns the held-out rows in full.
    """
    if not n_held:
        return Policy(patience=None)
    waits = max(2, epochs // 2) if patience == "auto" else int(patience)
    enough, automatic = n_held >= ENOUGH_HELD_OUT, refit == "auto"
    if not refit or (automatic and early_stopping != "auto"):
        return Policy(waits)
    # So few rows would often choose a barely trained network, unless the user says how to stop.
    trusted = waits if enough or patience != "auto" else None
    if automatic and not alone:
        return Policy(trusted, "top-up")
    if automatic and not cheap:
        return Policy(waits, "top-up" if enough else None)
    return Policy(trusted, "refit", yields=automatic)

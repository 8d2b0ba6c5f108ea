"""What comes of a fit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sklattn._model.fitted import Fitted


@dataclass(frozen=True)
class Outcome:
    """A fitted model, and how its training went."""

    model: Fitted
    history: list[dict[str, Any]]
    embedding_coverage: float


class Interrupted(KeyboardInterrupt):
    """Carries the best model so far out of a training that the user's `interrupt` ended."""

    def __init__(self, outcome: Outcome, interrupt: KeyboardInterrupt) -> None:
        super().__init__()
        self.outcome, self.interrupt = outcome, interrupt

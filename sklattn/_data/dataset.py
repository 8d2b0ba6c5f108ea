"""Training rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sklattn._text.documents import Documents


@dataclass(frozen=True)
class Dataset:
    """Texts, with their targets as the task has encoded them."""

    documents: Documents
    targets: Any = None

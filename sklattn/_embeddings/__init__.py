"""Embedders: each turns words into the vectors that the RNN reads."""

from collections.abc import Mapping
from typing import Any

from sklattn._embeddings.embedder import Embedder
from sklattn._embeddings.encoder.embedder import EncoderEmbedder
from sklattn._nn.spec import Spec

#: By the ``kind`` of their spec.
EMBEDDERS = {embedder.spec_type.kind: embedder for embedder in (Embedder, EncoderEmbedder)}


def spec_to_plain(spec: Spec) -> dict[str, Any]:
    return {"reader": spec.embedder.kind} | spec.flat()


def spec_from_plain(values: Mapping[str, Any]) -> Spec:
    """Undo `spec_to_plain`. Format 1 names no embedder, as it had only the table."""
    return Spec.from_flat(values, EMBEDDERS[values.get("reader", "table")].spec_type)

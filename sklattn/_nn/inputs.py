"""Rows as a network's inputs."""

import numpy as np

from sklattn._nn.block import Inputs
from sklattn._nn.copying import source_statistics
from sklattn._nn.spec import Spec
from sklattn._text.corpus import Corpus


class Encoded:
    """A corpus, with what turns its codes into inputs. An embedder may add to `lookup`."""

    #: The rows of a pretrained table that make up each code, if there is such a table.
    vectors: np.ndarray | None = None
    #: Whether a word that is not in the vocabulary is read all the same.
    reads_any_word = False

    def __init__(self, corpus: Corpus, ids: np.ndarray, spec: Spec) -> None:
        self.corpus, self.ids, self.spec = corpus, ids, spec

    def prepare(self, verbose: bool) -> None:
        """Do, or refuse, the work that all epochs share."""

    def sentence_embeddings(self) -> np.ndarray | None:
        """Return a pretrained encoder's vector for each row, if there is one."""
        return None

    def opening_states(self) -> np.ndarray | None:
        """Return that encoder's mean state of each row's first two words."""
        return None

    def inputs(self, rows: np.ndarray, width: int, starts: np.ndarray | None = None) -> Inputs:
        """Return the network's inputs for `width` steps of `rows`, from their `starts` on."""
        codes = self.corpus.padded(rows, width, starts)
        inputs = self.lookup(codes)
        if self.corpus.side is not None:
            inputs["side"] = self.corpus.side[rows].toarray()
        if self.spec.body.points:
            inputs["statistics"] = source_statistics(codes)
        return inputs

    def lookup(self, codes: np.ndarray, prefix: str = "") -> Inputs:
        """Return inputs for `codes` of shape (rows, steps), with `prefix` before each name.

        ``words`` is (rows, steps, slots), and its first slot is the word's id.
        """
        return {f"{prefix}words": self.ids[codes][..., None]}

"""What MiniLM costs: speed beside sentence-transformers (install it), serving, a grid, memory."""

from __future__ import annotations

import resource
import sqlite3
import statistics
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from _common import MINILM, arguments, mean_states, read, read_split, seconds
from sklearn.model_selection import GridSearchCV

import sklattn
from sklattn._embeddings.encoder import cache
from sklattn._embeddings.encoder.states import EncoderPass

ENCODER = f"hf://{MINILM}"


def speed(data: Path) -> None:
    """The two take five turns each on the same texts."""
    from sentence_transformers import SentenceTransformer

    peer = SentenceTransformer(MINILM, device="cpu")
    sets = {"classify/banking77": 600, "classify/mr": 400, "titles/patent_abstracts": 64}
    for name, n_rows in sets.items():
        texts = read(data, name)["text"].drop_duplicates().sample(n_rows, random_state=0)
        texts = texts.str[:800].tolist()  # within the peer's limit of 256 tokens
        difference, turns = np.abs(mean_states(texts) - peer.encode(texts)).max(), []
        for _ in range(5):
            cache._memory.clear()
            turns.append([n_rows / seconds(encode, texts) for encode in (mean_states, peer.encode)])
        ours, theirs = np.median(turns, axis=0)
        ratio = statistics.median(a / b for a, b in turns)
        print(f"{name}: {ours:.0f} and {theirs:.0f} texts a second, ratio {ratio:.2f}", end="; ")
        print(f"the vectors differ by {difference:.1e}")


def serving(data: Path) -> None:
    """A saved model's size, and its time for one text."""
    train, test = read_split(data, "classify/trec6")
    for encoder in (None, ENCODER):
        model = sklattn.AttentionClassifier(encoder=encoder, epochs=1, random_state=0)
        with tempfile.TemporaryDirectory() as folder:
            sklattn.save(model.fit(train["text"][:1000], train["label"][:1000]), folder)
            size = sum(path.stat().st_size for path in Path(folder).iterdir())
            loaded = sklattn.load(folder)
        taken = statistics.median(seconds(loaded.predict, [text]) for text in test["text"][:200])
        print(f"encoder={encoder}: {size / 1e6:.0f} MB saved, {1000 * taken:.1f} ms for one text")


class Counting(sklattn.AttentionClassifier):
    """Notes each text that its process encodes, in a file beside the cache."""

    def fit(self, X: Any, y: Any) -> Any:
        original = getattr(EncoderPass.word_states, "original", EncoderPass.word_states)
        log = Path(self.encoder_cache, "encoded.db")

        def counting(reading: EncoderPass, rows: Any, engine: Any) -> Any:
            with closing(sqlite3.connect(log, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS texts (text)")
                texts = reading.corpus.source[list(rows)].cells
                database.executemany("INSERT INTO texts VALUES (?)", texts.tolist())
            return original(reading, rows, engine)

        counting.original, EncoderPass.word_states = original, counting
        return super().fit(X, y)


def grid(data: Path) -> None:
    """Six cells and three folds, in two processes."""
    rows = read_split(data, "classify/trec6")[0].drop_duplicates("text")[:600]
    cells = {"learning_rate": [0.001, 0.002, 0.004], "linear": [True, False]}
    with tempfile.TemporaryDirectory() as folder:
        model = Counting(encoder=ENCODER, encoder_cache=folder, epochs=2)
        GridSearchCV(model, cells, cv=3, n_jobs=2).fit(rows["text"], rows["label"])
        with closing(sqlite3.connect(Path(folder, "encoded.db"))) as database:
            counts = database.execute("SELECT count(*), count(DISTINCT text) FROM texts").fetchone()
    EncoderPass.word_states = EncoderPass.word_states.original
    print(f"The grid made {counts[0]} encodings of {counts[1]} texts.")


def memory(data: Path) -> None:
    """One epoch on 100,000 distinct texts. Run it alone, as it reports the process's peak."""
    table = read(data, "classify/stackoverflow").sample(100_000, replace=True, random_state=0)
    texts = [f"{text} {number}" for number, text in enumerate(table["text"])]
    model = sklattn.AttentionClassifier(encoder=ENCODER, epochs=1, random_state=0)
    taken = seconds(model.fit, texts, table["label"])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(
        f"{taken:.0f} s; {cache._memory.currsize / 1e9:.2f} GB of states; {peak:.2f} GB at the peak"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, speed, serving, grid)}
    chosen = arguments(__doc__, parts=parts)
    for name in chosen.parts:
        parts[name](chosen.data)

"""Speed beside the peers, as ratios of one run. Each side does its own tokenising.

The parts ``torch`` and ``minilm`` need torch and sentence-transformers. With ``--beside``, it
instead times fits beside those of another checkout, each in a process of its own.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import _peers
import numpy as np
import pandas as pd
from _common import MINILM, argument_parser, read_split, report, seconds
from scikeras.wrappers import KerasClassifier
from sklearn.model_selection import GridSearchCV, KFold
from titles import EXPERIMENT

from sklattn import AttentionClassifier, AttentionGenerator, TextTokenizer
from sklattn._data.batches import Batches

#: What was done, and how often a second by sklattn and by the peer.
Rates = Iterator[tuple[str, float, float]]
ONE_EPOCH: dict[str, Any] = {"epochs": 1, "early_stopping": False, "random_state": 0}


def second_epoch(model: Any, X: Any, y: Any) -> float:
    """Time a whole one-epoch fit, once a first has paid for tracing."""
    return seconds(model.partial_fit(X[:500], y[:500]).partial_fit, X, y)


def in_turn(*work: Callable[[], Any]) -> np.ndarray:
    """Return the median seconds of five turns each, so that a slow minute favours no side."""
    return np.median([[seconds(piece) for piece in work] for _ in range(5)], axis=0)


def generator(data: Path) -> Rates:
    train, test = read_split(data, "titles/patent_abstracts")
    sources = TextTokenizer(vocab_size=_peers.VOCABULARY, max_length=_peers.SOURCE).fit(
        train["text"][:2000]
    )
    original = _peers.original_generator()

    def original_epoch(rows: pd.DataFrame) -> None:
        titles = sources.transform(rows["title"])[:, : _peers.TITLE]
        _peers.original_epoch(original, sources.transform(rows["text"]), titles)

    original_epoch(train[:8])
    peer = 100 / seconds(original_epoch, train[:100])
    model = AttentionGenerator(batch_size=32, random_state=0)
    yield (
        "pairs, default",
        3000 / second_epoch(model, train["text"][:3000], train["title"][:3000]),
        peer,
    )
    featurewise = AttentionGenerator(attention="featurewise", batch_size=32, **EXPERIMENT["SIZES"])
    yield (
        "pairs, featurewise",
        1500 / second_epoch(featurewise, train["text"][:1500], train["title"][:1500]),
        peer,
    )

    few = test[:10]
    lengths = few["title"].str.split().str.len().tolist()
    _peers.original_titles(original, sources.transform(few["text"][:1]), [1])
    model.predict(few["text"])
    ours, theirs = in_turn(
        lambda: model.predict(test["text"]),
        lambda: _peers.original_titles(original, sources.transform(few["text"]), lengths),
    )
    yield "titles, beam 4", len(test) / ours, len(few) / theirs


def mixed_lengths(data: Path, n_rows: int) -> tuple[list[str], np.ndarray]:
    """Return film reviews' sentences and patents' abstracts, half each, and which is which."""
    parts = [
        read_split(data, name)[0]["text"][: n_rows // 2]
        for name in ("classify/mr", "titles/patent_abstracts")
    ]
    return [text for pair in zip(*parts, strict=True) for text in pair], np.arange(n_rows) % 2


def padded(model: AttentionClassifier, X: Any) -> np.ndarray:
    """Return the network's input, padded to ``max_length``."""
    return model._read(X).inputs(np.arange(len(X)), model.max_length)["words"]


def on_scikeras(model: AttentionClassifier, shape: Any, **options: Any) -> KerasClassifier:
    def build(cell: str = "LSTM") -> Any:
        return _peers.stock_classifier(model.model_.spec, shape, cell)

    loss = "sparse_categorical_crossentropy"
    return KerasClassifier(
        build, loss=loss, optimizer="adam", batch_size=model.batch_size, verbose=0, **options
    )


def classifier(data: Path) -> Rates:
    X, y = mixed_lengths(data, 2048)
    model = AttentionClassifier(linear=False, max_length=200, batch_size=64, random_state=0)
    ours = len(X) / second_epoch(model, X, y)
    stock = on_scikeras(model, padded(model, X[:1]).shape[1:]).partial_fit(
        padded(model, X[:64]), y[:64]
    )
    yield (
        "rows, stock Keras",
        ours,
        len(X) / seconds(lambda: stock.partial_fit(padded(model, X), y)),
    )

    one = padded(model, ["I am still waiting on my card"])
    calls = [
        (model.predict, ["I am still waiting on my card"]),
        (lambda x: stock.model_.predict(x, verbose=0), one),
    ]
    latencies = [np.median([seconds(call, x) for _ in range(30)]) for call, x in calls]
    yield "single texts", 1 / latencies[0], 1 / latencies[1]

    spec, square = model.model_.spec, np.ones((1500, 1500), dtype=np.float32)
    per_word = (
        3 * 2 * 2 * 4 * spec.body.hidden_size * (spec.embedder.embed_size + spec.body.hidden_size)
    )  # the RNNs
    words = model._read(X).corpus.lengths.mean()
    product_rate = 2 * 1500**3 / min(seconds(np.matmul, square, square) for _ in range(5))
    yield "GFLOP, matrix product", ours * words * per_word / 1e9, product_rate / 1e9


def torch(data: Path) -> Rates:
    X, y = mixed_lengths(data, 4096)
    model = AttentionClassifier(linear=False, max_length=200, batch_size=64, random_state=0)
    model.partial_fit(X[:500], y[:500])
    train = _peers.torch_trainer(model.model_.spec)

    def epoch(texts: list[str]) -> None:
        text = model._read(texts)
        for rows in Batches(
            np.arange(len(texts)), text.corpus.lengths, 200, text.inputs, 64, 0
        ).rows_of(0):
            train(text.inputs(rows, text.corpus.lengths[rows].max())["words"], y[rows])

    epoch(X[:500])
    ours, theirs = in_turn(lambda: model.partial_fit(X, y), lambda: epoch(X))
    yield "rows, PyTorch", len(X) / ours, len(X) / theirs


def minilm(data: Path) -> Rates:
    from sentence_transformers import SentenceTransformer

    train, test = read_split(data, "classify/banking77")
    model, texts = (
        AttentionClassifier(**ONE_EPOCH).fit(train["text"], train["label"]),
        test["text"].tolist(),
    )
    encode = SentenceTransformer(MINILM).encode
    for call in (model.predict, encode):
        call(texts[:200])
    ours, theirs = in_turn(lambda: model.predict(texts), lambda: encode(texts))
    yield "texts, MiniLM", len(texts) / ours, len(texts) / theirs


def grid(data: Path) -> Rates:
    rows = read_split(data, "classify/mr")[0].sample(300, random_state=0)
    X, y, folds = rows["text"], rows["label"].to_numpy(), KFold(3)
    model = AttentionClassifier(
        **ONE_EPOCH | {"epochs": 3, "batch_size": 32, "max_length": 50}, linear=False
    )
    cells = {"rnn_type": ["lstm", "gru"], "learning_rate": [0.001, 0.003]}
    ours = seconds(GridSearchCV(model, cells, cv=folds, refit=False).fit, X, y)
    inputs = padded(model.fit(X, y), X)
    cells = {"model__cell": ["LSTM", "GRU"], "optimizer__learning_rate": cells["learning_rate"]}
    search = GridSearchCV(
        on_scikeras(model, inputs.shape[1:], epochs=3), cells, cv=folds, refit=False
    )
    n_fits = len(list(product(*cells.values()))) * folds.n_splits
    yield "small fits", n_fits / ours, n_fits / seconds(search.fit, inputs, y)


def run_on(checkout: Path, n_cores: int, *command: Any) -> str:
    """Run Python on the first `n_cores` of our cores, with the package of that `checkout`."""
    cores = sorted(os.sched_getaffinity(0))[:n_cores]
    settings = {k: v for k, v in os.environ.items() if not k.endswith("_THREADS")}
    settings |= {"PYTHONPATH": str(checkout)} | ({"OMP_NUM_THREADS": "1"} if n_cores == 1 else {})
    return subprocess.check_output(
        [sys.executable, *map(str, command)],
        env=settings,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
        text=True,
    )


def beside(args: Any) -> Iterator[dict[str, Any]]:
    here = Path(__file__).resolve().parent
    for n_cores, name, seed in product(args.cores, args.fits, args.seeds):
        row = {"cores": n_cores, "fit": name, "seed": seed}
        for side, checkout in (("other ", args.beside), ("", here.parents[1])):
            if name == "quickstart":
                script = checkout / "examples/quickstart.py"
                found = {"seconds": seconds(run_on, checkout, n_cores, script)}
            else:
                command = here / "_fit.py", args.data, name, seed
                found = json.loads(run_on(checkout, n_cores, *command))
            row |= {side + key: value for key, value in found.items()}
        if args.gpu_plan and name != "quickstart":
            found = json.loads(run_on(checkout, n_cores, *command, "gpu-plan"))
            row["score by a GPU's plan"] = found["score"]
        yield row | {"ratio": row["seconds"] / row["other seconds"]}


PARTS = {part.__name__: part for part in (grid, generator, classifier, torch, minilm)}
FITS = [
    *(f"classify/{s}" for s in ("trec6", "banking77", "mr", "stackoverflow", "thucnews_zh")),
    *(f"cluster/{s}" for s in ("seattle", "gutenberg", "stackoverflow", "searchsnippets")),
    *(
        f"classify/{s}:alone{n}"
        for n in (":1000", "", ":1000:gru")
        for s in ("trec6", "banking77", "mr")
    ),
    "titles/patent_claims",
    "grid",
    "quickstart",
]

if __name__ == "__main__":
    parser = argument_parser(__doc__, parts=PARTS, fits=FITS, cores=[1, 2], seeds=[0, 1, 2])
    parser.add_argument("--beside", type=Path, help="the checkout of an earlier release")
    parser.add_argument("--gpu-plan", action="store_true", help="also train as on a GPU")
    args = parser.parse_args()
    if args.beside:
        report(beside(args), ["cores", "fit"])
    else:
        rates = (rate for name in args.parts for rate in PARTS[name](args.data))
        report(
            ({"a second": w, "sklattn": a, "peer": b, "ratio": a / b} for w, a, b in rates),
            ["a second"],
        )

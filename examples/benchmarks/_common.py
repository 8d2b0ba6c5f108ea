"""What the benchmarks share: their arguments, their data and how they print."""

from __future__ import annotations

import argparse
import runpy
import sys
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from sklattn import AttentionClassifier

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
E5 = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def argument_parser(
    description: str | None, with_cache: bool = False, **choices: Iterable[Any]
) -> argparse.ArgumentParser:
    """Ask for the data folder, and for each of `choices` an option that picks some of them."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that README.md here describes")
    if with_cache:
        parser.add_argument("--cache", help="a folder that keeps the encoders' states between runs")
    for name, values in choices.items():
        listed = list(values)
        parser.add_argument(
            f"--{name}", nargs="+", default=listed, choices=listed, type=type(listed[0])
        )
    return parser


def arguments(*options: Any, **choices: Iterable[Any]) -> argparse.Namespace:
    """Parse what `argument_parser` asks for."""
    return argument_parser(*options, **choices).parse_args()


def experiment(name: str) -> dict[str, Any]:
    """Return what a script in ``examples/experiments`` defines, without running it."""
    return runpy.run_path(str(Path(__file__).parents[1] / "experiments" / f"{name}.py"))


def read(data: Path, name: str) -> pd.DataFrame:
    """Read one data set, such as ``classify/mr``."""
    return pd.read_csv(data / f"{name}.csv.gz", keep_default_na=False)


def read_split(data: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read the training and the test rows of one data set."""
    table = read(data, name)
    return table[table["split"] == "train"], table[table["split"] == "test"]


@cache
def minilm_reader(folder: str | None) -> AttentionClassifier:
    """Return a model that is of use only for its encoder."""
    sizes = {"embed_size": 1, "hidden_size": 1, "epochs": 1, "early_stopping": False}
    model = AttentionClassifier(encoder=f"hf://{MINILM}", encoder_cache=folder, **sizes)
    return model.fit(["a", "b"], [0, 1])


def mean_states(texts: Iterable[str], cache: str | None = None) -> np.ndarray:
    """Return sentence-transformers' vectors for MiniLM, from the states that sklattn has cached."""
    return normalize(minilm_reader(cache)._read(list(texts)).sentence_embeddings())


def seconds(function: Callable[..., Any], *args: Any, **kwargs: Any) -> float:
    """Call `function`, and return how long it took."""
    start = time.perf_counter()
    function(*args, **kwargs)
    return time.perf_counter() - start


def report(results: Iterable[dict[str, Any]], by: list[str]) -> pd.DataFrame:
    """Show each result as it comes, then print and return the means over seeds."""
    rows = []
    for row in results:
        print(row, file=sys.stderr, flush=True)
        rows.append(row)
    table = pd.DataFrame(rows).groupby(by, sort=False).mean().drop(columns="seed", errors="ignore")
    print(table.round(3).to_string(na_rep=""))
    return table

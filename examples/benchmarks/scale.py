"""Time and peak memory of the autoencoder on a large catalogue, and of thirty fits in a row.

The catalogue is made up: real titles of the Seattle library, each with the subjects of
a random book of the same collection. Each part runs in a process of its own.
"""

from __future__ import annotations

import resource
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from _common import arguments, read, report, seconds

from sklattn import AttentionAutoencoder, AttentionClassifier


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def made_up_catalogue(data: Path, n_rows: int) -> pd.DataFrame:
    books = read(data, "cluster/seattle")
    books = books.sample(n_rows, replace=True, random_state=0, ignore_index=True)
    subjects = books.groupby("label")["Subjects"].transform(np.random.default_rng(0).permutation)
    return books.assign(Subjects=subjects)


def catalogue(data: Path, n_rows: int) -> list[dict[str, Any]]:
    X = made_up_catalogue(data, n_rows)[["Title", "Subjects"]]
    model = AttentionAutoencoder(epochs=1, batch_size=256, early_stopping=False, random_state=0)
    row = {"work": f"{n_rows} rows", "fit seconds": seconds(model.fit, X)}
    return [row | {"transform seconds": seconds(model.transform, X), "peak GB": peak_gigabytes()}]


def thirty_fits(data: Path) -> list[dict[str, Any]]:
    reviews, rows = read(data, "classify/mr"), []
    for fit in range(30):
        sample = reviews.sample(500, random_state=fit)
        # Another size each time, so that no fit can reuse the trace of an earlier one.
        model = AttentionClassifier(epochs=2, max_length=100 + fit, linear=False, random_state=fit)
        taken = seconds(model.fit, sample["text"], sample["label"])
        work = f"fits {fit // 10 * 10 + 1} to {fit // 10 * 10 + 10}"
        rows.append({"work": work, "fit seconds": taken, "peak GB": peak_gigabytes()})
    return rows


def run(data: Path, part: str) -> list[dict[str, Any]]:
    with ProcessPoolExecutor(1) as pool:
        job = (
            pool.submit(catalogue, data, int(part))
            if part.isdigit()
            else pool.submit(thirty_fits, data)
        )
        return job.result()


if __name__ == "__main__":
    args = arguments(__doc__, parts=["45000", "450000", "thirty"])
    report((row for part in args.parts for row in run(args.data, part)), ["work"])

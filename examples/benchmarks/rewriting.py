"""Exact matches, BLEU and processor seconds of the default generator on text-to-text tasks.

"surer half" is the error rate of the more confident half of the answers, as a share of that of all.
With --yoyodyne, that toolkit's attentive LSTM runs too. Give it the folder of its commands.
"""

from __future__ import annotations

import json
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from _common import argument_parser, read, report
from _made_up_pairs import made_up

from sklattn import AttentionGenerator
from sklattn.metrics import bleu, cer, exact_match

SOUNDS = [f"g2p_{language}" for language in ("fre", "dut", "hun", "ice", "kor")]
MADE_UP = ["dates", "numbers", "spaced_numbers"]
#: The peer answers the test rows this often, as its start-up varies by more than one pass takes.
REPEATS = 30


def ours(train: pd.DataFrame, test: pd.DataFrame, seed: int, **options: Any) -> dict[str, Any]:
    columns, start = [name for name in ("text", "tags") if name in train], time.process_time()
    model = AttentionGenerator(random_state=seed, **options).fit(train[columns], train["target"])
    row = {"epochs": model.n_iter_, "fit": time.process_time() - start}
    start, written = time.process_time(), model.predict(test[columns])
    row["1,000 answers"] = (time.process_time() - start) * 1000 / len(test)
    confidence = model.generate(test[columns])["confidence"].to_numpy()
    is_wrong = written != test["target"].to_numpy()
    if is_wrong.any():
        row["surer half"] = (
            is_wrong[confidence.argsort()[len(test) // 2 :]].mean() / is_wrong.mean()
        )
    return row | {"written": written}


def yoyodyne(
    commands: Path, rows: dict[str, pd.DataFrame], test: pd.DataFrame, seed: int, epochs: int
) -> dict[str, Any]:
    """Sizes like ours, as its own take ten times as long. The times leave its start-up out."""

    def run(*arguments: Any) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        command = [commands / "yoyodyne", *map(str, arguments)]
        subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL)
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before

    with tempfile.TemporaryDirectory() as folder:
        for name, own in (rows | {"asked": pd.concat([test] * REPEATS)}).items():
            text = own["text"].str.normalize("NFD") + "\t" + own["target"] + "\n"
            Path(folder, name).write_text("".join(text), "utf-8")
        model = {"class_path": "yoyodyne.models.SoftAttentionLSTMModel"}
        encoder = {"class_path": "yoyodyne.models.modules.LSTMEncoder"}
        encoder["init_args"] = {"hidden_size": 128, "embedding_size": 96}
        model["init_args"] = {"source_encoder": encoder, "embedding_size": 96}
        model["init_args"] |= {"decoder_hidden_size": 128}
        data = {"model_dir": ".", "train": "train", "val": "dev", "predict": "asked"}
        trainer = {"max_epochs": epochs, "enable_progress_bar": False, "logger": False}
        config = {"model": model, "data": data | {"target_sep": " "}, "trainer": trainer}
        Path(folder, "config").write_text(json.dumps(config | {"seed_everything": seed}))
        start_up = run("--help")
        row = {"epochs": epochs, "fit": run("fit", "-c", "config") - start_up}
        [saved] = Path(folder).rglob("*.ckpt")
        spent = run("predict", "-c", "config", "--ckpt_path", saved, "--prediction.path", "found")
        row["1,000 answers"] = (spent - start_up) * 1000 / len(test) / REPEATS
        written = Path(folder, "found").read_text("utf-8").splitlines()
        return row | {"written": written[: len(test)]}


def results(args: Any) -> Iterator[dict[str, Any]]:
    for name in args.sets:
        table = made_up(name) if name in MADE_UP else read(args.data, f"rewrite/{name}")
        rows = dict(list(table.groupby("split")))
        test = rows[args.split]
        for seed in args.seeds:
            found = {"sklattn": ours(rows["train"], test, seed, **json.loads(args.parameters))}
            if args.yoyodyne and name in SOUNDS:
                found["yoyodyne"] = yoyodyne(args.yoyodyne, rows, test, seed, args.peer_epochs)
            for model, row in found.items():
                written = row.pop("written")
                for metric in (exact_match, cer, bleu):
                    row[metric.__name__] = 100 * metric(test["target"], written)
                print(*written[:5], sep=" | ")
                yield {"set": name, "model": model} | row


if __name__ == "__main__":
    sets = [*SOUNDS, "inflection_german", *MADE_UP, "multi30k"]
    parser = argument_parser(__doc__, sets=sets, seeds=[0, 1])
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--parameters", default="{}", help="of the generator, as JSON")
    parser.add_argument("--yoyodyne", type=Path)
    parser.add_argument("--peer-epochs", type=int, default=25)
    report(results(parser.parse_args()), ["set", "model"])

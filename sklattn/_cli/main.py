"""The arguments of each subcommand, and how a mistake is shown.

This imports nothing heavy, so that ``--help`` answers at once.
"""

import argparse
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from sklattn import __version__

_FORMATS = "CSV, Excel, Parquet or JSON Lines"
_ENCODER = "a pretrained encoder, such as hf://sentence-transformers/all-MiniLM-L6-v2"
#: The usual status of a program that Ctrl-C has ended.
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See '{self.prog} --help'.\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return the exit status."""
    args = _parser().parse_args(arguments)

    def show(message: Any) -> None:
        line = " ".join(str(message).split()) or type(message).__name__
        print(f"sklattn {args.command}: {line}", file=sys.stderr)

    warned_at = set()

    def warn(message: Any, kind: Any, file: str, line: int, *_: Any, **__: Any) -> None:
        if (file, line) not in warned_at:  # or each part of a long file would repeat it
            warned_at.add((file, line))
            show(f"warning: {message}")

    with warnings.catch_warnings():
        warnings.showwarning = warn  # type: ignore[assignment]
        try:
            return getattr(import_module(f"sklattn._cli.{args.module}"), args.command)(args) or 0
        except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
            show(error)
            return 1
        except KeyboardInterrupt:
            show("stopped")
            return _INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = _Parser("sklattn", description="Learn from a file of texts, and apply the result.")
    parser.add_argument("--version", action="version", version=f"sklattn {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, module: str, purpose: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        own.set_defaults(module=module)
        return own

    _add_train(command("train", "training", "learn labels, tags, numbers or texts, as a model"))

    own = command("update", "updating", "learn corrections and new classes, and renew a promise")
    own.add_argument("model", type=_path, help="the model's folder")
    own.add_argument("files", nargs="*", type=_path, metavar="file", help="the rows to learn")
    _add_columns(own, "--text", "the text's columns (default: as in training)")
    _add_answers(own)
    _add_checking(own)
    _add_reading(own)
    _add_output(own, "a new folder for the model")

    own = _with_model_and_file(command("suggest", "applying", "pick the rows to label next"))
    own.add_argument("--rows", "-n", type=_count, default=50, help="how many (default: 50)")
    _add_output(own, f"the file for those rows: {_FORMATS}")

    own = _with_model_and_file(command("evaluate", "evaluating", "score a model on checked rows"))
    own.epilog = "The exit status is 3 if the rows show the model's promise to be broken."
    _add_answers(own)
    own.add_argument("--beside", type=_path, metavar="OTHER", help="a model to compare it with")
    own.add_argument("--output", "-o", type=_path, help="an HTML file for the whole report")

    own = _with_model_and_file(command("predict", "applying", "add a prediction to each row"))
    own.add_argument("--detail", type=float, help="for titles: from 0 (general) to 1 (specific)")
    own.add_argument("--top", type=_count, default=1, help="how many of the likeliest classes")
    _add_output(own, f"the file to write: {_FORMATS}")

    own = command("explore", "exploring", "cluster the rows, and write a page to explore them")
    own.add_argument("file", type=_path, help=_FORMATS)
    _add_columns(own, "--text", "the columns to cluster by", required=True)
    _add_columns(own, "--columns", "further columns to show, search and colour by")
    own.add_argument("--clusters", type=_count, help="how many (default: chosen from the rows)")
    own.add_argument("--encoder", help=_ENCODER)
    own.add_argument("--table", type=_path, help="also write the rows, with their clusters, here")
    _add_fitting(own)
    _add_output(own, "the HTML file to write")

    own = command("export", "applying", "write a model as one ONNX file that takes raw text")
    own.add_argument("model", type=_path, help="the model's folder")
    own.add_argument("--compress", action="store_true", help="store the weights in 8 bits")
    _add_output(own, "the ONNX file to write")
    return parser


def _add_train(own: argparse.ArgumentParser) -> None:
    own.add_argument("files", nargs="+", type=_path, metavar="file", help=_FORMATS)
    _add_columns(own, "--text", "the columns to read as text", required=True)
    target = own.add_mutually_exclusive_group()
    kinds = {"--label": "class", "--tags": "tags", "--number": "number"}
    for flag, kind in kinds.items():
        target.add_argument(flag, metavar="COLUMN", help=f"the {kind} to learn; empty if unknown")
    purpose = "the text to learn to write, such as a title or a clean date"
    target.add_argument("--target", "--title", dest="title", metavar="COLUMN", help=purpose)
    _add_columns(own, "--side", "columns of numbers or categories to use beside the text")
    _add_checking(own)
    own.add_argument("--encoder", help=_ENCODER)
    purpose = "save the model with its encoder, instead of a small one that imitates it"
    own.add_argument("--no-distill", action="store_true", help=purpose)
    _add_fitting(own)
    _add_output(own, "the folder for the model")


def _add_answers(own: argparse.ArgumentParser) -> None:
    purpose = "the true answers (default: as in training)"
    own.add_argument("--label", "--tags", "--target", metavar="COLUMN", help=purpose)


def _add_checking(own: argparse.ArgumentParser) -> None:
    purpose = "the list of classes: a column 'label', and perhaps a column 'description'"
    own.add_argument("--descriptions", type=_path, metavar="FILE", help=purpose)
    purpose = "a labelled random sample for the score and the promise; nothing trains on it"
    own.add_argument("--checked", type=_path, metavar="FILE", help=purpose)
    purpose = "promise this share of right answers among the accepted rows, such as 0.95"
    own.add_argument("--precision", type=_share, help=purpose)


def _with_model_and_file(own: argparse.ArgumentParser) -> argparse.ArgumentParser:
    own.add_argument("model", type=_path, help="the model's folder")
    own.add_argument("file", type=_path, help=_FORMATS)
    _add_columns(own, "--text", "the text's columns (default: as in training)")
    _add_reading(own)
    return own


def _add_fitting(own: argparse.ArgumentParser) -> None:
    own.add_argument("--epochs", type=_count, help="passes over the rows (default: automatic)")
    own.add_argument("--seed", type=_seed, default=0, help="for the random choices (default: 0)")
    own.add_argument("--quiet", "-q", action="store_true", help="show no progress")
    _add_reading(own)


def fitting_parameters(args: argparse.Namespace) -> dict[str, Any]:
    """Return the flags of `_add_fitting` as an estimator's parameters."""
    verbose = 0 if args.quiet else 1
    return {"epochs": args.epochs or "auto", "verbose": verbose, "random_state": args.seed}


def _add_columns(own: argparse.ArgumentParser, flag: str, purpose: str, **options: Any) -> None:
    options |= {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
    own.add_argument(flag, help=purpose, **options)


def _add_reading(own: argparse.ArgumentParser) -> None:
    own.add_argument("--sheet", help="the workbook's sheet, if several have the columns")
    purpose = "of CSV or JSON, such as cp1252 (default: utf-8)"
    own.add_argument("--encoding", default="utf-8", help=purpose)


def _add_output(own: argparse.ArgumentParser, purpose: str) -> None:
    own.add_argument("--output", "-o", type=_path, required=True, help=purpose)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def _seed(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**32):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {2**32 - 1}")
    return int(text)


def _share(text: str) -> float:
    """Read 0.95, 0,95, 95 or 95%."""
    try:
        value = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        value = 0.0
    share = value / 100 if text.endswith("%") or value > 1 else value
    if not 0 < share < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not above 0 and below 1, as 0.95 is")
    return share

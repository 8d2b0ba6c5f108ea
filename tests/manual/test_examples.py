"""The scripts beside the gallery, which Sphinx runs."""

import runpy
import sys

import matplotlib.pyplot as plt
import pandas as pd
import pytest
import sklearn

from tests.helpers import ROOT, TEXTS, library, targets


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs an example as the main module, in this process, and returns what it prints."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    yield run
    plt.close("all")


def test_grid_search(run, tmp_path):
    pd.DataFrame({"Text": TEXTS, "label": targets("classifier")}).to_csv(
        tmp_path / "in.csv", sep=";"
    )
    quickly = "--epochs", 1, "--jobs", 1, "--folds", 2
    printed = run("grid_search", tmp_path / "in.csv", *quickly, "--output", tmp_path)
    assert printed.count("attention=") == 8
    assert "tfidf" in printed
    assert "NaN" not in printed


@pytest.mark.skipif(sklearn.__version__.startswith("1.6"), reason="SciKeras's classifier fails")
def test_numeric_sequences(run):
    assert float(run("numeric_sequences").split()[-1]) > 0.9


def test_patent_titles(run, tmp_path):
    rows = {"Claim": TEXTS, "title": ["<b>x</b>", "", *targets("generator")[2:]]}
    pd.DataFrame(rows).to_csv(tmp_path / "in.csv", sep=";")
    options = "--text", "claim", "--epochs", 1, "--rows", 15, "--output", tmp_path
    printed = run("experiments/patent_titles", tmp_path / "in.csv", *options)
    for name in ("no attention", "feature-wise", "regularised", "default", "lead-k"):
        assert printed.count(name) == 4  # its score, and its three titles
    assert "true title" in (tmp_path / "titles.html").read_text()
    assert (tmp_path / "title_losses.png").exists()


def test_library_books(run, tmp_path):
    library(80).to_excel(tmp_path / "in.xlsx")
    options = "--text", "Title", "--label", "subjects", "--by", "Publisher", "Subjects"
    options += "--epochs", 1, "--output", tmp_path
    printed = run("experiments/library_books", tmp_path / "in.xlsx", *options)
    scores = dict(line.rsplit(maxsplit=1) for line in printed.splitlines()[1:])
    assert list(scores) == ["no attention", "attention", "default", "LSA"]
    assert float(scores["LSA"]) > 50
    assert len(list(tmp_path.glob("*.png"))) == 3

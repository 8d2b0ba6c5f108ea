"""The scripts beside the gallery, which Sphinx runs."""

import runpy
import sys

import matplotlib.pyplot as plt
import pandas as pd
import pytest
import sklearn

from tests.helpers import ROOT, TEXTS, targets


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
    printed = run(
        "grid_search", tmp_path / "in.csv", "--epochs", 1, "--jobs", 1, "--output", tmp_path
    )
    assert printed.count("attention=") == 8
    assert "TF-IDF" in printed
    assert "NaN" not in printed


@pytest.mark.skipif(sklearn.__version__.startswith("1.6"), reason="SciKeras's classifier fails")
def test_numeric_sequences(run):
    assert float(run("numeric_sequences").split()[-1]) > 0.9

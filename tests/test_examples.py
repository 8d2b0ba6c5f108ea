import csv
import gzip
import runpy
import sys

import joblib
import matplotlib.pyplot as plt
import pandas as pd
import pytest
import sklearn

import sklattn
from examples._tables import read_columns, write_csv
from tests.helpers import ROOT, TEXTS, targets

CLEAN = 'Title,Subjects\n"Pasta, fresh",Cooking; Italy\nNA,\n1984,École\n'
ROWS = [["Pasta, fresh", "Cooking; Italy"], ["NA", ""], ["1984", "École"]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        'Title;Subjects\nPasta, fresh;"Cooking; Italy"\nNA;\n1984;École\n',
        "Title\tSubjects\nPasta, fresh\tCooking; Italy\nNA\n1984\tÉcole",
        CLEAN.replace("\nNA", "\n\n,\nNA"),
        CLEAN.replace("Title,Subjects", " TITLE , subjects"),
        "Inventory of 2018\n\n" + CLEAN,
    ],
)
def test_a_csv_as_people_save_it(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content.encode())
    assert read_columns(tmp_path / "a.csv", ["Title", "Subjects"]).to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (b"Name,Topic\na,b\n", "no header with the columns"),
        (b"Title,Subjects\na,b,c\n", "line 2: more cells"),
        (b'Title,Subjects\n"a,b\n', "line 2"),
        (b"Title,Subjects\n", "no rows"),
    ],
)
def test_a_bad_csv_names_the_cause(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(SystemExit, match=message):
        read_columns(tmp_path / "a.csv", ["Title", "Subjects"])


@pytest.mark.parametrize("cell", ['12" pizza', '"Pasta', 'Pasta"', '"Fresh" pasta', '"'])
def test_a_lone_quote_in_a_tab_separated_file_is_text(tmp_path, cell):
    rows = [[cell, "Cooking"], ["Stars", "Sky"], [cell, "Italy"]]
    (tmp_path / "a.tsv").write_text("\n".join(map("\t".join, [["Title", "Subjects"], *rows])))
    assert read_columns(tmp_path / "a.tsv", ["Title", "Subjects"]).to_numpy().tolist() == rows


def test_a_quote_that_swallows_rows_is_named(tmp_path):
    (tmp_path / "a.csv").write_text('Title;Subjects\n"Pasta;Cooking\nStars;Sky\n12";Pizza\n')
    with pytest.raises(SystemExit, match=r"line 2.*quote"):
        read_columns(tmp_path / "a.csv", ["Title", "Subjects"])


def test_a_damaged_gzip_file_is_named(tmp_path):
    whole = gzip.compress(CLEAN.encode())
    for content in (whole[:-9], whole[:12] + bytes(9) + whole[21:], CLEAN.encode()):
        (tmp_path / "a.csv.gz").write_bytes(content)
        with pytest.raises(SystemExit, match=r"a\.csv\.gz"):
            read_columns(tmp_path / "a.csv.gz", ["Title", "Subjects"])


def test_written_text_is_no_formula(tmp_path):
    write_csv(pd.DataFrame({"=h": ["=1+1", "\t@x", "plain"], "n": [-1, 2, 3]}), tmp_path / "a.csv")
    rows = list(csv.reader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert rows == [["'=h", "n"], ["'=1+1", "-1"], ["'\t@x", "2"], ["plain", "3"]]


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs an example as the main module, in this process, and returns what it prints."""
    monkeypatch.syspath_prepend(ROOT / "examples")

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    yield run
    plt.close("all")


@pytest.fixture
def run_example(run, tmp_path):
    table = {"text": TEXTS, "title": targets("generator"), "label": targets("classifier")}
    pd.DataFrame(table | {"Author": ["A", "B", None] * 16}).to_csv(tmp_path / "in.csv", sep=";")
    options = [tmp_path / "in.csv", "--epochs", 1, "--output", tmp_path]
    return lambda name, *more: run(name, *options, *more)


def test_patent_titles(run_example, tmp_path):
    assert "model: " in run_example("patent_titles")
    assert joblib.load(tmp_path / "title_generator.joblib").n_iter_ == 1
    assert (tmp_path / "title_losses.png").exists()


def test_cluster_library_keeps_books_without_an_author(run_example, tmp_path):
    assert "cluster 1" in run_example("cluster_library", "--text", "text")
    assert TEXTS[0] in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert sorted(pd.read_csv(tmp_path / "clusters.csv")["text"]) == sorted(TEXTS)
    assert {path.stem for path in tmp_path.glob("*.png")} == {
        "losses",
        "word_clouds",
        "map",
        "by_author",
    }


def test_grid_search(run_example, tmp_path):
    printed = run_example("grid_search", "--jobs", 1)
    assert printed.count("attention=") == 8
    assert "TF-IDF" in printed
    assert "NaN" not in printed


@pytest.mark.skipif(sklearn.__version__.startswith("1.6"), reason="SciKeras's classifier fails")
def test_numeric_sequences(run):
    assert float(run("numeric_sequences").split()[-1]) > 0.9


def test_few_labels_reads_labels_as_typed(run, tmp_path):
    labels = ["Music", "sea", "music ", "SEA"] * 5 + [""] * 28
    pd.DataFrame({"Text": TEXTS, "Label": labels}).to_csv(tmp_path / "in.csv")
    options = ["--epochs", 1, "--next", 4, "--output", tmp_path]
    run("few_labels", tmp_path / "in.csv", *options)
    assert sklattn.load(tmp_path / "small_model").classes_.tolist() == ["Music", "sea"]
    picked = set(pd.read_csv(tmp_path / "label_next.csv")["text"])
    assert len(picked & set(TEXTS[20:])) == 4

import re
import shlex
import tomllib
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from packaging.requirements import Requirement

import sklattn
from sklattn._cli import values
from sklattn._cli.main import main
from sklattn._cli.outputs import say_next
from sklattn._embeddings.encoder import cache
from sklattn._tables import reading
from sklattn._tables.source import Source
from sklattn._tables.writing import write_table
from tests.cli.helpers import read, tickets
from tests.encoders import write
from tests.helpers import ROOT, TEXTS, WHICH, fit_tiny, library, run_python, tiny


@pytest.fixture(scope="module")
def router(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    tickets().to_csv(folder / "tickets.csv", sep=";", index=False)
    flags = "--text subject body --label team --side channel --epochs 2 --precision 90% -q"
    assert not main(
        ["train", str(folder / "tickets.csv"), *flags.split(), "-o", f"{folder}/router"]
    )
    return folder / "router"


def test_a_round_of_labelling(run):
    printed = run("train tickets.csv --text subject body --label team --epochs 2 -o 'my router'")
    assert "200 rows, of which 150 have a value for 'team'" in printed
    assert "accuracy is 1.000, beside 1.000 for TF-IDF" in printed
    assert sklattn.load("my router").classes_.tolist() == ["Music", "sea"]
    suggest, predict = (line[10:] for line in printed.splitlines() if line.startswith("  sklattn"))

    run(f"{suggest} -n 5")
    picked = read("label_next.csv")
    assert list(picked) == [*tickets(), "guess"]
    assert (picked["Id"].astype(int) >= 150).tolist() == [True] * 5
    picked.assign(Team=picked["guess"]).to_csv("label_next.csv", index=False)
    assert "5 labels, which would be lost" in run(suggest, fails=True)
    again = "train tickets.csv label_next.csv --text subject body --label team --epochs 2 -q -o m2"
    assert re.search(r"of which 155 have.*--output label_next_2\.csv", run(again), re.DOTALL)

    run(predict)
    routed = read("predicted.csv")
    pd.testing.assert_frame_equal(routed.iloc[:, :-2], tickets(), check_dtype=False)
    assert routed["prediction"].tolist() == ["Music", "sea"] * 100
    assert routed["probability"].astype(float).between(0.5, 1).all()


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_predict_gives_pythons_answers_in_every_format(run, router, suffix):
    table = tickets(12).iloc[:, ::-1].rename(columns=str.upper)
    write, read_back = {
        "xlsx": (partial(table.to_excel, index=False), partial(pd.read_excel, engine="openpyxl")),
        "parquet": (table.to_parquet, pd.read_parquet),
        "jsonl": (
            lambda path: table.to_json(path, orient="records", lines=True),
            lambda path: pd.read_json(path, lines=True),
        ),
    }[suffix]
    write(f"new.{suffix}")
    run(f"predict {router} new.{suffix} --output routed.{suffix}")
    routed = read_back(f"routed.{suffix}")
    assert list(routed) == [*table, "prediction", "probability", "accepted"]
    expected = sklattn.load(router).route(
        table.rename(columns=str.lower)[["subject", "body", "channel"]]
    )
    assert routed["prediction"].tolist() == expected["label"].tolist()
    assert routed["accepted"].tolist() == expected["accepted"].tolist()
    np.testing.assert_allclose(routed["probability"], expected["probability"], atol=1e-6)


def test_predict_takes_no_more_memory_for_more_rows(run, monkeypatch):
    monkeypatch.setattr(reading, "_ROWS_AT_ONCE", 100)
    sklattn.save(fit_tiny("regressor"), "model")
    peaks = []
    for n_rows in (200, 200, 2000):
        pd.DataFrame({"text": ["violin"] * n_rows, "notes": "x" * 2000}).to_csv("in.csv")
        tracemalloc.start()
        assert f"{n_rows:,} rows" in run("predict model in.csv --text text -o out.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_tags_of_a_model_from_python_and_one_warning_for_many_parts(run, monkeypatch, capsys):
    monkeypatch.setattr(reading, "_ROWS_AT_ONCE", 20)
    model = tiny("classifier", epochs=8).fit(
        TEXTS, pd.DataFrame({"a": WHICH, "b": 1, "c": 1 - WHICH})
    )
    sklattn.save(model, "model")
    texts = ["violin", *(f"x{n} y{n} z{n} w{n}" for n in range(60))]
    pd.DataFrame({"text": texts}).to_csv("in.csv")
    with warnings.catch_warnings(action="always"):
        assert main(shlex.split("predict model in.csv --text text -o out.csv")) == 0
    assert capsys.readouterr().err.count("words are unknown") == 1
    assert read("out.csv")["prediction"][0] == "b; c"


def test_evaluate_and_export(run, router, tmp_path):
    assert "100.0% of 37 rows" in run(f"evaluate {router} tickets.csv --output reports/report.html")
    assert "How the model is doing" in (tmp_path / "reports/report.html").read_text("utf-8")
    run(f"export {router} --output router.onnx")
    outputs = onnxruntime.InferenceSession("router.onnx").get_outputs()
    assert [own.name for own in outputs] == ["probabilities", "score", "accepted", "model_metadata"]


def test_the_report_names_the_rows_of_the_spreadsheet(run):
    sklattn.save(fit_tiny("classifier"), "m")
    Path("a.csv").write_text(
        "Tickets\n\ntext,team\nviolin,music\n\na violin,sea\nthe harbour,sea\n"
    )
    run("evaluate m a.csv --text text --label team -o a.html")
    assert re.search(
        "The model m, .* with a.csv.*Row 6: labelled sea", Path("a.html").read_text("utf-8"), re.S
    )


def test_numbers_with_decimal_commas(run):
    assert "its R² is 0.9" in run("train tickets.csv --text body --number hours --epochs 2 -o m")
    run("predict m tickets.csv -o out.csv")
    predicted = pd.read_csv("out.csv")["prediction"].to_numpy().reshape(-1, 2)
    # On so few rows the slope is fitted in folds, whose ridge shrinks more, so it is a tenth high.
    np.testing.assert_allclose(predicted.mean(axis=0), [2.5, 7.5], atol=0.7)
    # TF-IDF has length 1, so the keyword counts more in a text of 4 words than in one of 9.
    np.testing.assert_allclose(predicted, [[2.5, 7.5]] * 100, atol=2)
    tickets(200, 200).to_csv("more.csv", sep=";")
    assert re.search("On 50 rows.*150 further rows do not", run("evaluate m more.csv"), re.DOTALL)


@pytest.mark.parametrize(
    "typed", [["1,200.5", "3"], ["1.200,5", "3"], ["1\xa0200,5", "3,0"], ["1200.5", "３"]]
)
def test_numbers_as_people_type_them(typed):
    found = values.numbers(pd.Series([*typed, "N/A"]), "a.csv")
    np.testing.assert_array_equal(found, [1200.5, 3, np.nan])


@pytest.mark.parametrize(
    ("separator", "typed", "is_refused"),
    [
        (";", "15.000 950", True),
        (";", "15.125 1.250", True),
        (",", "15.000 950", True),
        (",", "15.125 950", False),
        ("\t", "3.800 5.000", False),
        (";", "0.125 1.250", False),
    ],
)
def test_a_point_that_may_mark_thousands(tmp_path, separator, typed, is_refused):
    (path := tmp_path / "a.csv").write_text(
        "\n".join(f"text{separator}{cell}" for cell in ["price", *typed.split()])
    )
    column = reading.read_table(Source(path), ["text"], ["price"])["price"]
    if not is_refused:
        assert values.numbers(column, path).tolist() == list(map(float, typed.split()))
        return
    for reader in (
        values.numbers,
        lambda own, path: values.features(own.to_frame(), path, "price"),
    ):
        with pytest.raises(ValueError, match=r"row 2: in the column 'price'.*thousands"):
            reader(column, path)


def test_labels_as_pandas_and_excel_write_them(run, tmp_path):
    teams = np.resize(["1.0", "2", "1", "2.0", "#N/A", "2", "1", "#REF!"], 200)
    tickets().assign(Team=teams).to_csv("a.csv")
    printed = run("train a.csv --text body --label team --epochs 1 -q -o m")
    assert "of which 150 have" in printed
    assert sklattn.load("m").classes_.tolist() == ["1", "2"]
    run("predict m a.csv -o out.csv")
    assert read("out.csv")["Team"].tolist() == teams.tolist()


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_an_object_is_no_text_and_a_list_no_single_label(run, suffix):
    table = pd.DataFrame({"fields": [{"text": "a"}] * 2, "tags": [["a", "b"], ["b", "a"]]})
    write_table([table], Path("a.jsonl"))
    table.to_parquet("a.parquet")
    assert "as in fields.text" in run(f"train a.{suffix} --label tags -o m --text fields", True)
    sklattn.save(fit_tiny("classifier"), "m")
    assert "row 1: its 'tags' is a list" in run(
        f"evaluate m a.{suffix} --text fields.text --label tags", True
    )


@pytest.mark.parametrize("command", ["predict m", "suggest m", "evaluate m", "train", "explore"])
def test_an_error_names_the_row_of_the_spreadsheet(run, monkeypatch, command):
    monkeypatch.setattr(reading, "_ROWS_AT_ONCE", 20)
    sklattn.save(fit_tiny("classifier", max_length=None), "m")
    rows = ["Tickets", "", "text,team", '"two\nlines",sea', "", *["violin,music"] * 44]
    Path("a.csv").write_text("\n".join([*rows, "a " * 100_001 + ",sea"]))
    flags = "--label team" if command in ("evaluate m", "train") else ""
    assert "a.csv, row 50 is past the limit" in run(
        f"{command} a.csv --text text {flags} -o b.csv", True
    )


def test_an_odd_side_value_is_named_by_its_file_and_row(run):
    tickets().assign(Age=[*range(199), "old"]).to_csv("a.csv")
    tickets().assign(Age=1).to_csv("b.csv")
    command = "train b.csv a.csv --text body --label team --side age -o m"
    assert "a.csv, row 201 cannot be read. The side column 'age'" in run(command, fails=True)


def test_another_encoding_through_a_round_of_labelling(run):
    tickets().replace("sea", "£ fee").replace("SEA", "£ fee").to_csv("a.csv", encoding="cp1252")
    command = "train a.csv --text body --label team --epochs 1 -q -o m"
    assert "--encoding" in run(command, fails=True)
    printed = run(f"{command} --encoding cp1252")
    assert sklattn.load("m").classes_.tolist() == ["Music", "£ fee"]
    for line in printed.splitlines():
        if line.startswith("  sklattn"):
            run(line[10:])
    assert "250 rows" in run(command.replace("a.csv", "a.csv label_next.xlsx --encoding cp1252"))


def in_windows_csv(table):
    table.assign(Team="£").to_csv("next.csv", index=False, encoding="cp1252")


def with_a_note(table):
    Path("next.csv").write_text(table.to_csv(index=False).rstrip() + ",it is music")


def with_corrected_guesses(table):
    table.assign(guess="other").to_csv("next.csv", index=False)


def with_a_new_column(table):
    table.assign(Mine="sea").to_csv("next.csv", index=False)


def on_a_second_sheet(table):
    with pd.ExcelWriter("next.xlsx") as book:
        table.to_excel(book, sheet_name="a", index=False)
        pd.DataFrame({"answers": ["sea"]}).to_excel(book, sheet_name="b")


@pytest.mark.parametrize(
    "fill_in",
    [in_windows_csv, with_a_note, with_corrected_guesses, with_a_new_column, on_a_second_sheet],
)
def test_suggest_replaces_only_an_untouched_round(run, router, fill_in):
    path = Path("next.xlsx" if fill_in is on_a_second_sheet else "next.csv")
    command = f"suggest {router} tickets.csv -o {path} -n"
    run(f"{command} 3")
    run(f"{command} 5")
    fill_in(pd.concat(reading.read_parts(Source(path), ["team"])))
    before = path.read_bytes()
    assert "would be lost" in run(f"{command} 5", fails=True)
    assert path.read_bytes() == before


@pytest.mark.parametrize("typed", [["1,200", "3"], ["1.200", "3,5"], ["$5", "3"]])
def test_numbers_that_could_be_misread_are_refused(typed):
    with pytest.raises(ValueError, match="not a plain number"):
        values.numbers(pd.Series(typed), "a.csv")


def test_titles(run, tmp_path):
    table = tickets(60)
    table.assign(Title=table["Title"][:50]).to_csv("pairs.csv")
    flags = "--text body --title title --checked checked.csv --epochs 1 -q -o m"
    tickets(80)[60:].to_csv("checked.csv")
    assert "its ROUGE-L is" in run(f"train pairs.csv {flags}")
    run("predict m pairs.csv --detail 1 -o out.csv")
    expected = sklattn.load("m").generate(table[["Body"]].set_axis(["body"], axis=1), detail=1)
    assert read("out.csv")["prediction"].tolist() == expected["title"].tolist()
    assert "On 20 rows" in run("evaluate m checked.csv -o report.html")
    assert "On violin" in (tmp_path / "report.html").read_text("utf-8")


def test_any_short_target(run, tmp_path):
    codes = [f"{n:04}" for n in range(0, 9000, 15)]
    pd.DataFrame({"raw": [f"no. {c}" for c in codes], "clean": codes}).to_csv("codes.csv")
    printed = run("train codes.csv --text raw --target clean --epochs 4 -q -o m")
    assert re.search(r"exact match is (1\.0|0\.9)\d+, beside 0\.000 for the text as it is", printed)
    pd.DataFrame({"raw": ["no. 0071", "no. 0002"], "clean": ["0071", "0003"]}).to_csv("new.csv")
    run("predict m new.csv -o out.csv")
    assert '"0071"\n' in (tmp_path / "out.csv").read_text("utf-8")
    assert re.search(r"exact match is 0\.500.*CER.*0\.125", run("evaluate m new.csv"), re.DOTALL)


def test_descriptions_and_an_encoder_give_a_small_model(run, tmp_path):
    pd.DataFrame({"text": TEXTS}).to_csv("unlabelled.csv")
    (tmp_path / "names.csv").write_text("Team,Description\nmusic,a violin\nharbour,\n")
    flags = f"--text text --descriptions names.csv --encoder {write(tmp_path / 'e', 'bert')} -q"
    assert "no score yet" in run(f"train unlabelled.csv {flags} --epochs 2 -o small")
    small = sklattn.load("small")
    assert (small.classes_.tolist(), small.encoder) == (["harbour", "music"], None)
    assert small.target_column_ == "label"
    (tmp_path / "names.json").write_text('{"music": "a violin", "sea": "a harbour"}')
    flags = flags.replace("names.csv", "names.json")
    run(f"train unlabelled.csv {flags} --epochs 2 --no-distill -o large")
    large = sklattn.load("large")
    assert (large.classes_.tolist(), bool(large.encoder)) == (["music", "sea"], True)


def test_a_student_is_scored_beside_its_teacher_and_each_text_is_encoded_once(
    run, tmp_path, monkeypatch
):
    keys, computed = [], cache._computed
    monkeypatch.setattr(
        cache, "_computed", lambda own, how: keys.extend(set(own)) or computed(own, how)
    )
    tickets(100).to_csv("a.csv")
    flags = f"--text body --label team --encoder {write(tmp_path / 'e', 'bert')} --epochs 2"
    printed = run(f"train a.csv {flags} -o m")
    assert re.search(r"Training again.*beside \d\.\d+ for its teacher and", printed, re.DOTALL)
    assert len(keys) == len(set(keys)) > 100


def test_explore(run, tmp_path, browser):
    books = pd.concat([library(40), library(40)[:3]])
    books.to_excel("books.xlsx", index=False)
    flags = "--text title subjects --columns year --clusters 4 --epochs 2 --table clusters.csv"
    assert "43 rows, with 40 different" in run(f"explore books.xlsx {flags} -o books.html")
    page = browser.new_page(offline=True)
    page.goto((tmp_path / "books.html").as_uri())
    assert "name39" in page.content()
    assert "3 repeated or empty rows" in page.inner_text("#notice")
    clustering = read("clusters.csv")["cluster"]
    assert clustering.nunique() == 4
    assert clustering[40:].tolist() == clustering[:3].tolist()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("explore tickets.csv --text body --epochs 1 -o a.csv --table a.csv", "the same file"),
        ("train tickets.csv --text bodyy --label team -o m", "'Body', 'Team'.* mean 'body'"),
        ("train tickets.csv --text body --label teams -o m", "no column 'teams'"),
        ("train tickets.csv --text body -o m", "--label, --tags, --number or --target"),
        ("train tickets.csv --text body --label channel -o m", "1 different values"),
        ("train tickets.csv --text body --label id -o m", "no classes"),
        ("train tickets.csv --text body team --label Team -o m", "named twice"),
        ("train tickets.csv --text body --number team -o m", "row 2: 'Music'"),
        ("train tickets.csv --text body --title title --precision 0.9 -o m", "needs --label"),
        ("train tickets.csv --text body --label team -o tickets.csv", "left as it is"),
        ("train none.csv --text body --label team -o m", "none.csv does not exist"),
        ("predict ROUTER tickets.csv -o ./tickets.csv", "is an input"),
        ("predict ROUTER tickets.csv -o out.pdf", r"\.csv, .*\.xlsx"),
        ("predict ROUTER tickets.csv --text body -o out.csv", "2 text columns"),
        ("predict ROUTER tickets.csv --detail 1 -o out.csv", "is for titles"),
        ("predict none tickets.csv -o out.csv", "no whole sklattn model"),
        ("evaluate ROUTER tickets.csv -o tickets.csv", "is an input"),
        ("export ROUTER -o ROUTER/model.json", "is an input"),
        ("explore tickets.csv --text subject -o a.html", "1 different texts"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(run, router, tmp_path, command, message):
    before = (tmp_path / "tickets.csv").read_bytes()
    assert re.search(message, run(command.replace("ROUTER", str(router)), fails=True))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_wrong_flag_gets_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["train", "a.csv", "--text", "a", "--precision", "100%", "-o", "m"])
    assert re.fullmatch(r"sklattn train: .*'100%' is not above 0.*\n", capsys.readouterr().err)


def test_help_imports_nothing_heavy():
    done = run_python("-X", "importtime", "-m", "sklattn", "train", "--help")
    assert "--descriptions" in done.stdout
    assert not re.search(r"\b(numpy|pandas|sklearn)\b", done.stderr)


@pytest.mark.parametrize(
    ("platform", "argument", "printed"),
    [
        ("win32", r"C:\R&D\my tickets.csv", r'"C:\R&D\my tickets.csv"'),
        ("linux", "my tickets.csv", '"my tickets.csv"'),
        ("linux", "$HOME.csv", "'$HOME.csv'"),
    ],
)
def test_a_printed_command_can_be_pasted(monkeypatch, capsys, platform, argument, printed):
    monkeypatch.setattr("sys.platform", platform)
    say_next("Next", ["predict", argument])
    assert capsys.readouterr().out == f"Next:\n  sklattn predict {printed}\n"


@pytest.mark.parametrize(
    ("platform", "machine", "has_wheels"),
    [("win32", "ARM64", False), ("win32", "AMD64", True), ("linux", "aarch64", True)],
)
def test_tensorflow_is_asked_for_only_where_it_has_wheels(platform, machine, has_wheels):
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    marker = next(own.marker for own in map(Requirement, listed) if own.name == "tensorflow")
    place = {"sys_platform": platform, "platform_machine": machine, "python_version": "3.12"}
    assert marker.evaluate(place) == has_wheels


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("labels", [["music", "sea"], [3, 5]])
def test_a_blank_row_of_one_column_keeps_its_place_and_gets_no_answer(run, suffix, labels):
    model = tiny("classifier", epochs=6).fit(TEXTS, np.array(labels)[WHICH])
    sklattn.save(model, "m")
    texts = pd.DataFrame({"text": [None, "a violin", None, None, "a harbour"]})
    Path("a.csv").write_text("text\n\na violin\n\n\na harbour\n\n")
    texts.to_excel("a.xlsx", index=False)
    texts.to_parquet("a.parquet")
    run(f"predict m a.{suffix} --text text -o out.csv")
    assert read("out.csv")["prediction"].tolist() == ["", str(labels[0]), "", "", str(labels[1])]


def test_an_empty_text_column_is_named(run):
    sklattn.save(fit_tiny("classifier"), "m")
    tickets().assign(Body=" ").to_csv("a.csv")
    assert "is empty in ['body']" in run("predict m a.csv --text body -o out.csv", True)
    assert "is empty in ['body']" in run("evaluate m a.csv --text body --label team", True)
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("step", [1, -1])
def test_any_row_of_a_long_file_settles_how_numbers_are_written(run, monkeypatch, step):
    X = pd.DataFrame({"text": TEXTS, "amount": 15_000.0 * WHICH + 15})
    sklattn.save(model := tiny("regressor").fit(X, WHICH), "m")
    monkeypatch.setattr("sklattn._tables.reading._ROWS_AT_ONCE", 2)
    amounts = ["15,000.50", "12", "7", "8", "15,000", "9"][::step]
    pd.DataFrame({"text": "a", "amount": amounts}).to_csv("a.csv", index=False)
    run("predict m a.csv -o out.csv")
    plain = pd.DataFrame({"text": "a", "amount": [float(a.replace(",", "")) for a in amounts]})
    np.testing.assert_allclose(pd.read_csv("out.csv")["prediction"], model.predict(plain), 1e-5)

import csv
import datetime
import gzip
import json
import sys
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sklattn._tables import reading
from sklattn._tables.source import Source
from sklattn._tables.writing import write_table
from sklattn.datasets import read_table
from tests.helpers import run_python

CLEAN = 'Title,Subjects\n"Pasta, fresh",Cooking; Italy\nNA,\n1984,École\n'
ROWS = [["Pasta, fresh", "Cooking; Italy"], ["NA", ""], ["1984", "École"]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        'Title;Subjects\nPasta, fresh;"Cooking; Italy"\nNA;\n1984;École\n',
        "Title\tSubjects\nPasta, fresh\tCooking; Italy\nNA\t\n1984\tÉcole",
        CLEAN.replace("\nNA", "\n\n,\nNA"),
        CLEAN.replace("Title,Subjects", " TITLE , subjects"),
        "Inventory of 2018\n\n" + CLEAN,
        CLEAN.replace("Subjects\n", 'Subjects\nName?,Topics?\n"{""ImportId"":""Q1""}",x\n'),
        'A "title, above\nsep=,\n' + CLEAN.replace("École\n", "École,,\nTitle,Subjects\n"),
    ],
)
def test_a_csv_as_people_save_it(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content.encode())
    assert read_table(tmp_path / "a.csv", ["Title", "Subjects"]).to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8.*--encoding"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        (b'Title,Subjects\nx,y\n"a,b\nc,d\n12",e\n', "line 3: a quote"),
        (b'Id,Title,Subjects\n1,"a,b\n2,12",e\n', "line 2: a quote"),
        (b"Id,Title,Subjects\n1,a,b\n2,c\nd,e\n", "line 3: fewer cells"),
        (b"Id,Title,Subjects\n1,a,call me on\n555123\n", "line 3: fewer cells"),
        (b"Title,Subjects\na,b\nc\nd,e\n", "line 3: fewer cells"),
        (b"Title\tSubjects\na\tb\nc\n", "line 3: fewer cells"),
        (b"Name,Topic\na,b\n", "no column 'Title'. Its columns are 'Name', 'Topic'"),
        (b"Title,Subjects\na,b,c\n", "line 2: more cells"),
        (b'Title,Subjects\n"a,b\n', "line 2"),
        (b"Title,Subjects\n", "no rows"),
    ],
)
def test_a_bad_csv_names_the_cause(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / "a.csv", ["Title", "Subjects"])


@pytest.mark.parametrize("cell", ['12" pizza', '"Pasta', 'Pasta"', '"Fresh" pasta', '"'])
def test_a_lone_quote_in_a_tab_separated_file_is_text(tmp_path, cell):
    rows = [[cell, "Cooking"], ["Stars", "Sky"], [cell, "Italy"]]
    (tmp_path / "a.tsv").write_text("\n".join(map("\t".join, [["Title", "Subjects"], *rows])))
    assert read_table(tmp_path / "a.tsv", ["Title", "Subjects"]).to_numpy().tolist() == rows


def test_doubled_quotes_are_one_only_inside_a_quoted_cell(tmp_path):
    (tmp_path / "a.tsv").write_text('Title\tSubjects\nSet x = ""\tCode\n"A 12"" pizza"\tItaly\n')
    table = read_table(tmp_path / "a.tsv", ["Title", "Subjects"])
    assert table["Title"].tolist() == ['Set x = ""', 'A 12" pizza']


def test_a_quote_that_swallows_rows_is_named(tmp_path):
    (tmp_path / "a.csv").write_text('Title;Subjects\n"Pasta;Cooking\nStars;Sky\n12";Pizza\n')
    with pytest.raises(ValueError, match=r"line 2.*quote"):
        read_table(tmp_path / "a.csv", ["Title", "Subjects"])


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("cell", ["a\nb", "Hi@ you\nthere", "a@b\nc", "Dear all@\nit broke@\nbye"])
def test_quoted_cells_and_headings_hold_line_breaks_and_separators(tmp_path, separator, cell):
    cell = cell.replace("@", separator)
    lines = [f'"{cell}"{separator}Team', f'"{cell}"{separator}x', f"plain{separator}y"]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    found = read_table(tmp_path / "a.csv", [cell, "team"])
    assert found.to_numpy().tolist() == [[cell, "x"], ["plain", "y"]]


def test_rows_with_ids_may_lack_their_empty_last_cells(tmp_path):
    (tmp_path / "a.csv").write_text("id,text,team\nT-1,a,x\nT-2,b\nT-3,c\n")
    assert read_table(tmp_path / "a.csv", ["team"])["team"].tolist() == ["x", "", ""]


@pytest.mark.parametrize("name", ["a.csv", "padded.csv", "a.xlsx"])
def test_a_title_that_is_a_column_name_is_no_header(tmp_path, name):
    rows = [["Feedback"], ["ID", "Feedback", "Team"], [1, "good", "Feedback"], [2, "bad", "x"]]
    (tmp_path / "a.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    rows[0] += ["", ""]
    pd.DataFrame(rows).to_csv(tmp_path / "padded.csv", header=False, index=False)
    pd.DataFrame(rows).to_excel(tmp_path / "a.xlsx", header=False, index=False)
    assert read_table(tmp_path / name, "feedback")["feedback"].tolist() == ["good", "bad"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "mac_roman", "utf-8-sig"])
def test_a_named_encoding(tmp_path, encoding):
    (tmp_path / "a.csv").write_text(CLEAN, encoding)
    found = read_table(tmp_path / "a.csv", ["Title", "Subjects"], encoding=encoding)
    assert found.to_numpy().tolist() == ROWS


@pytest.mark.parametrize(("encoding", "message"), [("x", "no encoding"), ("cp1252", "marked")])
def test_an_encoding_that_cannot_be_right(tmp_path, encoding, message):
    (tmp_path / "a.csv").write_text(CLEAN, "utf-8-sig")
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / "a.csv", ["Subjects"], encoding=encoding)


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.json", "a.json.gz", "b.json", "a.parquet"])
def test_packed_listed_and_nested_rows(tmp_path, name):
    records = [
        {"id": n, "Fields": {"text": text, "by": {"team": "x"}}} for n, text in enumerate("ab")
    ]
    lines, listed = "\n".join(map(json.dumps, records)), json.dumps(records, indent=1)
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(listed.encode()))
    (tmp_path / "a.json").write_text("\ufeff\n" + listed, "utf-8")
    (tmp_path / "b.json").write_text(lines)
    pd.DataFrame(records).to_parquet(tmp_path / "a.parquet")
    found = read_table(tmp_path / name, ["id", "fields.text", "fields.by.team"])
    assert found.to_numpy().tolist() == [[0, "a", "x"], [1, "b", "x"]]
    with pytest.raises(ValueError, match=r"mean 'fields\.text'"):
        read_table(tmp_path / name, ["fields.txt"])


def test_merged_cells_give_each_row_their_value_and_a_stray_cell_blocks_nothing(tmp_path):
    book = openpyxl.Workbook()
    for row in [[], [None, "text", "team"], *([None, f"t{n}", f"x{n}"] for n in range(21))]:
        book.active.append(row)
    book.active.merge_cells("C3:C22")
    book.active.merge_cells("C23:C30")
    far = book.create_sheet("Far")
    far["A1"] = far["XFD1048576"] = 1
    book.save(path := tmp_path / "a.xlsx")
    for sheet in (None, "sheet"):
        found = reading.read_table(Source(path, sheet), ["text", "team"])
        assert found["team"].tolist() == ["x0"] * 20 + ["x20"]
        assert found.index.tolist() == list(range(3, 24))
    with pytest.raises(ValueError, match="stray cell"):
        read_table(path, "text", sheet="far")


def test_a_damaged_gzip_file_is_named(tmp_path):
    whole = gzip.compress(CLEAN.encode())
    for content in (whole[:-9], whole[:12] + bytes(9) + whole[21:], CLEAN.encode()):
        (tmp_path / "a.csv.gz").write_bytes(content)
        with pytest.raises(ValueError, match=r"a\.csv\.gz"):
            read_table(tmp_path / "a.csv.gz", ["Title", "Subjects"])


def test_written_text_is_no_formula(tmp_path):
    table = pd.DataFrame({"=h": ["=1+1", "\t@x", "plain"], "n": [-1, "-2.5", 3]})
    write_table([table], tmp_path / "a.csv")
    rows = list(csv.reader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert rows == [["'=h", "n"], ["'=1+1", "-1"], ["'\t@x", "-2.5"], ["plain", "3"]]


CELLS = st.text(st.sampled_from('ab é,;|\t"\n=+-@1'), min_size=1).map(lambda t: f"{t.strip()}x")


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".xlsx", ".parquet", ".jsonl"])
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows=st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=5))
def test_what_is_written_is_read_back(tmp_path, suffix, rows):
    table = pd.DataFrame(rows, columns=["a", "b"], dtype=object)
    assert write_table([table, table], tmp_path / f"t{suffix}") == 2 * len(rows)
    assert read_table(tmp_path / f"t{suffix}", ["A", "b"]).to_numpy().tolist() == rows * 2


def test_in_a_file_of_one_column_a_comma_is_text(tmp_path):
    (tmp_path / "a.csv").write_text('text\nHi, you; there\n"one, ""two"""\n')
    assert read_table(tmp_path / "a.csv", "text")["text"].tolist() == [
        "Hi, you; there",
        'one, "two"',
    ]


def test_a_long_cell_is_read_and_the_limit_of_csv_stays(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n" + "x" * 200_000 + ",y\n")
    limit = csv.field_size_limit()
    assert len(read_table(tmp_path / "a.csv", ["a"])["a"][0]) == 200_000 > limit
    assert csv.field_size_limit() == limit


def test_a_fault_in_a_late_part_has_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_ROWS_AT_ONCE", 2)
    (tmp_path / "a.csv").write_text('Title\n\na,b\n"x\ny",1\n' + "x,1\n" * 5 + "x,1,2\n")
    with pytest.raises(ValueError, match="row 10, which starts on line 11: more cells"):
        read_table(tmp_path / "a.csv", ["a", "b"])


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    book, rows = openpyxl.Workbook(), [["Stock"], [], ["TITLE", "Year"], ["NA", 1984], [], ["b"]]
    book.active.append(["Notes"])
    sheet = book.create_sheet("Books")
    for row in rows:
        sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert read_table(path, ["title", "year"]).to_numpy().tolist() == [["NA", 1984], ["b", ""]]
    book.copy_worksheet(sheet).title = "More"
    book.save(path)
    with pytest.raises(ValueError, match=r"sheets \['Books', 'More'\]"):
        read_table(path, ["title"])
    assert len(read_table(path, ["title"], sheet="more")) == 2


def test_a_workbook_gets_text_as_text_and_numbers_as_numbers(tmp_path):
    day, long_id = datetime.datetime(2020, 1, 31), 2**60 + 1
    row = ["=1+1", "007", "http://a.example", 2.5, day, long_id, None, True]
    write_table([pd.DataFrame([row], columns=list("abcdefgh"), dtype=object)], tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active[2]
    assert [cell.value for cell in cells] == [*row[:5], str(long_id), None, True]
    assert [cell.data_type for cell in cells[:3]] == ["s"] * 3


def test_a_workbook_keeps_dates_and_times(tmp_path):
    typed = [datetime.datetime(1900, m, d, 6) for m, d in ((1, 1), (2, 28), (3, 1))]
    typed += [datetime.time(9, 30), datetime.time(), datetime.timedelta(hours=30), 1e20]
    others = [datetime.date(1850, 5, 1), datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)]
    others += ["<r><t>a</t></r>", "<r>&</r>", Decimal("1.2345678901234567")]
    table = pd.DataFrame({"a": typed + others, "b": 1}, dtype=object)
    write_table([table], tmp_path / "a.xlsx")
    expected = typed + list(map(str, others))
    assert read_table(tmp_path / "a.xlsx", "a")["a"].tolist() == expected
    assert [
        c.value for c in openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"][1:]
    ] == expected


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_parquet_lists_come_out_whole_as_valid_json(tmp_path, suffix):
    vector, nan = [n / 7 for n in range(1536)], float("nan")
    columns = {"v": [vector], "o": [{"x": [nan, float("inf")], "d": datetime.date(1850, 5, 1)}]}
    pq.write_table(pa.table(columns | {"n": [nan], "b": [b"\xff"]}), tmp_path / "a.parquet")
    write_table(reading.read_parts(Source(tmp_path / "a.parquet"), ["v"]), tmp_path / f"b{suffix}")
    v, o, n, b = read_table(tmp_path / f"b{suffix}", list("vonb")).iloc[0]
    if suffix != ".jsonl":
        v, o = json.loads(v), json.loads(o)
    assert (v, o, b) == (vector, {"x": [None, "inf"], "d": "1850-05-01"}, "/w==")
    assert n in (None, "")


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl"])
def test_repeated_column_names_are_numbered(tmp_path, suffix):
    table = pd.DataFrame([list("wxyz")], columns=["Comment", "Comment", "Comment.1", "Comment"])
    write_table([table], path := tmp_path / f"a{suffix}")
    found = pd.read_parquet(path) if suffix == ".parquet" else pd.read_json(path, lines=True)
    assert found.to_dict("records") == [
        {"Comment": "w", "Comment.2": "x", "Comment.1": "y", "Comment.3": "z"}
    ]


FULL_DISK = """
import os, resource, signal, sys, pandas, pathlib, xlsxwriter
from sklattn._tables.writing import write_table
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
for n_rows, n_bytes in ((5000, 20_000), (1, 1000)):  # among the rows, and at the end
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, n_bytes))
    try:
        write_table([pandas.DataFrame({"a": ["secret"] * n_rows})], pathlib.Path(sys.argv[1]))
    except OSError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit for a file's size")
def test_a_workbook_on_a_full_disk_is_one_error_and_leaves_nothing(tmp_path):
    done = run_python("-c", FULL_DISK, tmp_path / "a.xlsx", TMPDIR=str(tmp_path))
    assert (done.stdout.count("File too large"), done.stderr) == (2, "")
    assert not list(tmp_path.iterdir())


def test_json_lines_keep_long_ids_and_late_keys(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_ROWS_AT_ONCE", 2)
    records = [{"id": 2**60 + 1, "text": "a"}, {"text": "b"}, {"text": "c", "tags": ["x"]}]
    (tmp_path / "a.jsonl").write_text("\n\n".join(map(json.dumps, records)))
    write_table(reading.read_parts(Source(tmp_path / "a.jsonl"), ["text"]), tmp_path / "b.jsonl")
    written = map(json.loads, (tmp_path / "b.jsonl").read_text().splitlines())
    assert list(written) == [{"id": None, "tags": None} | record for record in records]


def test_rarer_types_of_parquet_are_read_or_named(tmp_path):
    pq.write_table(pa.table({"a": pa.array(["x", ""], pa.string_view())}), tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet", "a")["a"].tolist() == ["x"]
    pq.write_table(pa.table({"a": pa.array([10**8], pa.date32())}), tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="a date outside the years"):
        read_table(tmp_path / "a.parquet", "a")


def test_parquet_keeps_its_types(tmp_path):
    table = pd.DataFrame({"id": pd.array([2**60 + 1, None], "Int64"), "text": ["a", "b"]})
    table.to_parquet(tmp_path / "a.parquet", index=False)
    write_table(
        reading.read_parts(Source(tmp_path / "a.parquet"), ["text"]), tmp_path / "b.parquet"
    )
    found = pd.read_parquet(tmp_path / "b.parquet", dtype_backend="numpy_nullable")
    assert found["id"].tolist() == [2**60 + 1, pd.NA]


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".jsonl"])
def test_a_file_of_another_format_is_named(tmp_path, suffix):
    (tmp_path / f"a{suffix}").write_text(CLEAN)
    with pytest.raises(ValueError, match=rf"a\{suffix}"):
        read_table(tmp_path / f"a{suffix}", ["Title"])


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_a_failed_write_leaves_the_old_file(tmp_path, suffix):
    def parts():
        yield pd.DataFrame({"a": ["x"]})
        raise KeyboardInterrupt

    (path := tmp_path / f"a{suffix}").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(parts(), path)
    assert [(own, own.read_text()) for own in tmp_path.iterdir()] == [(path, "old")]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", [None, "index", "split", "table", "records"])
@pytest.mark.parametrize("columns", [["Title", "Subjects"], ["Title"]])
def test_each_layout_of_to_json(tmp_path, orient, indent, columns):
    table = pd.DataFrame(ROWS, [7, 3, 5], ["Title", "Subjects"])[columns]
    table.to_json(tmp_path / "a.json", orient=orient, indent=indent)
    assert read_table(tmp_path / "a.json", columns).to_numpy().tolist() == table.values.tolist()
    with pytest.raises(ValueError, match="no column 'Author'"):
        read_table(tmp_path / "a.json", ["Author"])


def test_one_nested_object_is_one_row(tmp_path):
    (tmp_path / "a.json").write_text('{"fields": {"text": "a", "team": "b"}}')
    assert read_table(tmp_path / "a.json", ["fields.text"]).to_numpy().tolist() == [["a"]]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_quoted_line_break_is_kept_as_it_is(tmp_path, ending):
    cells = ["a\r\nb", "c\rd", "e\nf"]
    lines = ["id,text", *(f'x,"{cell}"' for cell in cells)]
    (tmp_path / "a.csv").write_bytes(ending.join(lines).encode())
    assert read_table(tmp_path / "a.csv", ["text"])["text"].tolist() == cells

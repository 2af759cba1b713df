import csv
import gzip
import io
import pickle
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from milbench_plugins.formats.folders.table_sources import read_small_table
from milbench_plugins.formats.tables import text
from milbench_plugins.formats.tables.delimited import Dialect
from milbench_plugins.formats.tables.numbers import NumberReader

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "bag,label,mass,charge\n007,1,1234.5,-2\n007,1,0.25,3\né,0,1.5,4\n7,0,2.5,5\né,0,8,6\n"
SEMICOLONS = CLEAN.replace(",", ";")
QUOTED = re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN)
AS_SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("\n", " \n "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": QUOTED.replace(".", ","),
    "thousands": SEMICOLONS.replace(".", ",").replace("1234", "1\u00a0234"),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": QUOTED.replace(",", " , "),
    "title": "Assay results, March 2024\n\n" + CLEAN,
    "padded title": "Assay 12,,,\nExported,2024,,\n,,,\n" + CLEAN,
    "two header rows": "what,what,physical,physical\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "blank rows": CLEAN.replace("\né", "\n\n,,,\n  \né") + ",,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "one trailing separator": CLEAN.replace("4\n", "4,\n"),
    "capitals": CLEAN.replace("bag,label", " Bag ID,LABEL "),
    "signs": CLEAN.replace(",1,", ",+1,").replace(",0,", ",−1,").replace("-2", "−2"),
    "words": CLEAN.replace(",1,", ",Yes,", 1).replace(",1,", ",yes,").replace(",0,", ",NO,"),
    "truth values": CLEAN.replace(",1,", ",TRUE,").replace(",0,", ",FALSE,"),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
}


def cut_into_pieces(monkeypatch, lines):
    monkeypatch.setattr(text, "BATCH_CELLS", 0)
    monkeypatch.setattr(text, "FEW_LINES", lines)


@pytest.mark.parametrize("piece", [1, 70])
@pytest.mark.parametrize("saved", AS_SAVED)
def test_a_table_as_people_save_it_equals_the_clean_one(read, monkeypatch, saved, piece):
    cut_into_pieces(monkeypatch, piece)
    data = read(AS_SAVED[saved])
    assert [bag.tolist() for bag in data.bags] == [[[1234.5, -2], [0.25, 3]], [[1.5, 4], [8, 6]], [[2.5, 5]]]
    assert (data.bag_ids, data.labels.tolist()) == (["007", "é", "7"], [1, 0, 0])
    assert data.feature_names == ["mass", "charge"]


@pytest.mark.parametrize("name", ["a.TSV", "a.txt", "a.data", "a.dat", "a", "a.csv.gz"])
def test_the_suffix_does_not_matter(read, name):
    assert len(read(gzip.compress(CLEAN.encode()) if name.endswith("gz") else CLEAN, name)) == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2.5", "2.5x", 'line 7, column "mass": "2.5x" is not a number'),
        ("2.5", "", 'line 7, column "mass": the value is missing'),
        ("2.5", "NA", 'line 7, column "mass": the value is missing'),
        ("2.5", "1e999", 'line 7, column "mass": the value is infinite'),
        ("1234.5", "12%", 'line 4, column "mass": "12%" is not a number'),
        ("2.5,5", "2.5", 'line 7, column "charge": the row ends after 3 of 4'),
        ("2.5,5", "2,5,5", "line 7, column 5: the row has 5 cells"),
        (",8,6\n", "", 'line 8, column "mass": the row ends after 2 of 4'),
        ("\n7,0", '\n"7,0', "line 7: a quote is not closed"),
        ("\n7,0", "\n,0", 'line 7, column "bag": the bag is missing'),
        ("\n7,0", "\n7,?", 'line 7, column "label": the label is missing'),
        ("é,0,8", "é,1,8", 'line 8, column "label": bag "é" is labelled "1" here and "0" on line 6'),
        ("8,6\n", "8,6\nTotal,2,1,1\n", 'line 9, column "bag": "Total" looks like a row of totals'),
    ],
)
def test_damage_is_reported_with_its_file_line_and_column(refusal, old, new, message):
    assert f"assay.csv, {message}" in refusal("A title\n\n" + CLEAN.replace(old, new))


@pytest.mark.parametrize("bad", ["b9,1,x,1", "b9,1,1", "b9,1,,1", "b9,0,1,1"])
def test_lines_are_counted_right_far_into_a_file(refusal, monkeypatch, bad):
    cut_into_pieces(monkeypatch, 22)
    rows = "".join(f'"b\n{n}",0,{n}.5,1\n\nb9,1,1,1\n,,,\n' for n in range(300))
    assert "line 1502," in refusal(f"bag,label,a,b\n{rows}{bad}\nb9,1,1,1\n")


def test_missing_values_stay_missing_until_a_fold_imputes_them(read):
    data = read(CLEAN.replace("2.5,5", ",n/a"), impute="median")
    assert np.isnan(data.bags[2]).all() and np.isnan(data.bags.instances).sum() == 2
    assert data.impute == "median"


def test_a_number_that_may_be_a_thousand_times_larger_is_not_guessed(read, refusal):
    table = "bag\tlabel\tmass\na\t1\t1,234\nb\t0\t2,500\n"
    assert '"1,234" may be 1234 or 1.234' in refusal(table)
    assert read(table, decimal="comma").bags[0] == 1.234
    assert read(table, decimal="point").bags[0] == 1234
    german = "bag;label;mass\na;1;1.234\nb;0;2,5\n"
    assert "decimal=comma" in refusal(german)
    assert read(german, decimal="comma").bags.instances.tolist() == [[1234], [2.5]]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for_and_then_read(read, refusal, encoding):
    assert f"encoding={encoding}" in refusal(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding).bag_ids[1] == "é"


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "is empty"), ("bag,label,a\n", "has no rows"), ("slide,label\na,x\nb,y\n", "labels=FILE")],
)
def test_a_file_without_instances_says_so(refusal, content, message):
    assert message in refusal(content)


def test_a_truncated_archive_is_refused(refusal):
    assert "cannot be read" in refusal(gzip.compress(CLEAN.encode())[:-12], "a.csv.gz")


def test_a_label_table_is_read_as_text_with_line_numbers(tmp_path):
    (tmp_path / "labels.csv").write_text("Cohort A\n\nslide;grade\n001; 2\n\n002;\n")
    slides, grades = read_small_table(tmp_path / "labels.csv").columns
    assert (slides.cells, grades.cells) == (["001", "002"], ["2", ""])
    assert grades.place(1).endswith('labels.csv, line 6, column "grade"')


@pytest.mark.parametrize("end", ["", "\n", "\n\n"])
@pytest.mark.parametrize("count", [2, 4, 5, 6, 10])
def test_each_row_is_read_once_wherever_the_pieces_end(read, tmp_path, monkeypatch, count, end):
    cut_into_pieces(monkeypatch, 5)
    data = read("bag,label,a\n" + "\n".join(f'"b\n{n}",{n % 2},{n}.5' for n in range(count)) + end)
    assert data.bags.instances.ravel().tolist() == [n + 0.5 for n in range(count)]
    places = read_small_table(tmp_path / "assay.csv").columns[0].lines
    assert places == [f"{tmp_path / 'assay.csv'}, line {line}" for line in range(2, 2 * count + 1, 2)]


def test_a_table_of_one_column_is_not_cut_at_a_space_in_its_header(tmp_path):
    (tmp_path / "a.csv").write_text("Canonical SMILES\nCCO\nCCN\n")
    [column] = read_small_table(tmp_path / "a.csv").columns
    assert (column.name, column.cells) == ("Canonical SMILES", ["CCO", "CCN"])


@pytest.mark.parametrize("second", ["fine", '"quoted"', '"open too'])
def test_an_open_quote_in_the_last_column_swallows_no_rows(refusal, second):
    table = "bag,label,a,note\n" + "a,1,1,x\n" * 300 + f'b,0,2,"open\nc,1,3,x\nd,0,4,{second}\n'
    assert "line 302: a quote is not closed" in refusal(table)


@pytest.mark.parametrize("content", [pickle.dumps({"a": 1.5}), b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0"])
def test_a_binary_file_is_called_one(refusal, content):
    message = refusal(content, "bags.bin")
    assert "is a binary file" in message and "UTF-8" not in message


CELLS = st.sampled_from(["", "1", " a", "é ", '"b,c"', ' "d" ', '""', '"e\nf"', 'g"', '"h, ""i"""'])


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1, max_size=4))
def test_both_parsers_cut_padded_and_quoted_cells_alike(rows):
    lines, dialect = "".join("a," + ",".join(row) + "\n" for row in rows), Dialect(",")
    expected = [list(map(str.strip, row)) for row in csv.reader(io.StringIO(lines), skipinitialspace=True)]
    lines = dialect.without_padding(lines)
    assert [list(map(str.strip, row)) for row in dialect.rows(lines)] == expected
    if batch := dialect.batch(lines, 4, [], range(4), NumberReader()):
        assert [[cell.as_py().strip() for cell in row] for row in zip(*batch.others, strict=True)] == expected


@pytest.mark.parametrize("extra", ["", ","])
def test_blank_rows_and_trailing_separators_leave_a_missing_last_value_missing(read, extra):
    data = read(f"bag,label,a,b\nx,1,1,2{extra}\n,,,\ny,0,3,\nz,0,5,6\n", impute="mean")
    np.testing.assert_array_equal(data.bags.instances, [[1, 2], [3, np.nan], [5, 6]])


def test_a_cell_may_hold_a_long_document(read):
    data = read(f"bag,label,a,note\nx,1,1,{'word ' * 40_000}\ny,0,3,short\n", ignore="note")
    assert data.bags.instances.ravel().tolist() == [1, 3]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(".,"))
def test_every_float_is_read_exactly(values, mark):
    lines = "".join(f"b;{value!r}\n" for value in values).replace(".", mark)
    reader = NumberReader("point" if mark == "." else "comma")
    assert Dialect(";").batch(lines, 2, [1], [0], reader).features.ravel().tolist() == values

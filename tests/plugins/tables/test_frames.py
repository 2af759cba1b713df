"""DataFrames, Parquet and Excel."""

import inspect
import io

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

import milbench

pytestmark = pytest.mark.filterwarnings("error")

FRAME = pd.DataFrame(
    {"bag": [17, 3, 17], "label": [True, False, True], "a": [1.234, 2.5, 3.0], "b": [4, 5, 6]}
)
BAGS = [[[1.234, 4], [3, 6]], [[2.5, 5]]]


def workbook(sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


ROWS = [list(FRAME), *FRAME.astype(object).to_numpy().tolist()]


def is_the_frame(data):
    return ([bag.tolist() for bag in data.bags], data.bag_ids, data.labels.tolist()) == (
        BAGS,
        ["17", "3"],
        [1, 0],
    )


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.set_index("bag"),
        FRAME.convert_dtypes(),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
        FRAME.astype(object),
        FRAME.astype(str),
        FRAME.astype({"bag": "category", "b": "category", "a": "Sparse[float]"}),
        FRAME.reindex([0, 9, 1, 2]),
        FRAME.assign(a=[1.234, "2,5", 3]).assign(b=[4.0, 5, 6]).replace({1.234: "1.2340"}),
        pd.DataFrame(
            {"bag": FRAME.bag, "label": FRAME.label, "vector": FRAME[["a", "b"]].to_numpy().tolist()}
        ),
    ],
)
def test_a_frame_is_read_whatever_its_types_and_left_as_it_was(frame):
    before = frame.copy()
    assert is_the_frame(milbench.load(frame))
    assert frame.equals(before)


def test_a_frame_without_names_is_read_by_structure_or_by_its_own_column_numbers():
    bags = np.repeat(np.arange(6), 2)
    frame = pd.DataFrame(np.column_stack([bags % 2, bags, np.linspace(0, 1, 12)]))
    for data in milbench.load(frame), milbench.load(frame, label=0, bag=1):
        assert data.labels.tolist() == [0, 1] * 3 and data.bags.n_features == 1


def test_single_precision_stays_single_unless_a_value_would_change():
    single = FRAME.astype({"a": "float32"})
    assert milbench.load(single).bags.dtype == np.float32
    assert milbench.load(single.assign(b=2**24 + 1)).bags[0][0, 1] == 2**24 + 1


@pytest.mark.parametrize(("column", "value"), [("a", None), ("a", "x"), ("label", None), ("bag", None)])
def test_a_bad_cell_in_a_frame_is_named_by_its_index(column, value):
    frame = FRAME.astype(object).set_axis(["p", "q", "r"])
    frame.loc["q", column] = value
    with pytest.raises(milbench.InputError, match=f'index q, column "{column}"'):
        milbench.load(frame)


def test_parquet_is_read_and_a_bad_cell_named_by_its_row(read, refusal):
    assert is_the_frame(read(FRAME.set_index("bag").to_parquet(), "a.parquet"))
    assert 'row 2, column "a": the value is missing' in refusal(
        FRAME.assign(a=[1, None, 2]).to_parquet(), "a.parquet"
    )


def test_the_table_is_found_among_sheets_and_below_a_title(read, refusal):
    data = [[], [None, "Assay 12"], [], *([None, *row] for row in ROWS)]
    assert is_the_frame(read(workbook({"Notes": [["Made in 2024"]], "Data": data, "Blank": []}), "a.xlsx"))
    data[5][3] = "high"
    message = refusal(workbook({"Notes": [], "Data": data}), "a.xlsx")
    assert 'a.xlsx, sheet "Data", row 6, column "a": "high" is not a number' in message


def test_a_merged_cell_holds_for_each_of_its_rows(read):
    book = openpyxl.load_workbook(io.BytesIO(workbook({"a": [[], ROWS[0], ROWS[1], ROWS[3], ROWS[2]]})))
    for cells in "A3:A4", "B3:B4":
        book.active.merge_cells(cells)
    book.save(file := io.BytesIO())
    assert is_the_frame(read(file.getvalue(), "a.xlsx"))


def test_of_two_sheets_with_tables_the_user_chooses(read, refusal):
    book = workbook({"Train": ROWS[:3], "Test": [["Held out"], *ROWS]})
    assert "Pass sheet=Train or sheet=Test" in refusal(book, "a.xlsx")
    assert is_the_frame(read(book, "a.xlsx", sheet="test"))


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.xlsx", workbook({"a": ROWS})), ("a.parquet", FRAME.to_parquet())],
    ids=["xlsx", "parquet"],
)
@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_truncated_file_is_refused(refusal, name, content, share):
    assert name in refusal(content[: int(share * len(content))], name)


def test_a_small_file_that_declares_a_huge_size_is_refused(refusal):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "bag", 1
    book.save(file := io.BytesIO())
    assert "the limit is 50,000,000 cells" in refusal(file.getvalue(), "a.xlsx")
    caps_pages = "max_rows_per_page" in inspect.signature(pq.write_table).parameters
    constant = pd.DataFrame({"bag": np.zeros(5_000_000, bool)}).to_parquet(
        row_group_size=5_000_000,
        column_encoding={"bag": "RLE"},
        use_dictionary=False,
        **({"max_rows_per_page": 5_000_000} if caps_pages else {}),
    )
    assert "the limit is 1,100 per byte" in refusal(constant, "a.parquet")

import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import savemat
from scipy.io.matlab import MatlabObject

import milbench
from milbench import InputError

ROWS = np.arange(21.0).reshape(7, 3) ** 1.5
IDS = np.array([1, 1, 2, 3, 3, 3, 4])
LABELS = np.array([1, -1, 1, -1])
BAGS = [ROWS[bag == IDS] for bag in range(1, 5)]
FLAT = {"features": ROWS, "bag_ids": IDS, "labels": LABELS[IDS - 1]}


def cell(*columns):
    result = np.empty((len(columns[0]), len(columns)), dtype=object)
    for number, column in enumerate(columns):
        for row, entry in enumerate(column):
            result[row, number] = entry
    return result


def record(**fields):
    result = np.empty((1, len(next(iter(fields.values())))), dtype=[(name, object) for name in fields])
    for name, values in fields.items():
        result[name] = cell(values).T
    return result


def prtools(numbers, names=("negative", "positive")):
    lablist = cell([np.array(names), "millab"], [[], 1], [[], 0], ["crisp", []])
    ident = {"milbag": np.array([f"b{bag:<3}" for bag in IDS])}
    return MatlabObject(
        record(data=[ROWS], lablist=[lablist], nlab=[np.c_[numbers]], ident=[ident]), "dataset"
    )


@pytest.fixture
def load(tmp_path):
    def load(variables, **options):
        savemat(tmp_path / "d.mat", variables)
        return milbench.load(tmp_path / "d.mat", **options)

    return load


def assert_is_the_sample(data):
    assert [bag.tolist() for bag in data.bags] == [bag.tolist() for bag in BAGS]
    assert data.labels.tolist() == [1, 0, 1, 0]


LAYOUTS = {
    "flat": FLAT,
    "sparse": FLAT | {"features": sparse.csc_array(ROWS), "labels": sparse.csc_array([FLAT["labels"] * 1.0])},
    "transposed": FLAT | {"features": ROWS.T},
    "a label per bag": FLAT | {"labels": LABELS},
    "other names": {"X": ROWS, "bagID": IDS, "Y": FLAT["labels"], "comment": "seven"},
    "in a struct": {"d": FLAT},
    "text ids": FLAT | {"bag_ids": cell([f"m{bag}" for bag in IDS])},
    "bags x 2": {"data": cell(BAGS, LABELS)},
    "2 x bags": {"data": cell(BAGS, LABELS).T},
    "with names": {"data": cell(["a", "b", "c", "d"], BAGS, ["yes", "no", "yes", "no"])},
    "cell and vector": {"D": cell([bag.T for bag in BAGS]).T, "L": LABELS},
    "sparse cells": {"bags": cell([sparse.csc_array(bag) for bag in BAGS]), "labels": LABELS},
    "struct array": {"bags": record(instance=BAGS, label=LABELS)},
    "prtools": {"x": prtools([2, 2, 1, 2, 2, 2, 1])},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_bags(load, layout):
    assert_is_the_sample(load(LAYOUTS[layout]))


@given(
    st.lists(st.integers(0, 5), min_size=4, max_size=12).filter(lambda ids: len({i % 2 for i in ids}) == 2)
)
def test_a_bags_rows_need_not_be_adjacent(tmp_path_factory, ids):
    path, ids = tmp_path_factory.mktemp("mat") / "d.mat", np.array(ids)
    rows = np.arange(2.0 * len(ids)).reshape(-1, 2)
    savemat(path, {"features": rows, "bag_ids": ids, "labels": ids % 2})
    data = milbench.load(path)
    assert data.bag_ids == [str(bag) for bag in dict.fromkeys(ids.tolist())]
    for name, bag, label in zip(data.bag_ids, data.bags, data.labels, strict=True):
        assert (bag.tolist(), label) == (rows[ids == int(name)].tolist(), int(name) % 2)


def test_version_7_3_files_are_read(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "d.mat", "w", userblock_size=512) as file:
        stored = [file.create_dataset(f"#refs#/{n}", data=bag.T) for n, bag in enumerate(BAGS)]
        file.create_dataset("bags", data=[[entry.ref for entry in stored]], dtype=h5py.ref_dtype)
        file["labels"] = [LABELS]
        matrix, group = sparse.csc_array(ROWS), file.create_group("X")
        group.attrs["MATLAB_sparse"] = np.uint64(len(ROWS))
        group["data"], group["ir"], group["jc"] = matrix.data, matrix.indices, matrix.indptr
        file["ids"] = [[ord("a") + bag for bag in IDS]]
        file["ids"].attrs["MATLAB_class"] = np.bytes_("char")
    with (tmp_path / "d.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert_is_the_sample(milbench.load(tmp_path / "d.mat"))
    flat = milbench.load(tmp_path / "d.mat", features="X")
    assert_is_the_sample(flat)
    assert flat.bag_ids == ["b", "c", "d", "e"]


def test_prtools_instance_labels_make_a_bag_positive(load):
    data = load({"x": prtools([1, 2, 1, 1, 1, 2, 1])})
    assert_is_the_sample(data)
    assert data.instance_labels.tolist() == [0, 1, 0, 0, 0, 1, 0]
    assert data.bag_ids == ["b1", "b2", "b3", "b4"]


def test_bags_of_one_shape_can_be_transposed(load):
    variables = {"bags": cell([ROWS + n for n in range(4)]), "labels": LABELS}
    assert "transpose=true" in " ".join(load(variables).notes)
    assert load(variables, transpose=True).bags[0].tolist() == ROWS.T.tolist()


def test_only_wide_data_stays_sparse(load):
    wide = sparse.hstack([sparse.csc_array(ROWS), sparse.csc_array((7, 5000))])
    assert load(FLAT | {"features": wide}).bags.is_sparse
    assert not load(FLAT | {"features": wide.tocsc()[:, :300]}).bags.is_sparse


HOLED = np.where(ROWS[4, 1] == ROWS, np.nan, ROWS)
FAULTS = [
    (FLAT | {"features": HOLED}, r"d.mat, features, row 5, column 2: .*impute=mean"),
    (FLAT | {"features": sparse.csc_array(HOLED.T)}, r"features, row 2, column 5: .*missing"),
    ({"D": cell([HOLED[:2], HOLED[2:]]), "L": [0, 1]}, r"D\{2\}, row 3, column 2"),
    (FLAT | {"labels": [1, 1, 0, 1, 0, 1, 0]}, r'labels\(5\): bag "3" .* labels\(4\).*instance_label=true'),
    (FLAT | {"labels": [1, 1, np.nan, 1, 1, 1, 0]}, r"labels\(3\): the label is missing"),
    (FLAT | {"bag_ids": [1, 1, np.nan, 3, 3, 3, 4]}, r"bag_ids\(3\): the bag id is missing"),
    (FLAT | {"labels": [1, 0]}, r"no variable can be the labels \(4 or 7 values\).*labelled=false"),
    (FLAT | {"bag_ids": [9, 9, 2, 3, 3, 3, 4], "labels": LABELS}, "order of the bag ids or that of the rows"),
    ({"a": ROWS, "b": ROWS, "bag_ids": IDS, "labels": LABELS}, "Pass features=a or features=b"),
    ({"D": cell([*BAGS[:3], np.empty((0, 0))]), "L": LABELS}, r"D\{4\}: .* at least one instance"),
    ({"D": cell([*BAGS[:3], np.ones((5, 4))]), "L": LABELS}, r"D\{4\}: this bag has 4 features"),
    ({"x": prtools([2, 2, 0, 2, 2, 2, 1])}, r"nlab\(3\): the label is missing"),
    ({"x": prtools([2, 2, 1, 2, 2, 2, 1], ["cat", "dog"])}, "positive=cat or positive=dog"),
    (FLAT | {"features": sparse.csc_array((2_000_000_000, 7))}, "limit is"),
    ({"D": cell([sparse.csc_array((9**n, 3)) for n in (8, 9)]), "L": [0, 1]}, "limit is"),
    ({}, "holds nothing"),
]


@pytest.mark.parametrize(("variables", "message"), FAULTS)
def test_a_fault_is_named_with_its_place(load, variables, message):
    with pytest.raises(InputError, match=message):
        load(variables)


def test_a_missing_value_can_be_imputed_or_its_feature_ignored(load):
    assert load(FLAT | {"features": HOLED}, impute="median").impute == "median"
    assert load(FLAT | {"features": HOLED}, ignore=2).bags.instances.tolist() == ROWS[:, [0, 2]].tolist()


def test_labels_are_not_needed_for_scoring(load):
    assert not load({"features": ROWS, "bag_ids": IDS}, labelled=False).is_labelled


@pytest.mark.parametrize("length", [0, 50, 130, 200, 390])
def test_a_truncated_file_is_refused(tmp_path, load, length):
    load(FLAT)
    (tmp_path / "d.mat").write_bytes((tmp_path / "d.mat").read_bytes()[:length])
    with pytest.raises(InputError, match=r"d\.mat is truncated"):
        milbench.load(tmp_path / "d.mat")


@pytest.mark.parametrize("variables", [FLAT, LAYOUTS["bags x 2"]])
def test_a_huge_declared_size_is_refused(tmp_path, load, variables):
    load(variables)
    with (tmp_path / "d.mat").open("r+b") as file:
        file.seek(160)  # the first variable's dimensions
        file.write(struct.pack("<ii", 500_000_000, 2))
    with pytest.raises(InputError, match=r"declared as 500,000,000 × 2 .* limit"):
        milbench.load(tmp_path / "d.mat")


def test_trec9_loads_in_little_memory(shared_data):
    tracemalloc.start()
    data = milbench.load(shared_data / "mat_andrews/trec_1_200x200_matlab.mat")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert data.bags.is_sparse
    assert peak < 50e6


def test_version_4_files_are_read(tmp_path):
    savemat(tmp_path / "d.mat", FLAT | {"features": sparse.csc_array(ROWS)}, format="4")
    assert_is_the_sample(milbench.load(tmp_path / "d.mat"))

import csv
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.io.arff import loadarff

import milbench
from milbench.data.writing import convert

pytestmark = pytest.mark.filterwarnings("error")
FORMATS = pytest.mark.parametrize("suffix", [".csv", ".arff", ".npz"])

AWKWARD = [
    "007",
    "7",
    "=1+1",
    "'=a",
    "'",
    "-x",
    'a"b',
    "a,b;c",
    "50 % {x}",
    "a\\nb",
    "a\nb",
    "é 祷",
    "1,5",
    "1.0",
]
NAMES = st.sampled_from([*AWKWARD, "label", "bag", "id", "group", "y", "feature:x", "date", "positive_class"])


def described(data):
    rows = data.bags.instances
    return {
        "values": (rows.toarray() if data.bags.is_sparse else rows).tolist(),
        "sizes": data.bags.sizes.tolist(),
        "labels": data.is_labelled and (data.labels.tolist(), list(map(str, data.classes))),
        "groups": data.groups is not None and list(map(str, data.groups)),
        "instance labels": data.instance_labels is not None and data.instance_labels.tolist(),
        "names": (data.bag_ids, data.feature_names),
    }


@st.composite
def datasets(draw):
    sizes = draw(st.lists(st.integers(1, 3), min_size=3, max_size=5))
    names = draw(st.lists(NAMES, min_size=1, max_size=3, unique=True))
    finite = {"allow_nan": False, "allow_infinity": False}
    rows = draw(
        arrays(draw(st.sampled_from([np.float32, np.float64])), (sum(sizes), len(names)), elements=finite)
    )
    classes = draw(
        st.sampled_from([[0, 1], [1, 0], [-1, 1], [2, 1], ["no", "yes"], ["=b", "a c"], list("cab")])
    )
    for_each_bag = {"min_size": len(sizes), "max_size": len(sizes)}
    return milbench.Dataset(
        milbench.Bags(sparse.csr_array(rows) if draw(st.booleans()) else rows, np.cumsum([0, *sizes])),
        [classes[bag % len(classes)] for bag in range(len(sizes))],
        positive=classes[1] if len(classes) == 2 else None,
        groups=draw(st.none() | st.lists(st.sampled_from(AWKWARD), **for_each_bag)),
        instance_labels=draw(st.none() | arrays(bool, sum(sizes))),
        bag_ids=draw(st.lists(NAMES | st.just("NA"), unique=True, **for_each_bag)),
        feature_names=names,
    )


@FORMATS
@given(datasets())
def test_every_format_gives_back_what_it_was_given(suffix, data):
    with tempfile.TemporaryDirectory() as folder:
        convert(data, path := Path(folder, f"a{suffix}"))
        assert described(milbench.load(path)) == described(data)


@FORMATS
def test_missing_values_and_bags_without_labels_come_back(tmp_path, suffix):
    bags = [[[1, np.nan]], [[2, 3], [4, 5]]]
    convert(milbench.Dataset(bags, impute="mean"), path := tmp_path / f"a{suffix}")
    data = milbench.load(path, labelled=False, impute="mean")
    np.testing.assert_array_equal(data.bags.instances, np.vstack(bags))


def test_splits_and_credit_are_kept_in_npz_and_their_loss_elsewhere_is_told(tmp_path):
    data = milbench.Dataset(
        np.arange(4.0).reshape(4, 1, 1), [0, 1, 0, 1], splits=[([0, 1], [2, 3])], credit="UCI"
    )
    convert(data, tmp_path / "a.npz")
    again = milbench.load(tmp_path / "a.npz")
    assert (np.array(again.splits).tolist(), again.credit) == ([[[0, 1], [2, 3]]], "UCI")
    with pytest.warns(UserWarning, match="own splits"):
        convert(data, tmp_path / "a.csv")


def test_other_programs_read_the_files(tmp_path):
    data = convert("musk1", tmp_path / "a.csv")
    assert np.array_equal(pd.read_csv(tmp_path / "a.csv").iloc[:, 2:], data.bags.instances)
    convert("boxes:bags=6", tmp_path / "a.arff")
    bags = [bag.tolist() for bag in loadarff(tmp_path / "a.arff")[0]["bag"]]
    assert np.array_equal(np.vstack(bags), milbench.load("boxes:bags=6").bags.instances)


@pytest.mark.skipif(
    not (shutil.which("java") and Path("/usr/share/java/weka.jar").exists()), reason="needs Weka"
)
def test_weka_learns_from_the_arff_file(tmp_path):
    bags = [[[bag % 2, bag], [bag % 2, -bag]] for bag in range(12)]
    data = milbench.Dataset(bags, ["a b", "it's"] * 6, groups=range(12), positive="a b", bag_ids=AWKWARD[:12])
    convert(data, path := tmp_path / "a.arff")
    weka = ["java", "-cp", "/usr/share/java/weka.jar", "weka.classifiers.mi.SimpleMI", "-no-cv", "-t", path]
    output = subprocess.run(weka, capture_output=True, text=True, check=True).stdout
    assert "Total Number of Instances 12" in " ".join(output.split())


def test_no_cell_of_the_csv_file_is_a_formula(tmp_path):
    data = milbench.Dataset(
        [[[-1]], [[2]]], ["@a", "b"], positive="@a", bag_ids=["=A1", "+B"], feature_names=["-c"]
    )
    convert(data, tmp_path / "a.csv")
    rows = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    assert rows[0][-1] == "'-c" and rows[1] == ["'=A1", "'@a", "'@a", "-1"]


def test_a_conversion_that_would_lose_data_leaves_the_file_as_it_was(tmp_path):
    (path := tmp_path / "a.csv").write_text(text := "bag,label,a\nm,1,2\nn,0,3\n")
    with pytest.raises(milbench.InputError, match="is an input"):
        convert(f"{path}:positive=1", path)
    with pytest.raises(milbench.InputError, match="CSV would merge them"):
        convert(milbench.Dataset([[[1]], [[2]]], [0, 1], bag_ids=["m", "m"]), path)
    assert path.read_text() == text and list(tmp_path.iterdir()) == [path]


def test_the_command_converts_and_exits_2_on_bad_input(cli, tmp_path):
    (tmp_path / "a.csv").write_text("molecule;activity;a\nm;active;2,5\nn;inactive;3\n")
    done = cli("convert", "a.csv:positive=active", "new/a.arff")
    assert done.returncode == 0 and 'Bag: column "molecule"' in done.stdout
    assert milbench.load(tmp_path / "new/a.arff").classes.tolist() == ["inactive", "active"]
    (tmp_path / "a.csv").write_text("bag,label,a\nm,1,2\nn,0,x\n")
    refused = cli("convert", "a.csv", "a.npz")
    assert refused.returncode == 2 and refused.stderr.startswith('Error: a.csv, line 3, column "a"')

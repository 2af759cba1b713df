import io
import zipfile

import numpy as np
import pytest

import milbench

ROWS = np.array([[1.5, 2], [3, 0], [0, 6]])


def npz(**arrays):
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    "arrays",
    [
        {"instances": ROWS, "offsets": [0, 2, 3], "labels": [1, 0]},
        {"features": ROWS, "sizes": [2, 1], "y": [b"yes", b"no"]},
        {"X": ROWS[[0, 2, 1]], "bag_ids": ["b", "a", "b"], "y": [1.0, -1.0, 1.0]},
        {"X": ROWS, "bags": [1, 1, 0], "y": [0, 1]},
        {"bags": ROWS[[[0, 1], [2, 2]]], "sizes": [2, 1], "labels": [[True], [False]]},
    ],
)
def test_the_usual_ways_to_save_bags_are_read(read, arrays):
    data = read(npz(**arrays, coords=[0]), "a.npz")
    assert [bag.tolist() for bag in data.bags] == [[[1.5, 2], [3, 0]], [[0, 6]]]
    assert data.labels.tolist() == [1, 0] and 'Left out: "coords"' in data.notes[0]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": ROWS, "y": [1, 0]}, 'needs "offsets"'),
        ({"X": ROWS, "sizes": [2, 1]}, 'no array "labels"'),
        ({"X": ROWS, "sizes": [2, 2], "y": [1, 0]}, "offsets must run"),
        ({"X": ROWS, "sizes": [1.5, 1.5], "y": [1, 0]}, "whole numbers"),
        ({"X": ROWS, "bag": ["b", "b", "a"], "y": [1, 0]}, "unclear which"),
        ({"X": ROWS, "bag": [1, 1, 2], "y": [1, 0, 0]}, 'row 2, column "labels": bag "1" is labelled'),
        ({"data": [1.0], "indices": [7], "indptr": [0, 1], "shape": [1, 2], "y": [1]}, "do not fit"),
        ({"data": [1.0], "indices": [0], "indptr": [0, 1], "shape": [1, 10**12], "y": [1]}, "the limit is"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(refusal, arrays, message):
    assert message in refusal(npz(**arrays), "a.npz")


def test_a_pickle_is_never_loaded(refusal, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").mkdir, ()

    assert "pickled" in refusal(npz(bags=np.array([Trap()]), labels=[1]), "a.npz")
    assert not (tmp_path / "ran").exists()


def test_a_small_file_that_declares_a_huge_size_is_refused(refusal):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive, archive.open("instances.npy", "w") as member:
        np.lib.format.write_array_header_1_0(
            member, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 99)}
        )
    assert "the limit is 1,100 per byte" in refusal(file.getvalue(), "a.npz")


def test_a_truncated_file_is_refused(refusal):
    assert "truncated" in refusal(npz(X=ROWS)[:-30], "a.npz")


def test_a_split_file_beside_an_npz_file_is_never_ignored_in_silence(tmp_path):
    milbench.convert(
        milbench.Dataset(np.ones((4, 1, 1)), [0, 1, 0, 1], splits=[([0, 1], [2, 3])]), tmp_path / "a.npz"
    )
    assert milbench.load(tmp_path / "a.npz", splits=True).splits
    assert milbench.load(tmp_path / "a.npz", splits=False).splits is None
    with pytest.raises(milbench.InputError, match="pass labels=FILE as well"):
        milbench.load(tmp_path / "a.npz", splits="splits_0.csv")

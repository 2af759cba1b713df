"""Studies as pathologists keep them. Slide n holds the number n, so a bag says which slides it is made of."""

import os
import stat
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import milbench
from milbench import InputError

SLIDES = [f"s{n}" for n in range(12)]
PATIENTS = [f"p{n % 6}" for n in range(12)]  # Her two slides are not neighbours.
LABELS = [n % 2 for n in range(12)]


def features(n):
    return np.full((n % 3 + 2, 3), n, dtype=np.float32) + np.float32([0, 0.25, 0.5])


def places(n):
    return np.column_stack([np.arange(n % 3 + 2), np.full(n % 3 + 2, 100 * n)])


def save(path, **columns):
    path.parent.mkdir(exist_ok=True)
    pd.DataFrame({name: pd.Series(cells, dtype=object) for name, cells in columns.items()}).to_csv(
        path, index=False
    )
    return path


def slides_in(data):
    return [sorted({int(value) for value in bag[:, 0]}) for bag in data.bags]


def held_out(data):
    return [[data.bag_ids[bag] for bag in test] for _, test in data.splits]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MILBENCH_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "slides"
    for part, arrays in (("features", features), ("coords", places)):
        (folder / part).mkdir(parents=True)
        for n, slide in enumerate(SLIDES):
            np.save(folder / part / f"{slide}.npy", arrays(n))
    return folder


@pytest.fixture
def tables(folder):
    """The clinical table has a patient with no slides, repeats a row, and calls the patients otherwise."""
    order = [5, 4, 3, 2, 1, 0, 9, 0]
    clinical = save(
        folder / "clinical.csv",
        submitter=[f"P{n}" for n in order],
        status=[n % 2 for n in order],
        months=[10 + n for n in order],
        site=["AB"[n // 3 % 2] for n in order],
    )
    return [clinical, save(folder / "files.csv", FILENAME=[f"{s}.svs" for s in SLIDES], PATIENT=PATIENTS)]


def copies(folder):
    return list((folder.parent / "cache").rglob("instances"))


def test_a_clinical_table_is_joined_to_a_slide_table(folder, tables):
    with pytest.raises(InputError, match=r"labels=\[clinical.csv,files.csv\]"):
        milbench.load(folder)
    for labels in (tables, tables[::-1], [pd.read_csv(table) for table in tables]):
        data = milbench.load(folder, labels=labels, label="status")
        assert (data.bag_ids, data.labels.tolist(), data.groups.tolist()) == (SLIDES, LABELS, PATIENTS)
        assert data.bag_data["months"].tolist() == [10 + n % 6 for n in range(12)]
        assert "status" not in data.bag_data


def test_a_patients_bag_holds_all_her_slides_and_says_which_is_which(folder, tables):
    milbench.load(folder, labels=tables, label="status")
    data = milbench.load(folder, labels=tables, label="status", bag="patient")
    assert (data.bag_ids, slides_in(data)) == (PATIENTS[:6], [[n, n + 6] for n in range(6)])
    assert data.instance_ids.tolist() == [f"s{value:.0f}" for value in data.bags.instances[:, 0]]
    assert data.bags.side["slide"].tolist() == (data.bags.instances[:, 0] >= 6).tolist()
    assert data.bags[[4]].coordinates.tolist() == [*places(4).tolist(), *places(10).tolist()]
    assert data.fingerprints.tolist() == milbench.Dataset(list(data.bags)).fingerprints.tolist()
    assert slides_in(milbench.load(folder, labelled=False, bag="patient")) == slides_in(data)


def test_survival_is_read_and_event_is_never_taken_for_censoring(folder, tables):
    seen = milbench.load(folder, labels=tables, time="months", event="status").labels
    lost = milbench.load(folder, labels=tables, time="months", censored="status").labels
    assert seen["time"].tolist() == [10 + n % 6 for n in range(12)]
    assert seen["event"].tolist() == (~lost["event"]).tolist() == LABELS
    with pytest.raises(InputError, match=r"event=.*censored="):
        milbench.load(folder, labels=tables, time="months")


def test_numbered_patients_are_not_taken_for_numbered_slides(folder):
    for n in range(12):
        (folder / "features" / f"s{n}.npy").rename(folder / "features" / f"{n:03}.npy")
    slides = save(folder / "a.csv", slide=range(12), patient=[5 - n // 2 for n in range(12)])
    clinical = save(folder / "b.csv", patient=range(9), label=[0, 0, 0, 1, 1, 1, 0, 0, 0])
    save(folder / "splits_0.csv", train=[1, 2, 3, 4], test=[0, 5])
    data = milbench.load(folder, labels=[clinical, slides])
    assert data.labels.tolist() == [1] * 6 + [0] * 6
    assert held_out(data) == [["000", "001", "010", "011"]]
    save(clinical, record_id=range(9), label=[0, 0, 0, 1, 1, 1, 0, 0, 0])
    with pytest.raises(InputError, match=r"not clear how to join.*same name"):
        milbench.load(folder, labels=[clinical, slides])


def test_slides_of_one_patient_with_two_labels_are_refused_as_one_bag(folder):
    save(folder / "labels.csv", slide=SLIDES, patient=PATIENTS, label=[0] * 6 + [1] * 6)
    with pytest.raises(InputError, match=r'line 8, column "label": bag "p0" .* "0" on line 2'):
        milbench.load(folder, bag="patient")


def test_unlabelled_bags_are_refused_or_dropped_without_another_copy(folder):
    written = ["MUT", "WT", "[Not Available]", ""] * 3
    save(folder / "labels.csv", slide=SLIDES, label=written, other=LABELS)
    with pytest.raises(InputError, match=r'"s2".*unlabelled=drop'):
        milbench.load(folder, positive="MUT")
    data = milbench.load(folder, positive="MUT", unlabelled="drop")
    assert (slides_in(data), data.labels.tolist()) == ([[0], [1], [4], [5], [8], [9]], [1, 0] * 3)
    assert np.shares_memory(data.bags[2], data.bags[1:][1])
    [copy] = copies(folder)
    milbench.load(folder, label="other")
    assert copies(folder) == [copy]


def test_rows_without_a_file_are_left_out_only_when_asked(folder):
    save(folder / "labels.csv", slide=[*SLIDES, "lost"], label=[*LABELS, 0])
    save(folder / "splits_0.csv", train=SLIDES[2:], test=["s0", "s1", "lost"])
    with pytest.raises(InputError, match=r"line 14.*absent=drop"):
        milbench.load(folder)
    assert held_out(milbench.load(folder, absent="drop")) == [["s0", "s1"]]


@pytest.mark.filterwarnings("ignore:.*Files left out")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.permutations(range(12)), st.integers(7, 12), st.booleans())
def test_bags_depend_on_neither_the_tables_order_nor_what_the_cache_holds(folder, order, count, by_patient):
    rows = order[:count]
    columns = {"slide": SLIDES, "patient": PATIENTS, "label": LABELS}
    table = pd.DataFrame(columns).iloc[rows]
    data = milbench.load(folder, labels=table, bag="patient" if by_patient else None)
    bags = [[n for n in sorted(rows) if n % 6 == patient] for patient in range(6)]
    expected = list(filter(None, bags)) if by_patient else [[n] for n in sorted(rows)]
    assert slides_in(data) == expected
    assert data.bags.coordinates.tolist() == [
        row for bag in expected for n in bag for row in places(n).tolist()
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MILBENCH_CACHE", str(folder.parent / f"fresh-{order}-{count}-{by_patient}"))
        assert (
            milbench.load(folder, labels=table, bag="patient" if by_patient else None).digest == data.digest
        )


HELD_OUT = [["s4", "s5", "s10", "s11"]]


def test_splits_may_be_keyed_by_patient_in_a_table_or_in_arrays(folder, tables):
    save(folder / "by_patient.csv", train=["p0", "p1"], val=["p2", "p3"], test=["P4", "p5"])
    np.savez(folder / "by_patient.npz", train_patients=PATIENTS[:4], test_patients=["p4", "p5"])
    save(folder / "column.csv", patient=PATIENTS[:6], split=["train"] * 4 + ["test"] * 2)
    for splits in ("by_patient.csv", "by_patient.npz", "column.csv"):
        assert held_out(milbench.load(folder, labels=tables, label="status", splits=splits)) == HELD_OUT


def test_arrays_of_objects_in_a_split_file_are_never_unpickled(folder, tables):
    np.savez(folder / "split.npz", train=np.array(SLIDES[:6], object), test=np.array(SLIDES[6:], object))
    with pytest.raises(InputError, match=r"split\.npz: .*pickled.*astype\(str\)"):
        milbench.load(folder, labels=tables, label="status")


def test_train_val_and_test_tables_give_the_labels_and_the_split(folder):
    for part, rows in {"train": slice(6), "val": slice(6, 8), "test": slice(8, 12)}.items():
        save(folder / f"{part}.csv", slide=SLIDES[rows], label=LABELS[rows])
    data = milbench.load(folder, validation="unused")
    assert (data.labels.tolist(), held_out(data), len(data.splits[0][0])) == (LABELS, [SLIDES[8:]], 6)
    with pytest.warns(UserWarning, match="left out"):
        alone = milbench.load(folder, labels="train.csv")
    assert (alone.bag_ids, alone.splits) == (SLIDES[:6], None)


def test_plain_lists_of_ids_keep_their_first_line(folder):
    save(folder / "labels.csv", slide=SLIDES, label=LABELS)
    (folder / "train.txt").write_text("\n".join(SLIDES[:8]))
    (folder / "test.txt").write_text("\n".join(SLIDES[8:]))
    assert held_out(milbench.load(folder)) == [SLIDES[8:]]


def test_transmils_fold_files_give_the_labels_and_a_split_each(folder):
    for fold, (train, test) in enumerate([(slice(8), slice(8, 12)), (slice(4, 12), slice(4))]):
        columns = {"train": SLIDES[train], "train_label": LABELS[train], "test": SLIDES[test]}
        save(folder / f"fold{fold}.csv", **columns, test_label=[f"{label}.0" for label in LABELS[test]])
    data = milbench.load(folder)
    assert (data.labels.tolist(), held_out(data)) == (LABELS, [SLIDES[8:], SLIDES[:4]])


def test_each_slide_may_have_a_label_file(folder):
    (folder / "labels").mkdir()
    for slide, label in zip(SLIDES, LABELS, strict=True):
        np.save(folder / "labels" / f"{slide}.npy", [label])
    assert milbench.load(folder).labels.tolist() == LABELS


def test_one_hot_columns_ask_which_is_meant_or_make_classes(folder):
    save(
        folder / "labels.csv",
        slide=SLIDES,
        **{c: [n % 3 == k for n in range(12)] for k, c in enumerate("abc")},
    )
    with pytest.raises(InputError, match="label=a or label=b or label=c"):
        milbench.load(folder)
    data = milbench.load(folder, label=["a", "b", "c"])
    assert data.classes[data.labels].tolist() == list("abc") * 4


@pytest.mark.parametrize("header", [True, False])
def test_each_slide_may_be_a_csv_file_with_or_without_pandas_header(tmp_path, header):
    for n, slide in enumerate(SLIDES):
        pd.DataFrame(features(n)).to_csv(tmp_path / f"{slide}.csv", index=False, header=header)
    save(tmp_path / "study.csv", slide=SLIDES, label=LABELS)
    assert [bag.tolist() for bag in milbench.load(tmp_path).bags] == [features(n).tolist() for n in range(12)]


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("style", [{"sep": ";", "decimal": ","}, {"sep": "\t"}, {"encoding": "utf-8-sig"}])
def test_a_slides_csv_file_is_read_as_any_other_table_is(tmp_path, header, style):
    for n, slide in enumerate(SLIDES):
        frame = pd.DataFrame(features(n), columns=list("abc")).assign(corner="(0 256)")
        frame.to_csv(tmp_path / f"{slide}.csv", index=False, header=header, float_format="%.2f", **style)
    save(tmp_path / "labels.csv", slide=SLIDES, label=LABELS)
    assert [bag.tolist() for bag in milbench.load(tmp_path).bags] == [features(n).tolist() for n in range(12)]


def test_a_third_coordinate_is_no_feature_in_a_slides_file_either(tmp_path):
    (tmp_path / "s.csv").write_text("coord_x,coord_y,coord_z,a\n1,2,3,0.5\n")
    data = milbench.load(tmp_path / "s.csv", suffix="csv", labelled=False)
    assert (data.feature_names, data.bags.coordinates.tolist()) == (["a"], [[1, 2, 3]])


@pytest.mark.parametrize("ignore", ["grade", 2])
def test_a_column_with_a_word_in_a_slides_file_can_be_ignored_as_the_message_says(tmp_path, ignore):
    (tmp_path / "s.csv").write_text("a,grade,b\n1,3,2\n3,high,4\n5,2,6\n")
    with pytest.raises(InputError, match=r'"high" is not a number.*ignore='):
        milbench.load(tmp_path / "s.csv", suffix="csv", labelled=False)
    data = milbench.load(tmp_path / "s.csv", suffix="csv", labelled=False, ignore=ignore)
    assert (data.feature_names, data.bags[0].tolist()) == (["a", "b"], [[1, 2], [3, 4], [5, 6]])
    with pytest.raises(InputError, match="leaves no feature"):
        milbench.load(tmp_path / "s.csv", suffix="csv", labelled=False, ignore=["a", "grade", "b"])


def test_a_row_of_totals_in_a_slides_file_is_no_instance(tmp_path):
    (tmp_path / "s.csv").write_text("tile,a,b\nt1,1,2\nt2,3,4\nTotal,4,6\n")
    with pytest.raises(InputError, match=r'line 4, column "tile": "Total" looks like a row of totals'):
        milbench.load(tmp_path / "s.csv", suffix="csv", labelled=False)


def test_pandas_header_above_two_features_is_no_instance(tmp_path):
    pd.DataFrame([[0.5, 2.5]]).to_csv(tmp_path / "s.csv", index=False)
    assert milbench.load(tmp_path / "s.csv", suffix="csv", labelled=False).bags[0].tolist() == [[0.5, 2.5]]


def test_a_slides_coordinates_ids_and_labels_are_no_features(tmp_path):
    for n, slide in enumerate(SLIDES):
        frame = pd.DataFrame(features(n), columns=list("abc")).assign(label=n % 2, tissue="fat", tile_id=7)
        frame.assign(x=places(n)[:, 0], y=places(n)[:, 1]).to_csv(tmp_path / f"{slide}.csv")
    save(tmp_path / "labels.csv", slide=SLIDES, label=LABELS)
    data = milbench.load(tmp_path)
    assert (data.feature_names, data.bags[[5]].coordinates.tolist()) == (list("abc"), places(5).tolist())
    assert milbench.load(tmp_path, coordinates=["y", "x"]).bags[[5]].coordinates[0].tolist() == [500, 0]
    assert milbench.load(tmp_path / "s5.csv", suffix="csv", labelled=False).bags[0].shape == (4, 3)
    (tmp_path / "s3.csv").write_text((tmp_path / "s3.csv").read_text().replace("3.25", "high", 1))
    with pytest.raises(InputError, match=r's3\.csv, line 2, column "b": "high" is not a number'):
        milbench.load(tmp_path)


def test_a_vector_is_a_bag_of_one_instance(folder):
    for n, slide in enumerate(SLIDES):
        np.save(folder / "features" / f"{slide}.npy", features(n)[0])
    data = milbench.load(folder, labelled=False)
    assert (data.bags.instances.tolist(), data.bags.coordinates) == (
        [features(n)[0].tolist() for n in range(12)],
        None,
    )


def test_changed_or_misfitting_coordinates_are_noticed(folder):
    before = milbench.load(folder, labelled=False)
    np.save(folder / "coords/s1.npy", places(1) + 5)
    assert (
        milbench.load(folder, labelled=False).bags[[1]].coordinates == before.bags[[1]].coordinates + 5
    ).all()
    np.save(folder / "coords/s1.npy", places(2))
    with pytest.raises(InputError, match=r"s1\.npy has 3 instances, and 4 rows.*coordinates=false"):
        milbench.load(folder, labelled=False)
    assert milbench.load(folder, labelled=False, coordinates=False).bags.coordinates is None


def test_a_model_scores_a_single_slide(folder, tables):
    model = milbench.fit("sil", folder, labels=tables, label="status", bag="patient")
    alone = milbench.predict(model, folder / "features/s7.npy").bags
    among = milbench.predict(model, folder / "features").bags.set_index("bag")
    assert alone["bag"].tolist() == ["s7"]
    assert alone["score"][0] == pytest.approx(among["score"]["s7"], abs=1e-5)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no umask")
def test_the_cache_follows_the_umask(folder):
    before = os.umask(0o002)
    try:
        milbench.load(folder, labelled=False)
    finally:
        os.umask(before)
    modes = {(p.is_dir(), stat.S_IMODE(p.stat().st_mode)) for p in (folder.parent / "cache").rglob("*")}
    assert modes == {(True, 0o775), (False, 0o664)}


def test_a_folder_of_data_comes_before_a_registered_name_but_a_runs_output_does_not(folder, monkeypatch):
    save(folder / "labels.csv", slide=SLIDES, label=LABELS)
    save(folder.parent / "musk1/scores.csv", accuracy=[0.5])
    (folder.parent / "musk1/results.sqlite").touch()
    monkeypatch.chdir(folder.parent)
    assert milbench.load("slides:positive=1").bag_ids == SLIDES
    assert len(milbench.load("slides:bags=10,bag_size=5")) == 10
    assert len(milbench.load("musk1")) == 92

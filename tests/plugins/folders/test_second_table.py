import numpy as np
import pandas as pd
import pytest

import milbench
from milbench import InputError

IDS = ["b", "a", "d", "c"]
FEATURES = pd.DataFrame({"slide": np.repeat(IDS, 2), "u": np.arange(8) / 3, "v": np.arange(8) % 3 / 7})
LABELS = pd.DataFrame({"slide": list("abcde"), "label": [1, 0, 0, 1, 1], "site": list("XXYYZ")})


@pytest.mark.parametrize("kind", ["file", "frame", "dataset"])
def test_any_source_takes_its_labels_from_a_second_table(tmp_path, kind):
    FEATURES.to_csv(tmp_path / "features.csv", index=False)
    LABELS.to_csv(tmp_path / "labels.csv", index=False)
    source = {
        "file": tmp_path / "features.csv",
        "frame": FEATURES,
        "dataset": milbench.Dataset(
            FEATURES[["u", "v"]].to_numpy().reshape(4, 2, 2), [5, 6, 7, 8], bag_ids=IDS
        ),
    }[kind]
    data = milbench.load(source, labels="labels.csv" if kind == "file" else tmp_path / "labels.csv")
    assert (data.bag_ids, data.labels.tolist()) == (IDS, [0, 1, 1, 0])
    assert (data.bag_data["site"].tolist(), data.bags.n_features) == (list("XXYY"), 2)


def test_the_second_table_may_be_keyed_by_a_column_of_the_first():
    features = FEATURES.assign(patient=np.repeat(["p1", "p2", "p2", "p1"], 2))
    clinical = pd.DataFrame({"patient": ["p2", "p1"], "days": [30, 400], "died": ["yes", "no"]})
    data = milbench.load(features, labels=clinical, time="days", event="died")
    assert data.labels.tolist() == [(False, 400), (True, 30), (True, 30), (False, 400)]
    assert data.units.tolist() == [0, 1, 1, 0]


def test_a_bag_without_a_row_is_refused_or_dropped():
    with pytest.raises(InputError, match=r'"a" has no label.*unlabelled=drop'):
        milbench.load(FEATURES, labels=LABELS[1:])
    assert milbench.load(FEATURES, labels=LABELS[1:], unlabelled="drop").bag_ids == ["b", "d", "c"]


def test_a_table_that_names_no_bag_is_refused():
    with pytest.raises(InputError, match="No column of the DataFrame names the bags"):
        milbench.load(FEATURES, labels=LABELS.assign(slide=list("vwxyz"))[["slide", "label"]])


def test_bags_without_ids_are_never_shifted_by_a_table_that_counts_from_one():
    data = milbench.Dataset(np.ones((4, 1, 1)))
    table = pd.DataFrame({"bag": [3, 2, 1, 0], "label": [1, 1, 1, 0]})
    assert milbench.load(data, labels=table).labels.tolist() == [0, 1, 1, 1]
    with pytest.raises(InputError, match="from 0 to 3"):
        milbench.load(data, labels=table.assign(bag=[4, 3, 2, 1]), unlabelled="drop")


def test_the_first_table_keeps_its_instance_labels():
    marks = [0, 0, 0, 1, 1, 0, 0, 0]
    data = milbench.load(FEATURES.assign(tumour=marks), labels=LABELS, instance_label="tumour")
    assert (data.instance_labels.tolist(), data.bags.n_features) == (marks, 2)


@pytest.mark.parametrize(
    ("separator", "cells"),
    [(";", ["1.234,75", "5,125"]), (";", ["1 234,75", "5,125"]), (",", ['"1,234.75"', "5.125"])],
)
def test_a_label_table_may_have_decimal_commas_and_thousands_separators(tmp_path, separator, cells):
    rows = [
        ["slide", "days", "weight"],
        *([slide, cells[n % 2], cells[n % 2]] for n, slide in enumerate(IDS)),
    ]
    (tmp_path / "labels.csv").write_text("\n".join(map(separator.join, rows)))
    data = milbench.load(FEATURES, labels=tmp_path / "labels.csv", label="days", task="regression")
    assert data.labels.tolist() == data.bag_data["weight"].tolist() == [1234.75, 5.125] * 2


def test_a_label_that_may_be_a_thousand_times_larger_is_not_guessed(tmp_path):
    (tmp_path / "labels.csv").write_text("slide;days\na;1.234\nb;30,5\nc;12\nd;400\n")
    with pytest.raises(InputError, match=r'line 2, column "days": "1.234" may be 1.234 or 1234'):
        milbench.load(FEATURES, labels=tmp_path / "labels.csv")


def test_a_label_table_in_another_encoding_is_not_offered_an_option_that_it_lacks(tmp_path):
    LABELS.assign(site="Köln").to_csv(tmp_path / "labels.csv", encoding="cp1252")
    with pytest.raises(InputError, match=r"Save it as UTF-8\.$"):
        milbench.load(FEATURES, labels=tmp_path / "labels.csv")


def test_a_model_reads_svmlight_as_its_training_file_whatever_gave_the_labels(tmp_path):
    (tmp_path / "train.svm").write_text("".join(f"0 qid:{bag} 0:1 2:{n}\n" for n, bag in enumerate(IDS)))
    (tmp_path / "new.svm").write_text("0 qid:e 1:5\n")
    model = milbench.fit("majority", milbench.load(tmp_path / "train.svm", labels=LABELS))
    assert len(milbench.predict(model, tmp_path / "new.svm").bags) == 1


@pytest.mark.parametrize(("index", "drop"), [("slide", True), ("slide", False), (["site", "slide"], True)])
def test_a_frame_of_labels_may_have_the_bags_in_its_index(index, drop):
    assert milbench.load(FEATURES, labels=LABELS.set_index(index, drop=drop)).labels.tolist() == [0, 1, 1, 0]


def test_an_empty_frame_of_labels_says_so():
    with pytest.raises(InputError, match="the DataFrame is empty"):
        milbench.load(FEATURES, labels=LABELS[:0])


def test_a_bag_whose_fold_is_na_is_unused_and_no_fold_of_its_own():
    data = milbench.load(FEATURES, labels=LABELS.assign(fold=["1", "NA", "2", "2", "1"]))
    assert [(train.tolist(), test.tolist()) for train, test in data.splits] == [([2, 3], [1]), ([1], [2, 3])]

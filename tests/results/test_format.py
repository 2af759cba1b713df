"""The store, written and read without fitting anything."""

import sqlite3
from contextlib import closing
from dataclasses import asdict, fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays
from hypothesis.strategies import sampled_from

from milbench import InputError, Metric
from milbench.data.splits import Split
from milbench.results.documents import pack, unpack
from milbench.results.outcome import Outcome
from milbench.results.reading import read_run
from milbench.results.records import DataSummary, Place
from milbench.results.scoring import measured
from milbench.results.store import open_store
from milbench.results.stored_runs import FoldKey
from milbench.tasks.choosing import task_named

TIMES = np.array([(True, 3.0), (False, 5.5), (True, 1.0), (True, 2.0)], [("event", "?"), ("time", "<f8")])
SURVIVAL = task_named("survival")
COHORT = DataSummary("b", "given", TIMES[:2], [], np.array([0, 1, 3]), 2, ["x", "y"], task=SURVIVAL)
DATA = DataSummary(
    digest="a",
    protocol="leave-one-out",
    labels=TIMES,
    classes=[],
    offsets=np.array([0, 1, 2, 4, 5]),
    n_features=2,
    bag_ids=["p", "=q", "é", "s"],
    instance_labels=np.array([0, 1, -1, 0, 1], np.int8),
    true_box=(np.array([0.0, -np.inf]), np.array([1.0, 2.0])),
    shifted=np.array([True, False, False, True]),
    credit="A study",
    licence="CC0",
    notes=["A note."],
    task=SURVIVAL,
    units=np.array([0, 0, 1, 2]),
    groups=np.array([0, 0, 1, 2]),
    fingerprints=np.array([1, 2, 3, 2**64 - 1], np.uint64),
    bag_data={"site": ["a", None, "b", "b"]},
    coordinates=np.arange(10.0).reshape(5, 2),
    instance_ids=np.array(["s1", "s2", "s3", "s4", "s4"], dtype=object),
    slides=np.array([0, 0, 0, 1, 0]),
    parameters={"dims": 2, "fold": "odd"},
    family="sweep",
    cohorts={"far": COHORT},
)
SPLIT = Split(0, 1, np.array([2, 3]), 4, left_out=np.array([1]))
OUTCOME = Outcome(
    status="ok",
    message="A note\ud800.",
    traceback="None.",
    predictions=np.array([0.5, 0.25]),
    scores=np.array([1, 2], np.float32),
    instance_scores=np.array([7.0, 8.0, 9.0]),
    box=DATA.true_box,
    probabilities=np.eye(2),
    arrays={"attention": np.array([0.25, 0.75, 1], np.float16), "training_curve": np.array([[3.0, 4.0]])},
    cohorts={"far": Outcome("ok", predictions=np.array([1.0, 2.0]))},
    chosen={"C": 10},
    fit_seconds=1.0,
    predict_seconds=2.0,
    peak_mb=3.0,
    cpu_seconds=4.0,
    host="here",
    device="A100",
    started="2025-01-01T00:00:00+00:00",
    facts={"versions": {"a": "1"}},
)
METRICS = {"first": Metric(lambda fold: fold.predictions[0], higher_is_better=False, bounds=(0, 9))}
PROVENANCE = {"machine": {"host": "here"}, "swept": {"net": {"dims": 7, "C": 10}}}


@pytest.fixture
def folder(tmp_path):
    with open_store(tmp_path) as store:
        store.begin_run({"net": "key"}, {"clinic": (DATA, {"split": SPLIT})}, METRICS, PROVENANCE)
        place, key = Place.of("clinic", "net", SPLIT), FoldKey("key", "a", "split")
        store.add(place, key, replace(OUTCOME, code=b"code"), measured(DATA, SPLIT, OUTCOME, METRICS))
    return tmp_path


TYPES = sampled_from(["?", "i1", ">i4", "i8", "u8", "f2", "f4", "f8", TIMES.dtype])


@given(arrays.arrays(TYPES, arrays.array_shapes(min_dims=0, min_side=0)))
def test_an_array_keeps_its_type_its_shape_and_its_bits(array):
    found = unpack(pack({"deep": [np.arange(3), array]}))["deep"][1]
    assert (found.dtype, found.shape, found.tobytes()) == (array.dtype, array.shape, array.tobytes())


def test_every_field_comes_back(folder):
    for example in (DATA, OUTCOME):  # So that a new field cannot be forgotten here.
        unset = {f.name for f in fields(example) if getattr(example, f.name) is f.default}
        assert unset <= {"output", "code", "model"}
    run = read_run(folder)
    [record] = run.records
    for found, expected in ((run.datasets["clinic"], DATA), (record.outcome, OUTCOME), (record.split, SPLIT)):
        np.testing.assert_equal(asdict(found), asdict(expected))
    assert record.outcome.arrays["attention"].dtype == np.float16
    assert (run.metrics["first"].higher_is_better, run.metrics["first"].bounds) == (False, (0, 9))


def test_the_tables_have_rows_for_cohorts_and_columns_for_the_task_and_the_sweep(folder):
    run = read_run(folder)
    columns = ["cohort", "first", "fit_seconds", "dims", "dataset_fold", "learner_dims", "C"]
    assert run.scores[columns].to_numpy().tolist() == [
        ["", 0.5, 1, 2, "odd", 7, 10],
        ["far", 1.0, 1, 2, "odd", 7, 10],
    ]
    assert run.predictions[["cohort", "bag_id", "time", "event", "prediction"]].to_numpy().tolist() == [
        ["", "é", 1.0, True, 0.5],
        ["", "s", 2.0, True, 0.25],
        ["far", "x", 3.0, True, 1.0],
        ["far", "y", 5.5, False, 2.0],
    ]
    columns = ["bag_id", "instance", "instance_id", "x", "y", "score", "attention"]
    assert run.instances[columns].to_numpy().tolist() == [
        ["é", 0, "s3", 4, 5, 7, 0.25],
        ["é", 1, "s4", 6, 7, 8, 0.75],
        ["s", 0, "s4", 8, 9, 9, 1],
    ]
    assert run.training_curves[["epoch", "training_loss", "held_out_loss"]].to_numpy().tolist() == [[1, 3, 4]]


def test_a_cohort_is_a_run_with_one_fixed_test_set(folder):
    run = read_run(folder).of_cohort("far")
    [record] = run.records
    assert (run.datasets["clinic"].protocol, run.datasets["clinic"].bag_ids) == ("given", ["x", "y"])
    assert (record.split.fold, record.split.test.tolist(), record.values) == (1, [0, 1], {"first": 1.0})
    with pytest.raises(InputError, match='Did you mean "far"'):
        read_run(folder).of_cohort("fair")


def test_a_fold_is_written_once_and_the_store_is_one_file_without_a_write_ahead_log(folder):
    with open_store(folder) as store:
        store.begin_run({"renamed": "key"}, {"clinic": (DATA, {"split": SPLIT})}, METRICS, PROVENANCE)
        [stored] = store.earlier("key", "a")["split"]
        assert (stored.code, stored.outcome.device, store.last_learner_keys) == (
            b"code",
            "A100",
            {"net": "key"},
        )
        store.reuse(Place.of("clinic", "renamed", SPLIT), stored, {"": {"first": 2.0}})
        with closing(sqlite3.connect(folder / "results.sqlite")) as db:
            assert db.execute("PRAGMA journal_mode").fetchone() == ("delete",)
            assert db.execute("SELECT count(*) FROM folds").fetchone() == (1,)
    assert [read_run(folder, number=n).scores["first"][0] for n in (1, 2)] == [0.5, 2.0]
    assert [path.name for path in folder.iterdir()] == ["results.sqlite"]
    with pytest.raises(InputError, match=r"no run 3\. It holds 2 runs"):
        read_run(folder, number=3)


def test_a_flipped_bit_is_noticed_or_changes_nothing(folder):
    file = folder / "results.sqlite"
    whole, expected, noticed = file.read_bytes(), repr(asdict(read_run(folder).records[0])), 0
    used = np.flatnonzero(np.frombuffer(whole, np.uint8))
    rng = np.random.default_rng(0)
    page_headers = [start + at for start in range(4096, len(whole), 4096) for at in (0, 4, 6, 9)]
    for position in [*rng.choice(used, 250), *range(16, 108, 2), *page_headers]:
        damaged = bytearray(whole)
        damaged[position] ^= 1 << rng.integers(8)
        file.write_bytes(damaged)
        try:
            assert repr(asdict(read_run(folder).records[0])) == expected
        except InputError:
            noticed += 1
    assert noticed > 250


@pytest.mark.parametrize("lost", [1, 100, 4096, 10_000])
def test_a_store_that_was_cut_short_is_refused_and_left_alone(folder, lost):
    file = folder / "results.sqlite"
    file.write_bytes(content := file.read_bytes()[:-lost])
    with pytest.raises(InputError, match="is damaged"):
        read_run(folder)
    with pytest.raises(InputError, match="is damaged"), open_store(folder):
        pass
    assert file.read_bytes() == content

"""A stored fold is reused exactly as long as fitting again would repeat it."""

import json
import os
import shutil
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import pytest

import milbench
from milbench.execution.packing import pack
from milbench.results.store import open_store

DATA = "witnesses:bags=24,dims=3,bag_size=4"
LEARNER = """
import os, subprocess, sys
from pathlib import Path
import h5py, numpy as np

def python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True)

def optional(name):
    try:
        return Path(name).read_text()
    except FileNotFoundError:
        return "0"

def installed():
    try:
        import speedups
    except ImportError:
        return 0
    return 1

def in_c(name):
    with h5py.File(name) as file:
        return file["value"][()]

def checkpoint(value):
    with h5py.File("best.h5", "w") as file:
        file["value"] = np.random.default_rng().random()
    Path("best.h5").read_bytes()
    Path("log").write_text(str(os.getpid()))
    return len(Path("log").read_text()) * 0

class Reads:
    def __init__(self, how, source=None):
        self.how, self.source = how, source

    def fit(self, bags, labels):
        self.notes_ = str(float(eval(self.how)))

    def predict(self, bags):
        return [0] * len(bags)
"""


def run(learner, data=DATA, **options):
    """The value that the learner found, and why it was fitted again."""
    results = milbench.compare({"mine": learner}, {"data": data}, protocol="hold-out", out="out", **options)
    assert not results.failed, results.scores.message[0]
    account = milbench.read_results("out").provenance["reuse"]
    assert account == results.provenance["reuse"]
    assert account["reused"] + account["fitted"] == 1
    why = account["reasons"][0]["reason"] if account["reasons"] else "new" if account["fitted"] else "reused"
    return results.scores.message[0], why


def write(name, value):
    import h5py

    Path(name).parent.mkdir(exist_ok=True)
    if name.endswith(".h5"):
        with h5py.File(name, "w") as file:
            file["value"] = value
    else:
        Path(name).write_text(f"VALUE = {value}" if name.endswith(".py") else str(value))
    os.utime(name, (1e9 + value * name.startswith("weights/"),) * 2)  # Only the content tells.


@pytest.mark.parametrize(
    ("how", "source", "file", "exists", "reason"),
    [
        ("np.loadtxt('rate.txt')", None, "rate.txt", True, "rate.txt changed"),
        ("optional('extra.txt')", None, "extra.txt", False, "extra.txt changed"),
        ("in_c(self.source)", Path("w.h5"), "w.h5", True, "w.h5 changed"),
        ("in_c(self.source + '/w.h5')", "weights", "weights/w.h5", True, "the folder weights changed"),
        ("python('import helper; print(helper.VALUE)')", None, "helper.py", True, "helper.py changed"),
        ("installed()", None, "speedups.py", False, "the module speedups can now be imported"),
    ],
)
def test_a_change_to_what_the_learner_read_refits_and_is_named(project, how, source, file, exists, reason):
    learner = project("mine", LEARNER).Reads(how, source)
    if exists:
        write(file, 0)
    assert run(learner) == ("0.0", "new")
    assert run(learner) == ("0.0", "reused")
    write(file, 1)
    assert run(learner) == ("1.0", reason)


def test_an_environment_variable_refits_and_its_value_is_not_stored(project, monkeypatch):
    learner = project("mine", LEARNER).Reads("len(os.getenv('TOKEN', ''))")
    assert run(learner) == ("0.0", "new")
    monkeypatch.setenv("UNRELATED", "1")
    assert run(learner) == ("0.0", "reused")
    monkeypatch.setenv("TOKEN", "hunter2")
    assert run(learner) == ("7.0", "the environment variable TOKEN changed")
    with open_store("out") as store:
        [folds] = store.earlier(store.last_learner_keys["mine"], store.last_digests["data"]).values()
    stored = zlib.decompress(folds[0].code).decode()
    assert list(json.loads(stored)["variables"]) == ["TOKEN"]
    assert "hunter2" not in stored


def test_files_that_the_learner_wrote_itself_refit_nothing(project):
    learner = project("mine", LEARNER).Reads("checkpoint(0)", "best.h5")
    assert run(learner) == ("0.0", "new")
    Path("best.h5").unlink()
    Path("log").write_text("other")
    assert run(learner) == ("0.0", "reused")


def test_a_parameter_that_happens_to_name_the_output_folder_refits_nothing(project):
    learner = project("mine", LEARNER).Reads("0", "out")
    assert [run(learner)[1] for _ in range(2)] == ["new", "reused"]


def test_a_file_edited_while_its_fold_runs_is_not_taken_for_the_one_that_was_read(project):
    learner = project("mine", LEARNER).Reads("(optional('rate.txt'), os.system('echo 1 > rate.txt'))[0]")
    write("rate.txt", 0)
    assert run(learner) == ("0.0", "new")
    assert run(learner) == ("1.0", "rate.txt changed")


def test_a_copied_project_reuses_its_folds_until_its_own_files_change(project, tmp_path, monkeypatch):
    learner = project("mine", LEARNER).Reads("optional(Path(__file__).with_name('rate.txt'))")
    write("rate.txt", 0)
    run(learner)
    monkeypatch.chdir(shutil.copytree(Path.cwd(), tmp_path / "copy"))
    sys.path[0] = str(Path.cwd())
    del sys.modules["mine"]
    learner = project("mine", LEARNER).Reads(learner.how)
    try:
        assert run(learner) == ("0.0", "reused")
        write("rate.txt", 1)
        assert run(learner) == ("1.0", "rate.txt changed")
    finally:
        del sys.modules["mine"]


def test_other_parameters_data_cohorts_and_models_each_give_their_reason(project):
    def why(learner="sil:C=2", seed=0, **options):
        data = milbench.load(DATA)
        data.bags = data.bags.with_instances(data.bags.instances + seed)
        return run(learner, milbench.Dataset(data.bags, data.labels), **options)[1]

    assert [why("sil"), why()] == ["new", "its parameters, class or threads changed"]
    assert why(seed=1) == "the data changed"
    assert why(save_models=True) == "their models were not saved"
    assert why(test={"other": f"{DATA},seed=1"}) == "the cohort other is new or changed"
    assert why(test={"other": f"{DATA},seed=1"}) == "reused"
    assert why(test={"other": f"{DATA},seed=2"}) == "the cohort other is new or changed"


def test_saved_models_answer_in_the_names_of_their_own_run(project):
    made = milbench.load(DATA)

    def answers(negative, positive):
        data = milbench.Dataset(made.bags, np.array([negative, positive])[made.labels], positive=positive)
        reason = run("sil", data, save_models=True)[1]
        return reason, milbench.predict("out", data).bags["prediction"].tolist()

    _, before = answers("inert", "active")
    assert answers("inert", "active") == ("reused", before)
    reason, after = answers("healthy", "ill")
    assert after == [{"inert": "healthy", "active": "ill"}[label] for label in before]
    assert "other names of classes" in reason


SCRIPT = """
import abc, dataclasses, enum
import numpy as np
LIMIT = 1

class Mode(enum.Enum):
    FAST = 1

def scaled(factor):
    return lambda x, power=2: factor * x**power

@dataclasses.dataclass
class Mine(abc.ABC):
    mode: Mode = Mode.FAST
    link = staticmethod(scaled(3))

    @property
    def limit(self):
        return [LIMIT for _ in range(4)]

    def fit(self, bags, labels):
        return super().__repr__(), Mine, np.mean(labels)
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [("LIMIT = 1", "LIMIT = 2"), ("(3)", "(5)"), ("=2:", "=3:"), ("(4)", "(6)"), ("FAST = 1", "FAST = 2")],
)
def test_the_key_of_a_class_from_a_notebook_follows_its_code_and_not_its_place(old, new):
    def key(source, cell):
        names = {"__name__": "__main__"}
        exec(compile(source, cell, "exec"), names)
        return pack("mine", names["Mine"](), threads=1).key

    assert key(SCRIPT, "cell-1") == key(f"\n\nunused = {np.pi}\n{SCRIPT}", "cell-2")
    assert key(SCRIPT, "cell-1") != key(SCRIPT.replace(old, new), "cell-1")


class Costly:
    def fit(self, bags, labels):
        self.table_ = np.ones(8_000_000)
        time.sleep(0.3)

    def predict(self, bags):
        return [0] * len(bags)


@pytest.mark.parametrize(("limit", "low", "high"), [("timeout", 0.1, 600), ("memory", 20, 4000)])
def test_a_stored_fold_is_held_to_a_new_limit(tmp_path, limit, low, high):
    def outcome(**options):
        results = milbench.compare(Costly, DATA, protocol="hold-out", out=tmp_path, **options)
        return results.scores.status[0], results.provenance["reuse"]["reused"]

    assert outcome() == ("ok", 0)
    assert outcome(**{limit: low}) == (limit, 0)
    assert outcome(**{limit: high}) == ("ok", 1)

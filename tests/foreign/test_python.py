import json
import pickle
import runpy
import subprocess
import sys
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import milbench
from milbench.execution.fold import in_seeded_order
from milbench.foreign import children
from milbench.foreign.mapping import described_bags
from milbench.foreign.usage import ForeignError

DATA = milbench.load("witnesses", bags=40, dims=3, bag_size=3, separation=4)
MEANS = """
import numpy as np

FITS = []


class Means:
    default_grid = {"sign": [-1, 1]}

    def __init__(self, sign=1, random_state=None):
        self.sign, self.random_state = sign, random_state

    def rows(self, bags):
        return np.array([bag.mean(axis=0) for bag in bags])

    def fit(self, bags, labels):
        FITS.append(1)
        rows = self.rows(bags)
        self.weights = self.sign * (rows[labels == 1].mean(axis=0) - rows[labels == 0].mean(axis=0))
        self.cut = rows.mean(axis=0) @ self.weights
        self.notes_ = [f"fit {len(FITS)} on NumPy {np.__version__}"]
        self.facts_ = {"seed": self.random_state, "first": bags[0][0, 0]}

    def decision_function(self, bags):
        return self.rows(bags) @ self.weights - self.cut

    def predict(self, bags):
        return (self.decision_function(bags) > 0).reshape(-1, 1)

    def instance_scores(self, bags):
        return [bag @ self.weights for bag in bags]
"""
FAULTY = """
import ctypes, os, subprocess, time
import numpy as np
from means import Means


class Faulty(Means):
    def fit(self, bags, labels):
        subprocess.Popen(["sleep", "600"])
        if len(bags) == 30:
            ctypes.string_at(0)
        if len(bags) == 31:
            time.sleep(600)
        if len(bags) == 32:
            self.hog = [np.ones(1 << 20) for _ in range(100)]
            time.sleep(600)
        if len(bags) == 33:
            raise ValueError("no good")
        super().fit(bags, labels)
"""


@pytest.fixture
def means(here):
    (here / "means.py").write_text(MEANS)
    return here / "means.py"


def outcomes(results):
    return [record.outcome for record in results.records]


def test_a_learner_on_an_old_numpy_answers_as_it_does_when_called_directly(means, old_numpy):
    splits = [(np.delete(np.arange(40), test), test) for test in np.arange(40).reshape(2, 20)]
    results = milbench.compare({"old": milbench.external("means:Means", **old_numpy)}, DATA, splits=splits)
    for (train, test), outcome in zip(splits, outcomes(results), strict=True):
        train, direct = in_seeded_order(train, outcome.facts["seed"]), runpy.run_path(means)["Means"]()
        direct.fit(DATA.bags[train], DATA.labels[train])
        assert_allclose(outcome.scores, direct.decision_function(DATA.bags[test]))
        assert_array_equal(outcome.predictions, direct.predict(DATA.bags[test]).ravel())
        assert_allclose(outcome.instance_scores, np.concatenate(direct.instance_scores(DATA.bags[test])))
        assert outcome.facts["first"] == direct.facts_["first"]
        assert outcome.message == "fit 1 on NumPy 1.23.5"
        assert outcome.facts["versions"]["numpy"] == "1.23.5"


def test_a_crash_a_hang_a_hog_and_an_error_each_cost_one_fold(means, old_numpy, survivors):
    means.with_name("faulty.py").write_text(FAULTY)
    splits = [(np.arange(size), np.arange(35, 40)) for size in range(30, 35)]
    learner = milbench.external("faulty:Faulty", **old_numpy)
    results = milbench.compare({"x": learner}, DATA, splits=splits, timeout=10, memory=200, jobs=2)
    found = outcomes(results)
    assert [outcome.status for outcome in found] == ["crash", "timeout", "memory", "error", "ok"]
    assert "signal 11" in found[0].message
    assert 'faulty.py", line 11' in found[0].traceback
    assert found[3].message == "ValueError: no good"
    assert 'raise ValueError("no good")' in found[3].traceback
    assert survivors() == []


def test_killing_milbench_ends_a_learner_that_hangs(means, survivors):
    hangs = "class Hangs(Means):\n def fit(self, *_): open('started', 'w'); sum(range(10**15))"
    means.write_text(MEANS + hangs)
    script = "import milbench; milbench.external('means:Hangs').fit([[[0.0]], [[1.0]]], [0, 1])"
    with subprocess.Popen([sys.executable, "-c", script]) as caller:
        while not means.with_name("started").exists():
            assert caller.poll() is None
            time.sleep(0.05)
        caller.kill()
    assert survivors() == []


def test_an_edit_to_a_helper_a_file_or_a_package_refits(means, old_numpy, here):
    means.write_text(MEANS.replace("FITS.append(1)", "import helper; self.sign = helper.sign()"))
    (here / "helper.py").write_text("def sign(): return +int(open('sign.txt').read())")
    (here / "sign.txt").write_text("+1")

    def run(keys=old_numpy):
        learner = milbench.external("means:Means", **keys)
        results = milbench.compare({"x": learner}, DATA, protocol="hold-out", out="study")
        return results.scores.auc.item() > 0.5, outcomes(results)[0].started

    first = run()
    assert first[0]
    assert run() == first
    (here / "helper.py").write_text("def sign(): return -int(open('sign.txt').read())")
    assert not run()[0]
    (here / "sign.txt").write_text("-1")
    good, started = run()
    assert good
    interpreter = milbench.external("means:Means", **old_numpy).program.executable()[0]
    [record] = (here / interpreter).parents[1].glob("**/numpy-*.dist-info/RECORD")
    listed = record.read_text()
    record.unlink()  # It may be a link into uv's cache.
    record.write_text(listed + "\n")
    assert run()[1] != started


def test_a_changed_variable_or_a_module_that_appears_refits(means, here, monkeypatch):
    signed = "self.sign = int(os.environ['SIGN']) * (-1 if find_spec('flip') else 1)"
    means.write_text(
        "import os\nfrom importlib.util import find_spec" + MEANS.replace("FITS.append(1)", signed)
    )

    def is_good(sign):
        monkeypatch.setenv("SIGN", sign)
        learner = milbench.external("means:Means")
        return milbench.compare([learner], DATA, protocol="hold-out", out="study").scores.auc.item() > 0.5

    assert is_good("1")
    assert not is_good("-1")
    (here / "flip.py").touch()
    assert is_good("-1")


def test_in_one_session_a_fit_sees_an_edit(means):
    learner = milbench.external("means.py:Means")
    before = learner.fit(DATA.bags, DATA.labels).decision_function(DATA.bags)
    means.write_text(MEANS.replace("self.sign * (", "self.sign *-("))
    assert_allclose(learner.fit(DATA.bags, DATA.labels).decision_function(DATA.bags), -before)


def test_a_failed_install_is_one_message_and_the_others_run(here):
    pytest.importorskip("uv")
    broken = milbench.external("means:Means", requires=["numpy<1", "numpy>2"])
    scores = milbench.compare({"broken": broken, "majority": "majority"}, DATA, folds=2).scores
    assert scores.groupby("learner").status.agg(set).to_dict() == {"broken": {"error"}, "majority": {"ok"}}
    [message] = set(scores[scores.learner == "broken"].message)
    assert "cannot be built" in message
    assert "numpy>2" in message


@pytest.mark.parametrize(
    ("target", "keys", "message"),
    [
        ("means:Mean", {}, "has no attribute 'Mean'"),
        ("mean:Means", {}, "No module named 'mean'"),
        ("means:Means", {"sing": 1}, "unexpected keyword argument 'sing'"),
        ("means:Means", {"python": "old/bin/python"}, 'no program "old/bin/python"'),
        ("collections:Counter", {}, "it has no fit method"),
    ],
)
def test_a_slip_is_named(means, target, keys, message):
    with pytest.raises(ForeignError, match=message):
        milbench.external(target, **keys).fit(DATA.bags, DATA.labels)


@pytest.mark.parametrize(
    ("target", "keys", "message"),
    [
        ("sawmil", {"requires": "sawmil"}, "is neither"),
        ("a:B", {"requires": ["--index-url=x"]}, "is an option"),
        ("a:B", {"python": 3.1}, "in quotes"),
        ("a:B", {"kernel": object()}, "Write an object as a table"),
        ("a:B", {"predict_gives": "score"}, 'Did you mean "scores"'),
    ],
)
def test_what_cannot_work_is_refused_at_once(target, keys, message):
    with pytest.raises(milbench.InputError, match=message):
        milbench.external(target, **keys)


@pytest.mark.parametrize("forks", [True, False])
def test_it_is_tuned_saved_and_loaded(means, forks, monkeypatch):
    monkeypatch.setattr(children, "CAN_FORK", forks and children.CAN_FORK)
    model = milbench.fit(milbench.tuned(milbench.external("means:Means"), inner_folds=2), DATA)
    assert model.learner.best_params_ == {"sign": 1}
    model.save("means.model")
    assert milbench.predict("means.model", DATA).bags.equals(milbench.predict(model, DATA).bags)


def test_a_fitted_one_brings_nothing_to_a_run(means):
    fitted = milbench.external("means:Means", standardise=True).fit(DATA.bags, DATA.labels)
    rebuilt = pickle.loads(pickle.dumps(milbench.learner(fitted)))
    assert not hasattr(rebuilt, "scaler_")
    assert not hasattr(rebuilt, "notes_")


def test_it_passes_the_checks(means):
    milbench.check(milbench.external("means:Means"))


def test_time_and_memory_leave_out_the_import(means):
    slow = "import time\nBALLAST = np.ones(1 << 24)\nwhile time.process_time() < 1.5: pass\n"
    means.write_text(MEANS.replace("FITS.append(1)", "np.ones(1 << 22).sum()") + slow)
    scores = milbench.compare({"x": milbench.external("means:Means")}, DATA, protocol="hold-out").scores
    assert 0 < scores.cpu_seconds.item() < 1
    assert 25 < scores.peak_mb.item() < 100


def test_survival_targets_groups_and_objects_cross(here):
    (here / "echo.py").write_text(
        "class Echo:\n"
        "    def __init__(self, half): self.half = half\n"
        "    def fit(self, bags, y, groups=None):\n"
        "        seen = y['time'][y['event']].sum() * self.half\n"
        "        self.facts_ = {'seen': float(seen), 'groups': groups, 'bag': type(bags[0]).__name__}\n"
        "    def predict(self, bags): return [0] * len(bags)\n"
    )
    targets = np.array([(True, 3.0), (False, 5.0)], [("event", "?"), ("time", "f8")])
    half = {"class": "fractions:Fraction", "numerator": 1, "denominator": 2}
    facts = (
        milbench.external("echo:Echo", half=half, as_lists="nested")
        .fit(DATA.bags[:2], targets, [4, 7])
        .facts_
    )
    assert (facts["seen"], facts["groups"], facts["bag"]) == (1.5, [4, 7], "list")


def test_mapped_bags_are_not_copied(tmp_path):
    np.save(tmp_path / "rows.npy", DATA.bags.instances)
    bags = milbench.Bags(np.load(tmp_path / "rows.npy", mmap_mode="r"), DATA.bags.offsets)[[7, 2]]
    with described_bags(bags) as described:
        assert described["file"] == str(tmp_path / "rows.npy")
        first = np.fromfile(described["file"], count=bags[0].size, offset=described["offsets"][0])
    assert_array_equal(first, DATA.bags[7].ravel())


def test_a_suite_and_a_plugin_take_the_same_keys(means, here, tmp_path_factory, monkeypatch):
    python = json.dumps(sys.executable)
    (here / "offers.py").write_text(
        "import milbench\n@milbench.hookimpl\ndef milbench_learners():\n"
        f"    return {{'offered': {{'name': 'means:Means', 'python': {python}, 'sign': -1}}}}"
    )
    (here / "s.toml").write_text(
        'plugins = ["offers.py"]\nprotocol = "hold-out"\n'
        f'learners = ["offered", {{name = "means:Means", as = "own", python = {python}, grid = true}}]'
    )
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    auc = milbench.compare(data=DATA, suite=here / "s.toml").scores.set_index("learner").auc
    assert auc["own"] == pytest.approx(1 - auc["offered"])
    assert auc["own"] > 0.8


def test_it_runs_on_dask(means):
    distributed = pytest.importorskip("distributed")
    learner = {"x": milbench.external("means:Means")}
    cluster = distributed.LocalCluster(
        n_workers=1, processes=False, threads_per_worker=1, dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client:
        found = milbench.compare(learner, DATA, folds=2, scheduler=client).predictions
    assert len(found) == 40
    assert found.equals(milbench.compare(learner, DATA, folds=2).predictions)

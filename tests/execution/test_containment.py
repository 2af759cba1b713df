import ctypes
import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import closing
from multiprocessing.connection import Connection
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from scipy import sparse
from threadpoolctl import threadpool_info

import milbench
from milbench.execution import output
from milbench.execution.fold import failure
from milbench.execution.sharing import SharedArrays
from milbench.foreign import system
from milbench.foreign.mapping import mapped_place

DATA = "witnesses:bags=24,dims=3,bag_size=4"


def learner_that(act=lambda bags: None, predict=lambda bags: np.zeros(len(bags)), scores=None):
    """A learner with no base class, defined where no worker can import it."""

    class Local:
        def fit(self, bags, labels):
            self.notes_ = [note] if isinstance(note := act(bags), str) else []

        def predict(self, bags):
            return predict(bags)

    if scores:
        Local.decision_function = lambda self, bags: scores(bags)
    return Local()


def faults():
    class Awkward(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    def raises(bags):
        raise Awkward("this", "that")

    def greedy(bags):
        held = np.ones(60_000_000)
        time.sleep(60)
        return held

    def greedy_child(bags):
        subprocess.run(
            [sys.executable, "-c", "import time; x = b'x' * 500_000_000; time.sleep(60)"], check=False
        )

    def scribbles(bags):
        bags[0][:] = 0

    return {
        "raises": (learner_that(raises), "error", "this and that", "in raises"),
        "exits": (learner_that(lambda _: sys.exit(0)), "error", "SystemExit", "in fit"),
        "vanishes": (learner_that(lambda _: os._exit(0)), "crash", "exit status 0", ""),
        "segfault": (learner_that(lambda _: ctypes.string_at(0)), "crash", "SIGSEGV", "in fit"),
        "killed": (learner_that(lambda _: os.kill(os.getpid(), signal.SIGKILL)), "crash", "SIGKILL", ""),
        "greedy": (learner_that(greedy), "memory", "limit of 200 MB", "greedy"),
        "greedy child": (learner_that(greedy_child), "memory", "limit of 200 MB", "greedy_child"),
        "scribbles": (learner_that(scribbles), "error", "read-only", "scribbles"),
        "short": (learner_that(predict=lambda _: [0]), "error", "shape (1,)", ""),
        "margins": (learner_that(predict=lambda b: np.full(len(b), 0.3)), "error", "none of the labels", ""),
        "nan": (learner_that(scores=lambda b: np.full(len(b), np.nan)), "error", "NaN", ""),
    }


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
def test_each_fault_gets_its_status_and_costs_no_other_fold_anything(tmp_path):
    cases = faults()
    learners = {name: case[0] for name, case in cases.items()} | {"sil": "sil"}
    results = milbench.compare(learners, DATA, folds=2, jobs=2, memory=200, out=tmp_path)
    for record in results.records[:-2]:
        _, status, message, traceback = cases[record.learner]
        assert (record.learner, record.outcome.status) == (record.learner, status)
        assert message in record.outcome.message
        assert traceback in record.outcome.traceback
    alone = milbench.compare("sil", DATA, folds=2)
    assert results.predictions.equals(alone.predictions)


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
def test_a_fold_that_is_stuck_in_c_is_stopped_at_the_limit_and_shows_where():
    def stuck_in_c(bags):
        return sum(range(10**15))

    [record] = milbench.compare(learner_that(stuck_in_c), DATA, protocol="hold-out", timeout=3).records
    assert (record.outcome.status, record.outcome.message) == (
        "timeout",
        "The fold ran past the limit of 3 s.",
    )
    assert "stuck_in_c" in record.outcome.traceback


def test_a_crash_in_one_fold_spares_the_same_learners_other_folds():
    data = milbench.load(DATA)
    mark = data.bags[0][0, 0]
    learner = learner_that(lambda bags: any(bag[0, 0] == mark for bag in bags) or ctypes.string_at(0))
    assert sorted(milbench.compare(learner, data, folds=6, jobs=1).scores.status) == ["crash"] + ["ok"] * 5


@pytest.mark.parametrize("as_sparse", [False, True])
def test_a_learner_that_forces_its_way_cannot_change_the_next_folds_data(as_sparse):
    def vandal(bags):
        rows = bags.instances.data if as_sparse else bags.instances
        seen = str(rows.min() > 0)
        while isinstance(rows.base, np.ndarray):
            rows = rows.base
        rows.flags.writeable = True
        rows[...] = -1
        return seen

    learner, bags = learner_that(vandal), np.random.default_rng(0).uniform(1, 2, (12, 2, 2))
    learner.capabilities = milbench.Capabilities(sparse=True)
    data = milbench.Dataset([sparse.csr_array(bag) if as_sparse else bag for bag in bags], [0, 1] * 6)
    assert set(milbench.compare(learner, data, folds=4, jobs=1).scores.message) == {"True"}


def test_what_a_learner_prints_goes_to_the_log(tmp_path, capfd):
    milbench.compare(
        learner_that(lambda _: (print("from Python"), os.write(2, b"from C"))), DATA, folds=2, out=tmp_path
    )
    assert "from" not in "".join(capfd.readouterr())
    assert (tmp_path / "output.log").read_text().count("from Python\nfrom C") == 2


def test_a_fold_has_one_thread_and_its_learner_is_loaded_once():
    def describe(bags):
        return f"{os.getppid()} {max(pool['num_threads'] for pool in threadpool_info())}"

    (message,) = set(milbench.compare(learner_that(describe), DATA, folds=4, jobs=1).scores.message)
    assert message.split()[1] == "1"
    assert int(message.split()[0]) != os.getpid()


def test_peak_memory_is_the_folds_own():
    learners = {"large": learner_that(lambda _: np.ones(100 * 2**17).sum()), "small": learner_that()}
    peaks = milbench.compare(learners, DATA, folds=3, jobs=1).scores.groupby("learner").peak_mb
    assert 95 < peaks.min()["large"] <= peaks.max()["large"] < 115
    assert peaks.max()["small"] < 10


def test_imports_inside_fit_are_not_the_learners_time(tmp_path, monkeypatch):
    (tmp_path / "slow_to_import.py").write_text("import time; time.sleep(1)")
    monkeypatch.syspath_prepend(tmp_path)
    results = milbench.compare(learner_that(lambda _: __import__("slow_to_import")), DATA, folds=2)
    assert results.scores.fit_seconds.max() < 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_workers_map_the_users_own_file_and_do_not_copy_it(tmp_path):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).normal(size=(50, 3)))
    rows = np.load(tmp_path / "rows.npy", mmap_mode="r")[10:]
    data = milbench.Dataset(milbench.Bags(rows, np.arange(0, 41, 4)), [0, 1] * 5)

    def mapped(bags):
        with open("/proc/self/maps") as maps:  # noqa: PTH123
            return str("rows.npy" in maps.read())

    results = milbench.compare(
        learner_that(mapped, scores=lambda bags: [bag.sum() for bag in bags]), data, folds=2
    )
    assert set(results.scores.message) == {"True"}
    assert results.predictions.sort_values("bag").score.tolist() == [bag.sum() for bag in data.bags]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_subset_of_mapped_bags_is_not_copied_and_outlives_its_file(tmp_path):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).normal(size=(4000, 50)))
    whole = milbench.Bags(np.load(tmp_path / "rows.npy", mmap_mode="r"), np.arange(0, 4001, 200))
    chosen = whole[[17, 3, 8]]
    with closing(SharedArrays()) as arrays:
        shared = arrays.share(chosen)
        (tmp_path / "rows.npy").unlink()
        arrived = pickle.loads(shared)
        assert "rows.npy" in os.path.realpath(mapped_place(arrived.storage[0])[0])
    assert "instances" not in vars(chosen)
    np.testing.assert_array_equal(list(arrived), list(chosen))


def test_a_flood_of_printing_is_capped_and_its_end_is_kept(tmp_path, monkeypatch):
    def floods(bags):
        for _ in range(20):
            os.write(1, bytes(1 << 20))
        while os.fstat(1).st_size > 2 << 20:  # Only the parent can make it smaller.
            time.sleep(0.01)
        print("the last words")

    monkeypatch.setattr(output, "_LEARNER_CHARACTERS", 1 << 19)
    assert not milbench.compare(learner_that(floods), DATA, folds=3, timeout=60, out=tmp_path).failed
    log = (tmp_path / "output.log").read_text()
    assert len(log) < 1.1 * 2**20
    assert "bytes are left out" in log
    assert log.endswith("the last words\n== What Local prints in the rest of this run is left out.\n")


def test_pytorch_running_out_of_memory_has_the_status_memory():
    torch = pytest.importorskip("torch")
    with pytest.raises(RuntimeError) as on_processor:
        torch.empty(1 << 60, dtype=torch.uint8)
    errors = (
        on_processor.value,
        torch.OutOfMemoryError("CUDA: tried to allocate"),
        RuntimeError("size mismatch"),
    )
    assert [failure(error).status for error in errors] == ["memory", "memory", "error"]


def test_a_pipe_that_raises_when_polled_costs_only_its_fold(monkeypatch):
    """A stand-in for Windows, where the pipe of a dead worker does so."""
    poll = Connection.poll

    def as_on_windows(connection, timeout=0):
        if ready := poll(connection, timeout):
            with socket.fromfd(connection.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as peeking:
                if not peeking.recv(1, socket.MSG_PEEK):
                    raise BrokenPipeError(109, "The pipe has been ended")
        return ready

    monkeypatch.setattr(Connection, "poll", as_on_windows)
    dies = learner_that(lambda _: (os.kill(os.getppid(), signal.SIGKILL), os._exit(0)))
    assert (
        milbench.compare([dies, "majority"], DATA, folds=2).scores.status.tolist()
        == ["crash"] * 2 + ["ok"] * 2
    )


def test_on_macos_memory_is_the_footprint_which_leaves_mapped_files_out(monkeypatch):
    """With a stand-in for the system's library, which fills in `rusage_info_v0` as its header lays it out."""

    def proc_pid_rusage(pid, flavour, usage):
        resident, footprint = 9000 * 2**20, 70 * 2**20
        ctypes.memmove(usage, struct.pack("16x6Q2Q2Q", *[0] * 6, resident, footprint, 0, 0), 96)

    monkeypatch.setattr(system, "_MACOS", SimpleNamespace(proc_pid_rusage=proc_pid_rusage))
    assert system.private_mb(psutil.Process()) == 70


def test_a_learner_that_cannot_be_copied_is_refused_by_name():
    learner = learner_that()
    learner.lock = threading.Lock()
    with pytest.raises(milbench.InputError, match="Local cannot be copied to a worker"):
        milbench.compare({"Local": lambda: learner}, DATA)

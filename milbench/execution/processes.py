"""Starts and ends worker processes, in a way that needs no `__main__` guard and leaves no orphan."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import connection
from multiprocessing.process import BaseProcess
from types import ModuleType
from typing import Any

import psutil

from milbench.foreign.system import descendants, kill_each

START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"
"""A fork server imports NumPy and scikit-learn once, so that a clean worker costs milliseconds."""

_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
_GRACE_SECONDS = 1
_starting = threading.Lock()


def prepare() -> None:
    """Let the fork server do its imports now, while this process does its own."""
    if sys.platform == "linux" and START_METHOD == "forkserver":
        from multiprocessing import forkserver, resource_tracker

        with _clean_start():
            forkserver.set_forkserver_preload(["milbench.execution.preload"])
            resource_tracker.ensure_running()
            # The server inherits the mask, so Ctrl-C during its imports prints no traceback.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                forkserver.ensure_running()
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def start(target: Callable[..., None], *arguments: Any) -> BaseProcess:
    prepare()
    context: Any = multiprocessing.get_context(START_METHOD)
    process: BaseProcess = context.Process(target=target, args=arguments)
    with _clean_start():
        process.start()
    return process


@contextmanager
def _clean_start() -> Iterator[None]:
    """Hide the user's script, which a new process would run again, and fix the order of sets.

    A daemon, such as a Dask worker, may have no children because they could outlive it. These cannot.
    """
    with _starting:
        this = multiprocessing.current_process()
        main, daemon, hash_seed = sys.modules["__main__"], this.daemon, os.environ.get("PYTHONHASHSEED")
        sys.modules["__main__"], this.daemon = ModuleType("__main__"), False
        os.environ["PYTHONHASHSEED"] = "0"
        try:
            yield
        finally:
            sys.modules["__main__"], this.daemon = main, daemon
            if hash_seed is None:
                del os.environ["PYTHONHASHSEED"]
            else:
                os.environ["PYTHONHASHSEED"] = hash_seed


def thread_limits(threads: int) -> dict[str, str]:
    """The environment variables that hold numerical libraries to so many threads."""
    names = [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")]
    return dict.fromkeys([*names, "VECLIB_MAXIMUM_THREADS", "LOKY_MAX_CPU_COUNT"], str(threads))


def die_with_parent() -> None:
    """In a worker: end this process, and all that it starts, when the parent ends in any way."""
    if sys.platform != "win32":
        os.setsid()
    if sys.platform == "linux":
        adopt_orphans()
        let_kernel_watch_parent(True)
        return

    def wait() -> None:
        connection.wait([parent_sentinel()])
        kill_tree(os.getpid())

    threading.Thread(target=wait, daemon=True).start()


def adopt_orphans() -> None:
    """On Linux, a descendant whose own parent ends then becomes this one's child, and can still be found."""
    if _prctl is not None:
        _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def parent_sentinel() -> int:
    """Becomes ready when the parent ends."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    return parent.sentinel


def let_kernel_watch_parent(watch: bool) -> None:
    """Linux then kills this process's group when the parent ends, whoever holds the GIL."""
    if sys.platform == "linux":
        import fcntl

        fcntl.fcntl(parent_sentinel(), fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(parent_sentinel(), fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(parent_sentinel(), fcntl.F_SETFL, os.O_ASYNC if watch else 0)


def kill_tree(pid: int) -> None:
    """Kill a worker and its descendants: those still below it, and those left in its process group."""
    with suppress(psutil.Error):
        kill_each([*descendants(pid), psutil.Process(pid)])
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


def has_children() -> bool:
    """On Linux. Those that have ended are cleared away."""
    try:
        while os.waitpid(-1, os.WNOHANG) != (0, 0):
            pass
    except ChildProcessError:
        return False
    return True


def end_children() -> None:
    """In a worker on Linux. They are asked first, so that joblib's helper removes its shared memory."""
    deadline = time.monotonic() + _GRACE_SECONDS
    while has_children():
        for process in descendants(os.getpid()):
            with suppress(psutil.Error):
                process.send_signal(signal.SIGTERM if time.monotonic() < deadline else signal.SIGKILL)
        time.sleep(0.005)


def why_ended(exit_code: int | None) -> str:
    """For a process that gave no result."""
    if exit_code is None or exit_code >= 0:
        return f"The worker ended, with exit status {exit_code}, before it gave a result."
    number = -exit_code
    name = signal.Signals(number).name if number in list(signal.Signals) else f"signal {number}"
    killed = f"The worker was killed by {name} ({signal.strsignal(number)})."
    return f"{killed} The system does that when it runs out of memory." if name == "SIGKILL" else killed

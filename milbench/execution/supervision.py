"""The parent's side of a worker: starts its process, watches each fold, and replaces it when it must."""

import math
import multiprocessing
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from multiprocessing.process import BaseProcess
from typing import Any

import psutil

from milbench.execution import processes
from milbench.execution.gpus import Gpu
from milbench.execution.jobs import Job
from milbench.execution.memory import unshared_mb
from milbench.execution.module_settings import Snapshot
from milbench.execution.output import Printed
from milbench.execution.packing import Packed
from milbench.execution.site import Site
from milbench.execution.worker import Reply, Request, report_settings, serve
from milbench.foreign.mapping import SharedFile
from milbench.foreign.system import descendants, kill_each, private_mb
from milbench.results.outcome import Outcome, Status

_TICK = 0.02
"""Seconds between looks at a worker that has a memory limit. Looking costs time, so others get fewer."""
_LOADING_SECONDS = 300
"""With a time limit, how long libraries' imports and `warm_up` may take besides."""
_TRACEBACK_SECONDS = 0.5
"""How long a busy machine may take to let a fold print where it is."""
_LEAK_MB = 512
"""A worker that has kept this much from its earlier folds is replaced."""
_WORK_PER_START = 10
"""A worker has been worth starting once its folds have taken this many times as long."""


class Cancelled(Exception):
    """The run was stopped."""


class _Ended(Exception):
    """The worker ended, or is to be ended, for this reason."""

    def __init__(self, status: Status, message: str) -> None:
        self.outcome = Outcome(status, message)


class Worker:
    """Runs one learner's folds, one at a time."""

    def __init__(self, site: Site, learner: Packed, gpu: Gpu | None = None) -> None:
        self._site, self.learner, self.gpu = site, learner, gpu
        self._process: BaseProcess | None = None
        self._cancelled: Callable[[], bool] = lambda: False
        self._last = self._first = Reply(None)
        self._family: list[psutil.Process] = []
        self._dependencies = b""
        self._sampled_mb = self._worth_starting_at = 0.0
        self._loaded_mb: float | None = None

    def run(self, job: Job, cancelled: Callable[[], bool]) -> Outcome:
        """The fold's outcome, whatever the learner does."""
        if self.learner.key in self._site.hung_imports:
            return copy(self._site.hung_imports[self.learner.key])
        self._cancelled = cancelled
        try:
            outcome = self._load() or self._fold(job)
            is_spent = self._last.is_spent or self._last.held_mb - self._first.held_mb > _LEAK_MB
        except _Ended as ended:
            outcome, is_spent = ended.outcome, True
        outcome.output = self._printed.take()
        if outcome.status != "ok" and not outcome.traceback:
            outcome.traceback = outcome.output[-8000:]
        if is_spent:
            self.stop()
        return outcome

    def fresh_settings(self, callers_modules: set[str]) -> Snapshot:
        """Those of the user's modules, in a process that has only loaded the learner."""
        try:
            self._start(report_settings, callers_modules)
            found: Snapshot = self._receive(self._loading_seconds, math.inf)
        except _Ended:
            found = {}
        finally:
            self.stop()
        return found

    @property
    def is_running(self) -> bool:
        return self._process is not None

    @property
    def was_worth_starting(self) -> bool:
        return time.monotonic() >= self._worth_starting_at

    def idle_mb(self) -> float:
        """The memory that it would hold while it waits."""
        assert self._process is not None and self._process.pid
        if self._loaded_mb is None:
            family = descendants(self._process.pid) if self.learner.measures_itself else []
            with suppress(psutil.Error):
                family.append(psutil.Process(self._process.pid))
            self._loaded_mb = sum(map(unshared_mb, family)) - self._last.held_mb
        return self._loaded_mb + self._last.held_mb

    def stop(self) -> None:
        if self._process is not None and self._process.pid:
            processes.kill_tree(self._process.pid)
            kill_each(self._family)  # If the worker died first, they are no longer below it.
            self._process.join()
            for resource in (self._process, self._connection, self._printed, self._journal):
                resource.close()
        self._process, self._family, self._loaded_mb = None, [], None

    @property
    def _loading_seconds(self) -> float:
        return (self._site.conditions.timeout or math.inf) + _LOADING_SECONDS

    def _start(self, target: Callable[..., None], *arguments: Any) -> None:
        self._printed, self._journal = Printed(), SharedFile()
        self._last = Reply(None)
        setup = self._site.setup(self.learner, self.gpu, self._printed.path, self._journal.path)
        self._connection, theirs = multiprocessing.Pipe()
        with theirs:
            self._process = processes.start(target, theirs, setup, *arguments)

    def _load(self) -> Outcome | None:
        """Have a process that holds the learner. Returns an outcome if the learner cannot be loaded."""
        if self._process is not None and self._process.is_alive():
            return None
        self.stop()
        began = time.monotonic()
        self._start(serve)
        try:
            self._first = self._reply(self._loading_seconds, math.inf)
        except _Ended as ended:
            self._first = self._last = Reply(ended.outcome)
        if self._first.outcome is not None and self._first.outcome.status == "timeout":
            self._site.hung_imports[self.learner.key] = copy(self._first.outcome)
        self._worth_starting_at = began + (1 + _WORK_PER_START) * (time.monotonic() - began)
        return self._first.outcome

    def _fold(self, job: Job) -> Outcome:
        timeout, limit = self._site.conditions.timeout or math.inf, self._site.conditions.memory or math.inf
        with suppress(OSError):  # If the worker has died, waiting for its reply says how.
            self._connection.send(Request(job.learner, self._site.data[job.dataset], job.split, job.seed))
        outcome = self._reply(timeout, limit).outcome
        assert outcome is not None
        outcome.code = self._dependencies
        if not self.learner.measures_itself:
            outcome.peak_mb = max(outcome.peak_mb, self._sampled_mb)
        # An overrun between two looks counts too, so that the status does not depend on luck.
        if outcome.status == "ok":
            _check_limits(outcome.fit_seconds + outcome.predict_seconds, timeout, outcome.peak_mb, limit)
        return outcome

    def _reply(self, timeout: float, limit: float) -> Reply:
        self._sampled_mb = 0
        reply: Reply | None = self._receive(timeout, limit)
        sampled = self._sampled_mb
        while reply is None:
            reply = self._receive(self._loading_seconds, math.inf)
        self._sampled_mb = sampled
        self._last, self._dependencies = reply, reply.dependencies or self._dependencies
        return reply

    def _receive(self, timeout: float, limit: float) -> Any:
        try:
            self._watch(timeout, limit)
            return self._connection.recv()
        except (EOFError, OSError):  # On Windows, even `poll` raises once the other end has gone.
            raise self._crash() from None

    def _watch(self, timeout: float, limit: float) -> None:
        """Wait until the worker replies, ends or breaks a limit."""
        assert self._process is not None
        start, looks = time.monotonic(), 0
        tick = _TICK
        while not self._connection.poll(tick):
            is_flooding = self._printed.trim()
            tick = _TICK if is_flooding or limit < math.inf else 5 * _TICK
            if self._cancelled():
                self.stop()
                raise Cancelled
            if not self._process.is_alive():  # Its own children may be holding the pipe open.
                raise self._crash()
            if looks % 10 == 1:
                self._find_family()
            if looks:
                self._sampled_mb = max(self._sampled_mb, self._fold_mb())
            looks += 1
            try:
                _check_limits(time.monotonic() - start, timeout, self._sampled_mb, limit)
            except _Ended:
                self._ask_for_traceback()
                raise

    def _find_family(self) -> None:
        """The process that runs the fold, and then its descendants."""
        assert self._process is not None and self._process.pid
        below = descendants(self._process.pid)
        with suppress(psutil.Error):
            if self._last.forks:  # The fold's process is the oldest.
                self._family = sorted(below, key=lambda process: (process.create_time(), process.pid))
            else:
                self._family = [psutil.Process(self._process.pid), *below]

    def _fold_mb(self) -> float:
        """What the fold has added to its process, and what its descendants do not share with that."""
        if self.learner.measures_itself or not self._family:
            return 0
        own, *others = self._family
        return private_mb(own) + sum(map(unshared_mb, others)) - self._last.held_mb

    def _ask_for_traceback(self) -> None:
        self._find_family()
        if sys.platform != "win32" and self._family:
            with suppress(psutil.Error):
                printed = self._printed.size()
                self._family[0].send_signal(signal.SIGUSR1)
                deadline = time.monotonic() + _TRACEBACK_SECONDS
                while self._printed.size() == printed and time.monotonic() < deadline:
                    time.sleep(_TICK / 4)
                time.sleep(_TICK)

    def _crash(self) -> _Ended:
        assert self._process is not None
        self._process.join(2)
        return _Ended("crash", processes.why_ended(self._process.exitcode))


def _check_limits(seconds: float, timeout: float, megabytes: float, limit: float) -> None:
    if megabytes > limit:
        raise _Ended("memory", f"The fold took {megabytes:,.0f} MB, past the limit of {limit:,g} MB.")
    if seconds > timeout:
        raise _Ended("timeout", f"The fold ran past the limit of {timeout:g} s.")

"""The worker process: loads one learner, then runs its folds as they are sent."""

import faulthandler
import gc
import importlib
import json
import multiprocessing
import os
import pickle
import platform
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing.connection import Connection
from typing import Any

from threadpoolctl import ThreadpoolController

from milbench.data.splits import Split
from milbench.execution import clock, generators, journal, memory, module_settings, processes, runners
from milbench.execution.code import package_folders, shipped_folders
from milbench.execution.dependencies import Dependencies
from milbench.execution.fold import failure
from milbench.execution.hangs import ImportTimeout, imports_limited
from milbench.execution.jobs import Conditions
from milbench.execution.packing import Packed
from milbench.learning.memory import LIMIT_VARIABLE
from milbench.results.outcome import Outcome

# The fork server does this once for all its workers.
_shipped_folders, _thread_pools, _dependencies = shipped_folders(), ThreadpoolController(), Dependencies()


@dataclass(frozen=True)
class Setup:
    """All that a worker is started with."""

    learner: Packed
    conditions: Conditions
    environment: dict[str, str]
    """The caller's. The fork server's dates from its own start."""
    placement: dict[str, str]
    """The variables that put this worker on its GPU."""
    gpu_models: list[str]
    may_fork: bool
    startup_folder: str
    output_file: str
    journal_file: str


@dataclass(frozen=True, slots=True)
class Request:
    learner_name: str
    data: bytes
    """A `FoldData`, from `SharedArrays.share`."""
    split: Split
    seed: int


@dataclass(frozen=True, slots=True)
class Reply:
    outcome: Outcome | None
    """None for a worker that has loaded its learner."""
    dependencies: bytes | None = None
    """None if the last description still holds."""
    held_mb: float = 0.0
    forks: bool = False
    is_spent: bool = True


def serve(parent: Connection, setup: Setup) -> None:
    """Reply once the learner is loaded, and then to each `Request`.

    None may come before a reply: the fold is over, and its limits do not hold for the clearing up.
    """
    _settle_in(setup)
    _limit_resources(setup)
    try:
        server = _Server(setup)
    except ImportTimeout as error:
        parent.send(Reply(Outcome("timeout", str(error))))
        return
    except BaseException as error:
        parent.send(Reply(failure(error)))
        return
    with suppress(EOFError, OSError):  # The parent has gone.
        parent.send(server.reply(None))
        while True:
            parent.send(server.reply(server.run(parent.recv(), ended=partial(parent.send, None))))
    processes.kill_tree(os.getpid())


def report_settings(parent: Connection, setup: Setup, callers_modules: set[str]) -> None:
    """Reply with a snapshot of the user's modules after a fresh import, or an empty one if that fails."""
    _settle_in(setup)
    found = {}
    with suppress(BaseException), imports_limited(setup.conditions.timeout):  # The folds will say why.
        journal.Journal(setup.journal_file, [], _shipped_folders, []).start(in_worker=True)
        pickle.loads(setup.learner.pickled)
        named = {text.partition(":")[0] for text in setup.learner.texts if ":" in text}
        loaded = module_settings.users_modules() | setup.learner.own_modules | named
        names = module_settings.with_late_imports(loaded, callers_modules) & callers_modules
        for name in names:
            with suppress(Exception):
                importlib.import_module(name)
        found = module_settings.snapshot(names)
    parent.send(found)


class _Server:
    def __init__(self, setup: Setup) -> None:
        """Do all that is not the learner's own time: imports, and its `warm_up`."""
        self._setup, packed = setup, setup.learner
        threads_before = runners.native_threads()
        self._journal = self._start_journal()
        clock.pause_for_imports(generators.seed_on_import)
        with imports_limited(setup.conditions.timeout):
            self._learner: Any = pickle.loads(packed.pickled)
        if hasattr(self._learner, "warm_up"):
            self._learner.warm_up()
        self._open_data = cache(pickle.loads)
        self._note_dependencies(None)

        self._is_shipped = not (packed.has_users_code or _dependencies.has_users_code)
        self._runner: runners.Runner
        if self._is_shipped or packed.measures_itself:
            self._runner = runners.InPlace(packed.pickled, is_stateless=True)
        elif setup.may_fork and runners.can_fork(threads_before):
            self._runner = runners.Forking(packed.pickled, threads_before)
        else:
            self._runner = runners.InPlace(packed.pickled, is_stateless=False)

    def _start_journal(self) -> journal.Journal:
        setup, packed = self._setup, self._setup.learner
        _dependencies.follow(setup.journal_file, setup.environment)
        _dependencies.add_named(
            packed.texts, with_folders=packed.has_users_code and not packed.measures_itself
        )
        packages = {name.partition(".")[0] for name in packed.own_modules} - {"__main__", "torch"}
        arguments: dict[str, Any] = {
            "path": setup.journal_file,
            "ignored": [setup.startup_folder + os.sep],
            "shipped": _shipped_folders,
            "own": package_folders(packages),
            # A learner in another process lists the files that it has read.
            "notes": "modules" if packed.measures_itself else "all",
        }
        os.environ[journal.VARIABLE] = json.dumps(arguments)
        _put_first("PYTHONPATH", setup.startup_folder, os.pathsep)
        started = journal.Journal(**arguments)
        started.start(in_worker=True)
        return started

    def run(self, request: Request, ended: Callable[[], None]) -> Outcome:
        try:
            with self._journal.noting("modules"):  # The data has a digest of its own, but its task is code.
                data = self._open_data(request.data)
        except Exception as error:
            return failure(error)
        began = time.time_ns()
        fit = runners.Fit(request.learner_name, data, request.split, request.seed)
        outcome = self._runner.run(fit, ended)
        if _dependencies.has_unread_entries():
            ended()
        outcome.host = platform.node()
        self._note_dependencies(began)
        return outcome

    def _note_dependencies(self, fold_began_ns: int | None) -> None:
        with self._journal.noting("nothing"):
            _dependencies.read_journal(fold_began_ns)
            if self._setup.learner.measures_itself:
                _dependencies.add_files(self._learner.own_usage().files)

    def reply(self, outcome: Outcome | None) -> Reply:
        packed = self._setup.learner
        gpus = None if packed.device == "cpu" else self._setup.gpu_models
        # A shipped learner can turn out to run the user's code, which a parameter names in some other way.
        is_tainted = self._is_shipped and _dependencies.has_users_code and not packed.measures_itself
        return Reply(
            outcome,
            _dependencies.new_description(gpus, uses_gpu=packed.device is not None),
            memory.held_mb(),
            forks=isinstance(self._runner, runners.Forking),
            is_spent=self._runner.is_spent or is_tainted,
        )


def _settle_in(setup: Setup) -> None:
    processes.die_with_parent()
    gc.freeze()  # so that collections leave the pages shared with the fork server alone
    _send_output_to(setup.output_file)
    os.environ.clear()
    os.environ.update(setup.environment)
    sys.path[:0] = setup.startup_folder, *setup.conditions.import_folders
    # joblib's helper would report each fold's end as a leak, though it clears everything away.
    _put_first("PYTHONWARNINGS", "ignore:resource_tracker:UserWarning", ",")
    multiprocessing.set_start_method(None, force=True)  # A learner's pool starts as it would in a script.


def _put_first(variable: str, entry: str, separator: str) -> None:
    os.environ[variable] = separator.join(filter(None, [entry, os.environ.get(variable)]))


def _send_output_to(file: str) -> None:
    descriptor = os.open(file, os.O_WRONLY | os.O_APPEND)
    for standard in (1, 2):
        os.dup2(descriptor, standard)
    sys.stdout = sys.stderr = os.fdopen(descriptor, "w", buffering=1, encoding="utf-8", errors="replace")
    faulthandler.enable(2, all_threads=False)
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1, 2, all_threads=True)


def _limit_resources(setup: Setup) -> None:
    conditions = setup.conditions
    os.environ.update(setup.placement | processes.thread_limits(conditions.threads))
    # Asked in any other way whether there is a GPU, PyTorch starts CUDA, which no fork can then use.
    os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
    if conditions.memory:
        os.environ[LIMIT_VARIABLE] = str(conditions.memory)
    _thread_pools.limit(limits=conditions.threads)

"""A clock for a learner's own time: it stops during imports, and while the machine is too busy to run it."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from milbench.execution.journal import finders_after, first_spec
from milbench.foreign.system import queued_seconds

_paused = [0.0, 0.0]
"""The seconds that have not counted, on the wall and on the processor."""
_pausing = threading.Lock()


def now() -> tuple[float, float]:
    """Seconds on the wall and on the processor."""
    wall, processor = _paused
    return _wall() - wall, time.process_time() - processor


def _wall() -> float:
    while True:
        queued, wall = queued_seconds(), time.perf_counter()
        if queued == queued_seconds():  # or the process was put aside between the two readings
            return wall - queued


@contextmanager
def paused() -> Iterator[None]:
    # Only the main thread's imports hold the learner up for certain.
    if threading.current_thread() is not threading.main_thread() or not _pausing.acquire(blocking=False):
        yield
        return
    wall, processor = now()
    try:
        yield
    finally:
        _paused[:] = _wall() - wall, time.process_time() - processor
        _pausing.release()


def pause_for_imports(imported: Callable[[ModuleType], None]) -> None:
    """In a worker: learners, and the libraries that they call, import more in `fit`.

    `imported` is called with each new module.
    """
    sys.meta_path.insert(0, _PausingFinder(imported))


class _PausingFinder:
    """The first finder of modules. It asks the others, and wraps the loader that they give."""

    def __init__(self, imported: Callable[[ModuleType], None]) -> None:
        self._imported = imported

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        with paused():
            spec = first_spec(finders_after(self), name, path, target)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _PausingLoader(spec, self._imported)  # type: ignore[assignment]
        return spec


class _PausingLoader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec: ModuleSpec, imported: Callable[[ModuleType], None]) -> None:
        self._spec, self._imported = spec, imported
        self._loader: Any = spec.loader

    def create_module(self, spec: ModuleSpec) -> Any:
        with paused():
            return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        with paused():
            self._loader.exec_module(module)
            self._imported(module)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_loader"), name)

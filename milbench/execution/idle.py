"""Keeps workers between their learners' turns, as far as memory allows."""

import threading

import psutil

from milbench.execution.gpus import Gpu
from milbench.execution.packing import Packed
from milbench.execution.site import Site
from milbench.execution.supervision import Worker
from milbench.foreign.system import MB

MOST_MB, MOST_WORKERS = 2048, 32
_SHARE_OF_FREE_MEMORY = 0.25


class IdleWorkers:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._room_mb = min(MOST_MB, _SHARE_OF_FREE_MEMORY * psutil.virtual_memory().available / MB)
        self._waiting: dict[Worker, float] = {}
        self._lock = threading.Lock()

    def take(self, learner: Packed, gpu: Gpu | None) -> Worker:
        """One that has this learner loaded, or else a new one."""
        with self._lock:
            for worker in self._waiting:
                if worker.learner is learner and gpu is None:
                    del self._waiting[worker]
                    return worker
        return Worker(self._site, learner, gpu)

    def keep(self, worker: Worker) -> bool:
        """Whether there was room for it. One on a GPU would hold memory there that other folds need."""
        if not worker.is_running or worker.gpu is not None:
            return False
        megabytes = worker.idle_mb()
        with self._lock:
            if len(self._waiting) >= MOST_WORKERS or megabytes + sum(self._waiting.values()) > self._room_mb:
                return False
            self._waiting[worker] = megabytes
            return True

    def stop(self, learner: Packed | None = None) -> None:
        """Stop those of this learner, or all."""
        with self._lock:
            ending = [worker for worker in self._waiting if learner is None or worker.learner is learner]
            for worker in ending:
                del self._waiting[worker]
        for worker in ending:
            worker.stop()

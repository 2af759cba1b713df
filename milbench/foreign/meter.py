"""Measures a foreign process from outside."""

from contextlib import suppress

import psutil

from milbench.foreign import system

_SAMPLES_PER_CENSUS = 10
"""Finding a process's descendants costs far more than reading their memory."""


class Meter:
    """Memory counts from when this is made, and mapped files do not count."""

    def __init__(self, process: psutil.Process) -> None:
        self._process, self._samples = process, 0
        self._newcomers: list[psutil.Process] = []
        system.forget_peak(process.pid)
        self._baseline = system.private_mb(process)
        self._at_start = set(system.descendants(process.pid))

    def added_mb(self) -> float:
        """The most that it is known to have added: on Linux at any time, and elsewhere now."""
        self._samples += 1
        if self._samples % _SAMPLES_PER_CENSUS == 0:
            self._newcomers = list(set(system.descendants(self._process.pid)) - self._at_start)
        held = sum(map(system.private_mb, [self._process, *self._newcomers]))
        if memory := system.linux_memory(self._process.pid):
            held += memory.given_back_mb
        return max(held - self._baseline, 0.0)

    def processor_seconds(self) -> float:
        """Its own and those of its children that have ended, in the system's ticks of 10 ms or so."""
        total = 0.0
        for process in [self._process, *self._at_start]:  # The program may be started by a script.
            with suppress(psutil.Error):
                times = process.cpu_times()
                total += times.user + times.system + times.children_user + times.children_system
        return total
